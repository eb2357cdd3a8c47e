#pragma once

#include <cstdint>

namespace lumi_pack::sample {

/// Whether a float64 holds it exactly, as it does every whole number up to 2^53.
[[nodiscard]] inline bool fits_float64(std::int64_t number) {
  const auto real = static_cast<double>(number);
  return real < 0x1p63 && static_cast<std::int64_t>(real) == number;
}

}  // namespace lumi_pack::sample
