#pragma once

#include <filesystem>

#include "dataset/format/manifest.hpp"
#include "layout/catalog.hpp"

// SOURCE may be an earlier pack, which the layouts do not know.
namespace lumi_pack::packing {

/// `unpack` leaves this file beside shrunk pictures whose label files still count the pixels of the
/// originals. `read_source` refuses the objects of a source that has it.
constexpr std::string_view resized_sign_name = "lumi-pack-resized.txt";

/// As `layout::read_catalog`. A pack keeps its splits, ids and labels. `read` may stand in for
/// `layout::read_listed`.
[[nodiscard]] layout::Catalog read_source(const std::filesystem::path& source,
                                          const layout::LayoutOptions& options,
                                          const std::function<layout::Catalog(layout::Catalog)>& read = {});

/// As `layout::reopen_tree`.
[[nodiscard]] std::shared_ptr<const archive::Tree> reopen_source(const std::filesystem::path& source,
                                                                 const archive::TreeOptions& options);

/// Its header, if `source` is a pack.
[[nodiscard]] std::optional<dataset::Header> header_of_source(const std::filesystem::path& source);

}  // namespace lumi_pack::packing
