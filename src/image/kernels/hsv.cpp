// Goes to HSV and back without storing it. Value is a pixel's highest channel, saturation is how far the
// lowest lies below it, and hue is an angle. Only those two divisions are done on floats, with OpenCV's
// rounding, since one step of hue is up to 8 levels. The way back needs no sextants: red, green and blue each
// have a hue of their own, stay at the value within 30 steps of it, and fall to the lowest in 30 more.

#include "image/kernels/hsv.hpp"

#include <algorithm>

#include "image/kernels/simd_targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "image/kernels/hsv.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "image/kernels/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lumi_pack::image::HWY_NAMESPACE {

constexpr int level_bits = 5;  // Of a fraction of a level, on the way back.

template <class V>
struct Changed {
  V hue;
  V value;
  V depth;  ///< From the highest channel to the lowest, scaled for `fallen`.
};

/// `amount * unit / divisor + offset`, rounded as by OpenCV's tables of reciprocals with 12 fractional bits.
HWY_INLINE I32 quotient(F32 amount, float unit, F32 divisor, float offset) {
  const F32 rounder = hn::Set(f32, 0x1.8p11F);
  const F32 exact = hn::Div(hn::Set(f32, unit), hn::Max(divisor, hn::Set(f32, 1)));
  const F32 reciprocal = hn::Sub(hn::Add(exact, rounder), rounder);
  return truncated(hn::Add(hn::Mul(amount, reciprocal), hn::Set(f32, offset + 0.5F)));
}

/// `angle` is the hue in sixths of a turn, times `range`.
template <bool Adds>
HWY_INLINE Changed<I32> change_ints(I32 high, I32 range, I32 angle, const HsvChange& change) {
  const auto changed = [](I32 level, float factor, int more) HWY_ATTR {
    if constexpr (Adds)
      return hn::Min(hn::Max(hn::Add(level, hn::Set(i32, more)), hn::Zero(i32)), hn::Set(i32, 255));
    return truncated(hn::Min(hn::Mul(hn::ConvertTo(f32, level), hn::Set(f32, factor)), hn::Set(f32, 255)));
  };
  const F32 spread = hn::ConvertTo(f32, range);
  I32 saturation =
      changed(quotient(spread, 255, hn::ConvertTo(f32, high), 0), change.saturation, change.more_saturation);
  if (Adds && !change.colours_grey) saturation = hn::IfThenZeroElse(hn::Eq(range, hn::Zero(i32)), saturation);
  const I32 value = changed(high, change.value, change.more_value);
  const F32 product = hn::ConvertTo(f32, dot_pairs(hn::BitCast(i16, saturation), hn::BitCast(i16, value)));
  constexpr float scale = 64.0F * (1 << level_bits) / (255 * 30);
  return {quotient(hn::ConvertTo(f32, angle), 30, spread, 180.0F + change.hue_steps), value,
          truncated(hn::Mul(product, hn::Set(f32, scale)))};
}

template <bool Adds>
HWY_INLINE Changed<I16> change_words(I16 high, I16 range, I16 angle, const HsvChange& change) {
  const auto lower = [](I16 v)
                         HWY_ATTR { return hn::BitCast(i32, hn::InterleaveLower(i16, v, hn::Zero(i16))); };
  const auto upper = [](I16 v)
                         HWY_ATTR { return hn::BitCast(i32, hn::InterleaveUpper(i16, v, hn::Zero(i16))); };
  const I16 sign = hn::ShiftRight<15>(angle);
  const auto a = change_ints<Adds>(lower(high), lower(range),
                                   hn::BitCast(i32, hn::InterleaveLower(i16, angle, sign)), change);
  const auto b = change_ints<Adds>(upper(high), upper(range),
                                   hn::BitCast(i32, hn::InterleaveUpper(i16, angle, sign)), change);
  I16 hue = narrow(a.hue, b.hue);
  for (int turns = 0; turns < 2; ++turns)
    hue = hn::Sub(hue, hn::IfThenElseZero(hn::Gt(hue, hn::Set(i16, 179)), hn::Set(i16, 180)));
  return {hue, hn::ShiftLeft<level_bits>(narrow(a.value, b.value)), narrow(a.depth, b.depth)};
}

