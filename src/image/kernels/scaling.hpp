#pragma once

#include <span>

#include "image/grid.hpp"

namespace lumi_pack::image {

/// A level becomes `(level * factor - mean) / deviation`, rounded after each operation.
struct Scaling {
  float factor = 1;
  float mean = 0;
  float deviation = 1;

  [[nodiscard]] float operator()(float level) const { return (level * factor - mean) / deviation; }
  friend bool operator==(const Scaling&, const Scaling&) = default;

  /// Whether one Scaling gives the bits of this one and then `next`: their operations must come in its order.
  [[nodiscard]] bool can_take(const Scaling& next) const {
    if (next.factor != 1) return *this == Scaling();
    if (next.mean != 0) return mean == 0 && deviation == 1;
    return next.deviation == 1 || deviation == 1;
  }
  /// If it can.
  void take(const Scaling& next) {
    *this = {factor * next.factor, mean + next.mean, deviation * next.deviation};
  }
};

void scale_values(std::span<float> values, const Scaling& scaling);

/// Whether its values are whole numbers of 8 or 16 bits that lie side by side in their rows.
[[nodiscard]] bool can_scale_levels(const Grid& from);

/// Writes the first band of such a grid as rows of floats that lie `row_step` apart. A large one goes past
/// the cache, where it would only push the next picture's pixels out.
void scale_levels(const Grid& from, const Scaling& scaling, float* to, std::ptrdiff_t row_step);

}  // namespace lumi_pack::image
