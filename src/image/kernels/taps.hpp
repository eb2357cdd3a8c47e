#pragma once

#include "image/kernels/resample.hpp"

namespace lumi_pack::image {

/// The weights of an output pixel add up to exactly 1 << weight_bits.
constexpr int weight_bits = 14;

/// The input pixels that one output pixel is made from.
struct Taps {
  int first = 0;
  int count = 0;
  const std::int16_t* weights = nullptr;  ///< Followed by zeros up to a multiple of 8.
};

/// The taps of `count` output pixels from `first` on. They count input pixels from the first that is used.
[[nodiscard]] Taps* make_taps(const Axis& axis, Interpolation interpolation, int first, int count,
                              Scratch& scratch);

}  // namespace lumi_pack::image
