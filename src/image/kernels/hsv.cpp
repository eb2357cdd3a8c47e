// Goes to HSV and back without storing it. Value is a pixel's highest channel, saturation is how far the
// lowest lies below it, and hue is an angle. OpenCV divides by multiplying with reciprocals that have 12
// fractional bits, and so does this, since one step of hue is up to 8 levels. The way back needs no sextants:
// red, green and blue each have a hue of their own, stay at the value within 30 steps of it, and fall to the
// lowest in 30 more.

#include "image/kernels/hsv.hpp"

#include <span>

#include "image/kernels/simd_targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "image/kernels/hsv.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "image/kernels/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lumi_pack::image::HWY_NAMESPACE {

constexpr int level_bits = 5;  // Of a fraction of a level, on the way back.
constexpr int turn_steps = 180;

/// A vector of pixels on its way. It goes through three short loops, which the processor overlaps far better
/// than one long one.
struct Passing {
  int x;
  U8 high;
  U8 range;  ///< From the highest channel to the lowest.
  U8 hue;
  I16 value[2];  ///< With `level_bits`. These are for the lower and the upper half of each block.
  I16 depth[2];  ///< The new range, scaled for `channel_of`.
};

/// Both `added` and the result are from 0 to 179.
HWY_INLINE U8 turned_hue(U8 red, U8 green, U8 blue, U8 high, U8 range, int added) {
  const auto by_highest = [&](U8 a, U8 b, U8 c) HWY_ATTR {
    return hn::IfThenElse(hn::Eq(high, red), a, hn::IfThenElse(hn::Eq(high, green), b, c));
  };
  const U8 ahead = by_highest(green, blue, red);
  const U8 behind = hn::Xor(hn::Xor(hn::Xor(red, green), hn::Xor(blue, high)), ahead);
  const U8 sixths = by_highest(hn::Zero(u8), hn::Set(u8, 2), hn::Set(u8, 4));
  // A product with 15 fractional bits needs the angle times 8. The reciprocal of a range below 4 is whole,
  // but too large: it saturates, and so stands for 1, and the angle is multiplied by it here instead.
  alignas(16) static constexpr std::uint8_t scales[16] = {0, 30, 15, 10, 8};
  const U8 scale = hn::TableLookupBytes(hn::LoadDup128(u8, scales), hn::Min(range, hn::Set(u8, 4)));
  const auto reciprocal = [&](int quarter) HWY_ATTR {
    return to_nearest(hn::Div(hn::Set(f32, 30 << 12), floats_of(range, quarter)));
  };
  const auto half = [&](auto widen, int quarter) HWY_ATTR {
    const I16 angle = hn::Add(hn::Mul(widen(sixths), widen(range)), hn::Sub(widen(ahead), widen(behind)));
    const I16 hue = hn::MulFixedPoint15(hn::Mul(angle, widen(scale)),
                                        narrow(reciprocal(quarter), reciprocal(quarter + 1)));
    return hn::Add(hue, hn::Set(i16, 30));
  };
  const U8 from_magenta = narrow(half([](U8 v) HWY_ATTR { return widen_lower(v); }, 0),
                                 half([](U8 v) HWY_ATTR { return widen_upper(v); }, 2));
  // What is at least `rest` from magenta goes past the end of the turn.
  const int rest = turn_steps - (added + turn_steps - 30) % turn_steps;
  const U8 wrapped = hn::Sub(from_magenta, hn::Set(u8, rest));
  const auto wraps = hn::Eq(hn::Max(from_magenta, hn::Set(u8, rest)), from_magenta);
  return hn::Add(wrapped, hn::IfThenZeroElse(wraps, hn::Set(u8, turn_steps)));
}

template <bool Adds>
HWY_INLINE void change_levels(Passing& pixels, const HsvChange& change) {
  const auto changed = [](F32 level, float factor, int more) HWY_ATTR {
    const I32 unclipped = Adds ? hn::Max(hn::Add(truncated(level), hn::Set(i32, more)), hn::Zero(i32))
                               : truncated(hn::Mul(level, hn::Set(f32, factor)));
    return hn::Min(unclipped, hn::Set(i32, 255));
  };
  I32 values[4], depths[4];
#pragma GCC unroll 4
  for (int i = 0; i < 4; ++i) {
    const F32 high = floats_of(pixels.high, i);
    const F32 range = floats_of(pixels.range, i);
    const F32 divisor = Adds ? hn::Max(high, hn::Set(f32, 1)) : high;  // Black times a factor stays black.
    const F32 rounder = hn::Set(f32, 0x1.8p11F);  // To 12 fractional bits, so what follows is exact.
    const F32 reciprocal = hn::Sub(hn::Add(hn::Div(hn::Set(f32, 255), divisor), rounder), rounder);
    const F32 before = hn::ConvertTo(f32, truncated(hn::MulAdd(range, reciprocal, hn::Set(f32, 0.5F))));
    I32 saturation = changed(before, change.saturation, change.more_saturation);
    if (Adds && !change.colours_grey)
      saturation = hn::IfThenZeroElse(hn::RebindMask(i32, hn::Eq(range, hn::Zero(f32))), saturation);
    values[i] = changed(high, change.value, change.more_value);
    const I32 product = dot_pairs(hn::BitCast(i16, saturation), hn::BitCast(i16, values[i]));
    constexpr float scale = 64.0F * (1 << level_bits) / (255 * 30);
    depths[i] = truncated(hn::Mul(hn::ConvertTo(f32, product), hn::Set(f32, scale)));
  }
#pragma GCC unroll 2
  for (int half = 0; half < 2; ++half) {
    pixels.value[half] = hn::ShiftLeft<level_bits>(narrow(values[2 * half], values[2 * half + 1]));
    pixels.depth[half] = narrow(depths[2 * half], depths[2 * half + 1]);
  }
}

