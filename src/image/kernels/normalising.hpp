#pragma once

#include <array>
#include <span>

#include "image/planes.hpp"

namespace lumi_pack::image {

/// A level becomes `(level * factor - mean) * spread`, in floats. The two multipliers are kept more precisely
/// than a float could. So where the processor can multiply and add with one rounding, multiplying by the
/// inverse of a float nearly always gives the bits of dividing by it, at a fraction of the cost.
struct Normalising {
  double factor = 1;
  float mean = 0;
  double spread = 1;

  /// Whether, on this processor, each level becomes the float with these bits.
  [[nodiscard]] bool gives(const std::array<std::uint32_t, 256>& bits) const;
};

/// Writes a plane of floats for each of `channels`, into the top left corner of `room`. `from` is in scratch
/// memory. A large result goes past the cache, where it would only push the next picture's pixels out.
void normalise(const Planes& from, bool mirror, std::span<const Normalising> channels, const Shape& room,
               float* to);

}  // namespace lumi_pack::image
