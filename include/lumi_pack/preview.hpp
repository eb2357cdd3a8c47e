#pragma once

#include <cstdint>

#include "lumi_pack/dataset.hpp"

namespace lumi_pack {

struct PreviewOptions {
  std::size_t count = 24;  ///< Pictures, at most 400.
  std::uint64_t seed = 0;  ///< Chooses them.
};

/// Writes a contact sheet, with class names, boxes, polygons and keypoints drawn, to a .png or .jpg file.
/// A sample's pictures lie side by side. Those that are no 8-bit photos are stretched in contrast, and show
/// their first three bands.
void preview(const Dataset& data, const std::filesystem::path& file, const PreviewOptions& options = {});

}  // namespace lumi_pack
