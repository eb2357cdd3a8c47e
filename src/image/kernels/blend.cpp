// Pillow blends in floats and truncates. The difference between two pixels has only 511 values, and for
// nearly every factor there is a slope with 16 fractional bits that truncates each of them alike. Then the
// blend is done on 16-bit integers, at a third of the cost.

#include <algorithm>
#include <cmath>
#include <cstring>

#include "image/kernels/colour.hpp"
#include "image/kernels/simd_targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "image/kernels/blend.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "image/kernels/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lumi_pack::image::HWY_NAMESPACE {

constexpr int slope_bits = 16;
constexpr float max_slope = 127;  // A level and its move must fit an int16.

HWY_INLINE bool truncates_alike(float factor, int slope) {
  // Adding the base could round a larger fraction up to the next level.
  const F32 max_fraction = hn::Set(f32, 1 - 0x1p-16F);
  for (int first = -256; first < 256; first += vector_bytes / 4) {
    const I32 differences = hn::Iota(i32, first);
    const I32 moves = hn::ShiftRight<slope_bits>(hn::Mul(differences, hn::Set(i32, slope)));
    const F32 fractions =
        hn::Sub(hn::Mul(hn::Set(f32, factor), hn::ConvertTo(f32, differences)), hn::ConvertTo(f32, moves));
    if (!hn::AllTrue(f32, hn::And(hn::Ge(fractions, hn::Zero(f32)), hn::Le(fractions, max_fraction))))
      return false;
  }
  return true;
}

/// `mix(base, from)` works on levels of 16 bits, and need not clip them.
template <class Mix>
HWY_INLINE void mix_rows(Planes base, Planes from, Planes to, Mix mix) {
  for (int y = 0; y < from.height; ++y) {
    for (int channel = 0; channel < from.channels; ++channel) {
      const std::uint8_t* base_row = base.row(channel, y);
      const std::uint8_t* in = from.row(channel, y);
      std::uint8_t* out = to.row(channel, y);
      for (int x = 0; x < from.width; x += vector_bytes) {
        const U8 a = hn::LoadU(u8, base_row + x);
        const U8 b = hn::LoadU(u8, in + x);
        hn::Store(narrow(mix(widen_lower(a), widen_lower(b)), mix(widen_upper(a), widen_upper(b))), u8,
                  out + x);
      }
    }
  }
}

HWY_FLATTEN void blend_by_slope(Planes base, Planes from, int slope, Planes to) {
  const auto fraction = static_cast<std::int16_t>(slope);
  const I16 fractions = hn::Set(i16, fraction);
  const I16 wholes = hn::Set(i16, (slope - fraction) >> slope_bits);
  mix_rows(base, from, to, [&](I16 start, I16 end) HWY_ATTR {
    const I16 difference = hn::Sub(end, start);
    return hn::Add(hn::Add(start, hn::Mul(difference, wholes)), hn::MulHigh(difference, fractions));
  });
}

HWY_FLATTEN void blend_by_floats(Planes base, Planes from, float factor, Planes to) {
  const F32 factors = hn::Set(f32, std::clamp(factor, -256.0F, 256.0F));  // More would only be clipped.
  const auto mix = [&](I16 padded_start, I16 padded_end) HWY_ATTR {
    const F32 start = hn::ConvertTo(f32, hn::BitCast(i32, padded_start));
    const F32 end = hn::ConvertTo(f32, hn::BitCast(i32, padded_end));
    return truncated(hn::Add(start, hn::Mul(factors, hn::Sub(end, start))));
  };
  const I16 zero = hn::Zero(i16);
  mix_rows(base, from, to, [&](I16 start, I16 end) HWY_ATTR {
    return narrow(mix(hn::InterleaveLower(i16, start, zero), hn::InterleaveLower(i16, end, zero)),
                  mix(hn::InterleaveUpper(i16, start, zero), hn::InterleaveUpper(i16, end, zero)));
  });
}

void blend_planes(Planes base, Planes from, float factor, Planes to) {
  if (std::abs(factor) < max_slope) {
    const int below = static_cast<int>(std::floor(factor * (1 << slope_bits)));
    for (const int slope : {below, below + 1})
      if (truncates_alike(factor, slope)) return blend_by_slope(base, from, slope, to);
  }
  blend_by_floats(base, from, factor, to);
}

}  // namespace lumi_pack::image::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lumi_pack::image {

HWY_EXPORT(blend_planes);

Planes blend(const Planes& base, const Planes& from, float factor, Scratch& scratch) {
  const Planes to = scratch.planes(from.width, from.height, from.channels);
  HWY_DYNAMIC_DISPATCH(blend_planes)(base, from, factor, to);
  return to;
}

Planes blend(std::uint8_t base, const Planes& from, float factor, Scratch& scratch) {
  Planes plain = scratch.planes(from.width, 1, 1);
  std::memset(plain.data, base, plain.row_step);
  plain.row_step = 0;
  return blend(plain, from, factor, scratch);
}

}  // namespace lumi_pack::image
#endif
