#pragma once

#include "image/grid.hpp"

namespace lumi_pack::image {

/// A level becomes `(level * factor - mean) / deviation`, rounded after each operation.
struct Scaling {
  float factor = 1;
  float mean = 0;
  float deviation = 1;

  [[nodiscard]] float operator()(float level) const { return (level * factor - mean) / deviation; }
};

/// Whether its values are whole numbers of 8 or 16 bits that lie side by side in their rows.
[[nodiscard]] bool can_scale_levels(const Grid& from);

/// Writes the first band of such a grid as rows of floats that lie `row_step` apart. A large one goes past
/// the cache, where it would only push the next picture's pixels out.
void scale_levels(const Grid& from, const Scaling& scaling, float* to, std::ptrdiff_t row_step);

}  // namespace lumi_pack::image
