#pragma once

#include "layout/catalog.hpp"

namespace lumi_pack::packing {

struct TileOptions {
  int side = 0;
  int overlap = 0;
};

/// The catalog with each sample cut into square ones, which have the fields "scene" and "origin" besides its
/// own. Their files wait in a temporary file in `reading.tree.scratch_folder`. Throws UsageError if some
/// field cannot be cut.
[[nodiscard]] layout::Catalog cut_scenes(const layout::Catalog& whole, const TileOptions& options,
                                         const std::filesystem::path& source,
                                         const layout::LayoutOptions& reading);

/// The place of the field "scene", if the samples are such tiles. A table may have a column of that name.
[[nodiscard]] std::optional<std::size_t> scene_field(const sample::Schema& schema);

}  // namespace lumi_pack::packing