/// `fall` is from 0 to 30 << 10.
HWY_INLINE I16 fallen(const Changed<I16>& pixels, I16 fall) {
  return hn::ShiftRight<level_bits>(hn::Sub(pixels.value, hn::MulHigh(pixels.depth, fall)));
}

template <bool Adds>
HWY_FLATTEN void change_rows(Planes from, HsvChange change, Planes to) {
  const U8 zero = hn::Zero(u8);
  for (int y = 0; y < from.height; ++y) {
    for (int x = 0; x < from.width; x += vector_bytes) {
      const U8 red = hn::LoadU(u8, from.row(0, y) + x);
      const U8 green = hn::LoadU(u8, from.row(1, y) + x);
      const U8 blue = hn::LoadU(u8, from.row(2, y) + x);
      const U8 high = hn::Max(hn::Max(red, green), blue);
      const U8 range = hn::Sub(high, hn::Min(hn::Min(red, green), blue));
      // A fifth of a mosaic is one grey.
      if (const std::uint8_t level = hn::GetLane(high);
          !Adds && hn::AllTrue(u8, hn::Eq(hn::Or(range, hn::Xor(high, hn::Set(u8, level))), zero))) {
        const auto value =
            static_cast<std::uint8_t>(std::min(static_cast<float>(level) * change.value, 255.0F));
        for (int channel = 0; channel < 3; ++channel)
          hn::Store(hn::Set(u8, value), u8, to.row(channel, y) + x);
        continue;
      }
      const auto by_highest = [&](U8 a, U8 b, U8 c) HWY_ATTR {
        return hn::IfThenElse(hn::Eq(high, red), a, hn::IfThenElse(hn::Eq(high, green), b, c));
      };
      const U8 ahead = by_highest(green, blue, red);
      const U8 behind = by_highest(blue, red, green);
      const U8 sixths = by_highest(zero, hn::Set(u8, 2), hn::Set(u8, 4));
      const auto half = [&](auto widen) HWY_ATTR {
        const I16 angle = hn::Add(hn::Mul(widen(sixths), widen(range)), hn::Sub(widen(ahead), widen(behind)));
        return change_words<Adds>(widen(high), widen(range), angle, change);
      };
      const Changed<I16> lower = half([](U8 v) HWY_ATTR { return widen_lower(v); });
      const Changed<I16> upper = half([](U8 v) HWY_ATTR { return widen_upper(v); });
      const U8 hue = narrow(lower.hue, upper.hue);
#pragma GCC unroll 3
      for (int channel = 0; channel < 3; ++channel) {
        const U8 own = hn::Set(u8, 60 * channel);
        const U8 apart = hn::Sub(hn::Max(hue, own), hn::Min(hue, own));
        const U8 around = hn::Min(apart, hn::Sub(hn::Set(u8, 180), apart));
        const U8 steps = hn::Min(hn::SaturatedSub(around, hn::Set(u8, 30)), hn::Set(u8, 30));
        const U8 fall = hn::BitCast(u8, hn::ShiftLeft<2>(hn::BitCast(i16, steps)));
        hn::Store(narrow(fallen(lower, hn::BitCast(i16, hn::InterleaveLower(u8, zero, fall))),
                         fallen(upper, hn::BitCast(i16, hn::InterleaveUpper(u8, zero, fall)))),
                  u8, to.row(channel, y) + x);
      }
    }
  }
}

void change_hsv_rows(Planes from, HsvChange change, Planes to) {
  const bool adds = change.more_saturation != 0 || change.more_value != 0;
  (adds ? change_rows<true> : change_rows<false>)(from, change, to);
}

}  // namespace lumi_pack::image::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lumi_pack::image {

HWY_EXPORT(change_hsv_rows);

Planes change_hsv(const Planes& from, const HsvChange& change, Scratch& scratch) {
  const Planes to = scratch.planes(from.width, from.height, 3);
  HWY_DYNAMIC_DISPATCH(change_hsv_rows)(from, change, to);
  return to;
}

}  // namespace lumi_pack::image
#endif
