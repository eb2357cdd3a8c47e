#pragma once

#include "image/planes.hpp"

namespace lumi_pack::image {

/// The pixels of a larger square could not be counted in a byte.
constexpr int max_counted_median = 15;

/// The median of the square around each pixel, with the picture's edges repeated. `size` is odd.
[[nodiscard]] Planes counted_median(const Planes& from, int size, Scratch& scratch);

}  // namespace lumi_pack::image
