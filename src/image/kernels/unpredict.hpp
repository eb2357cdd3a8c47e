#pragma once

#include "image/planes.hpp"

namespace lumi_pack::image {

/// What was subtracted from each byte of a tile, modulo 256. Any of these may be combined, in any order.
enum Prediction : std::uint8_t {
  from_above = 1,  ///< The byte above it.
  from_left = 2,   ///< The byte to its left.
  from_green = 4,  ///< In the first and third plane, the byte of the second.
};

/// Fills `to` from as many planes of differences. It reads and writes up to 15 bytes past each row.
void unpredict(const Planes& differences, int prediction, const Planes& to);

}  // namespace lumi_pack::image