/// A channel that is `steps` of hue outside the range in which it is the highest.
HWY_INLINE U8 channel_of(const Passing& pixels, U8 steps) {
  const U8 fall = hn::BitCast(u8, hn::ShiftLeft<2>(hn::BitCast(i16, hn::Min(steps, hn::Set(u8, 30)))));
  const auto fallen = [&](int half, U8 wide_fall) HWY_ATTR {
    return hn::ShiftRight<level_bits>(
        hn::Sub(pixels.value[half], hn::MulHigh(pixels.depth[half], hn::BitCast(i16, wide_fall))));
  };
  return narrow(fallen(0, hn::InterleaveLower(u8, hn::Zero(u8), fall)),
                fallen(1, hn::InterleaveUpper(u8, hn::Zero(u8), fall)));
}

template <bool Adds>
HWY_FLATTEN void change_rows(Planes from, HsvChange change, bool mirror, Planes to, Scratch& scratch) {
  Passing* const row = scratch.take<Passing>(divide_up(from.width, vector_bytes));
  for (int y = 0; y < from.height; ++y) {
    const std::uint8_t* in[] = {from.row(0, y), from.row(1, y), from.row(2, y)};
    std::uint8_t* out[] = {to.row(0, y), to.row(1, y), to.row(2, y)};
    Passing* end = row;
    for (int x = 0; x < from.width; x += vector_bytes) {
      const U8 red = load_pixels(in[0], x, from.width, mirror);
      const U8 green = load_pixels(in[1], x, from.width, mirror);
      const U8 blue = load_pixels(in[2], x, from.width, mirror);
      const U8 high = hn::Max(hn::Max(red, green), blue);
      const U8 range = hn::Sub(high, hn::Min(hn::Min(red, green), blue));
      // A fifth of a mosaic is one grey.
      if (!Adds && hn::AllTrue(u8, hn::Eq(range, hn::Zero(u8)))) {
        I32 values[4];
#pragma GCC unroll 4
        for (int i = 0; i < 4; ++i)
          values[i] = truncated(hn::Mul(floats_of(high, i), hn::Set(f32, change.value)));
        const U8 value = narrow(values);
        for (std::uint8_t* channel : out) hn::StoreU(value, u8, channel + x);
        continue;
      }
      end->x = x;
      end->high = high;
      end->range = range;
      end++->hue = turned_hue(red, green, blue, high, range, change.hue_steps);
    }
    for (Passing* pixels = row; pixels != end; ++pixels) change_levels<Adds>(*pixels, change);
    for (const Passing& pixels : std::span(row, end)) {
      const auto below = [&](int step) HWY_ATTR { return hn::SaturatedSub(hn::Set(u8, step), pixels.hue); };
      const auto above = [&](int step) HWY_ATTR { return hn::SaturatedSub(pixels.hue, hn::Set(u8, step)); };
      const U8 channels[] = {channel_of(pixels, hn::Min(above(30), below(150))),
                             channel_of(pixels, hn::Or(below(30), above(90))),
                             channel_of(pixels, hn::Or(below(90), above(150)))};
      const int x = pixels.x;
#pragma GCC unroll 3
      for (int i = 0; i < 3; ++i) hn::StoreU(channels[i], u8, out[i] + x);
    }
  }
}

void change_hsv_rows(Planes from, HsvChange change, bool mirror, Planes to, Scratch& scratch) {
  const bool adds = change.more_saturation != 0 || change.more_value != 0;
  (adds ? change_rows<true> : change_rows<false>)(from, change, mirror, to, scratch);
}

}  // namespace lumi_pack::image::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lumi_pack::image {

HWY_EXPORT(change_hsv_rows);

void change_hsv(const Planes& from, const HsvChange& change, bool mirror, const Planes& to,
                Scratch& scratch) {
  HWY_DYNAMIC_DISPATCH(change_hsv_rows)(from, change, mirror, to, scratch);
}

}  // namespace lumi_pack::image
#endif
