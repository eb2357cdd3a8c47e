#pragma once

#include <algorithm>

#include "transform/pipeline.hpp"

namespace lumi_pack::transform {

/// Gives a pipeline the parts of a mask that outlives it. Empty for an image without pixels.
[[nodiscard]] inline Pipeline::MaskReader mask_reader(const Image& mask) {
  if (mask.pixels.empty()) return {};
  return [&mask](const image::Rect& part, image::Scratch& scratch) {
    const image::Planes planes = scratch.planes(part.width, part.height, 1);
    for (std::ptrdiff_t y = 0; y < part.height; ++y)
      std::copy_n(&mask.pixels[(part.y + y) * mask.shape.width + part.x], part.width, planes.row(0, y));
    return planes;
  };
}

/// Makes room in `mask` for a result of `shape`, and gives that room.
[[nodiscard]] inline std::uint8_t* mask_room(Image& mask, const Shape& shape) {
  mask.shape = {shape.height, shape.width, 1};
  mask.pixels.resize(mask.shape.elements());
  return mask.pixels.data();
}

}  // namespace lumi_pack::transform
