#pragma once

#include "image/kernels/resample.hpp"

namespace lumi_pack::image {

/// The weights of an output pixel add up to exactly 1 << weight_bits.
constexpr int weight_bits = 14;

constexpr int taps_together = 32;

/// Which input pixels each of some output pixels is made from, and with what weights. The lists go on to a
/// multiple of `taps_together` with copies of the last.
struct Taps {
  int most = 0;                ///< Of the counts.
  bool never_negative = true;  ///< Of the weights.
  int* firsts = nullptr;       ///< Counted from the first input pixel that is used at all.
  int* counts = nullptr;
  std::int32_t* weights = nullptr;  ///< For each pair of taps, for each output pixel, two of 16 bits.
  std::ptrdiff_t pair_step = 0;

  /// Every pixel has weights for so many pairs, which are 0 past its count.
  [[nodiscard]] int pairs() const { return divide_up(most, 2); }
};

/// Which output pixels taps are wanted for, and how.
struct Outputs {
  int first = 0;
  int count = 0;
  bool reversed = false;
  bool even = false;  ///< Whether all `firsts` must be even, if need be through a first tap without weight.
};

[[nodiscard]] Taps make_taps(const Axis& axis, Interpolation interpolation, const Outputs& outputs,
                             Scratch& scratch);

}  // namespace lumi_pack::image
