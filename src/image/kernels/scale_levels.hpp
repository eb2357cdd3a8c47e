#pragma once

#include "image/planes.hpp"

namespace lumi_pack::image {

/// A level becomes `(level * factor - mean) / deviation`, rounded after each operation.
struct Scaling {
  float factor = 1;
  float mean = 0;
  float deviation = 1;
};

/// Writes one channel as rows of floats that lie `row_step` apart. A large one goes past the cache, where it
/// would only push the next picture's pixels out.
void scale_levels(const Planes& from, int channel, bool mirror, const Scaling& scaling, float* to,
                  std::ptrdiff_t row_step);

}  // namespace lumi_pack::image
