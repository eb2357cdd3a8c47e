// Goes to Pillow's HSV and back without storing it. Value is a pixel's highest channel, saturation is how far
// the lowest lies below it, and hue is an angle of 255 steps. A turn has six sextants. In each, one channel
// is the highest, one is the lowest, and the middle one rises or falls between them.
//
// One step of hue is up to 6 levels, and many colours lie just on a step. They must fall on the side on which
// Pillow's rounding puts them. That side depends only on the step, so a table of bits gives it, and the rest
// is one exact division.

#include "image/kernels/colour.hpp"
#include "image/kernels/simd_targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "image/kernels/hue.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "image/kernels/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lumi_pack::image::HWY_NAMESPACE {

constexpr int third = 85;  // Of a turn, in steps. Red, green and blue lie this far apart.

/// Whether Pillow gives `step - 1` for the hues that are exactly `step`. It measures from the nearest of
/// yellow, cyan and magenta, in sextants.
constexpr bool falls_short(int step) {
  const int anchor = step / third * 2 + 1;
  const float part = static_cast<float>(2 * step - anchor * third) / third;
  const float turn = anchor == 5 && part > 0 ? (part - 1) / 6 + 1 : (static_cast<float>(anchor) + part) / 6;
  return 255.0 * turn < step;
}

/// Step `s` has bit `s / 32` of byte `s % 32`.
constexpr auto short_steps = [] {
  std::array<std::uint8_t, 32> bits{};
  for (int step = 0; step < 255; ++step) bits[step % 32] |= (falls_short(step) ? 1 : 0) << step / 32;
  return bits;
}();

HWY_INLINE U8 entry_of(const std::uint8_t* table, U8 index) {
  return hn::TableLookupBytes(hn::LoadDup128(u8, table), index);
}

/// Gives `yes` where `mask` is 255, and `no` where it is 0.
HWY_INLINE U8 choose(U8 mask, U8 yes, U8 no) { return hn::IfThenElse(hn::MaskFromVec(mask), yes, no); }

HWY_INLINE U8 equal(U8 a, U8 b) { return hn::VecFromMask(u8, hn::Eq(a, b)); }

HWY_INLINE U8 fall_short(U8 steps) {
  alignas(16) static constexpr std::uint8_t bits[16] = {1,  1,  2,  2,  4,  4,  8,   8,
                                                        16, 16, 32, 32, 64, 64, 128, 128};
  const U8 low = hn::And(steps, hn::Set(u8, 15));
  const U8 byte = hn::IfThenElse(hn::TestBit(steps, hn::Set(u8, 16)), entry_of(short_steps.data() + 16, low),
                                 entry_of(short_steps.data(), low));
  return hn::VecFromMask(u8, hn::TestBit(byte, entry_of(bits, hn::ShiftRight<4>(steps))));
}

/// A grey pixel may get any hue.
HWY_INLINE U8 hue_of(U8 red, U8 green, U8 blue) {
  const U8 red_green = hn::Max(red, green);
  const U8 green_blue = hn::Max(green, blue);
  const U8 blue_red = hn::Max(blue, red);
  const U8 high = hn::Max(red_green, blue);
  const U8 low = hn::Min(hn::Min(red, green), blue);
  const U8 range = hn::Sub(high, low);
  const U8 rise = hn::Sub(hn::Min(hn::Min(red_green, green_blue), blue_red), low);
  const U8 red_leads = equal(red, red_green);  // Each over the next channel.
  const U8 green_leads = equal(green, green_blue);
  const U8 blue_leads = equal(blue, blue_red);
  const U8 falling = hn::Xor(hn::Xor(red_leads, green_leads), blue_leads);

  // The steps from the highest channel's own hue, with enough bits to show any remainder.
  constexpr int fraction_bits = 9;
  I32 away[4];
#pragma GCC unroll 4
  for (int i = 0; i < 4; ++i)
    away[i] = truncated(hn::Div(hn::Mul(floats_of(rise, i), hn::Set(f32, third << (fraction_bits - 1))),
                                floats_of(range, i)));
  const I16 lower = narrow(away[0], away[1]);
  const I16 upper = narrow(away[2], away[3]);
  const I16 fraction = hn::Set(i16, (1 << fraction_bits) - 1);
  const U8 whole = narrow(hn::ShiftRight<fraction_bits>(lower), hn::ShiftRight<fraction_bits>(upper));
  const U8 on_step = equal(narrow(hn::And(lower, fraction), hn::And(upper, fraction)), hn::Zero(u8));

  // Red's own hue is 255 on the falling side. As a number, a mask is -1.
  const U8 own = choose(blue_leads, choose(green_leads, hn::Set(u8, third), hn::Set(u8, 2 * third)),
                        choose(red_leads, falling, hn::Set(u8, third)));
  const U8 step = hn::Add(own, hn::Sub(hn::Xor(whole, falling), falling));
  return hn::Add(step, choose(on_step, fall_short(step), falling));
}

struct Turned {
  U8 sextant;
  U8 middle;
  U8 low;
};

/// Black may get any saturation.
HWY_INLINE Turned turned(U8 hue, U8 high, U8 range) {
  I32 sextant[4], middle[4], low[4];
#pragma GCC unroll 4
  for (int i = 0; i < 4; ++i) {
    const F32 value = floats_of(high, i);
    const I32 saturation = truncated(hn::Div(hn::Mul(floats_of(range, i), hn::Set(f32, 255)), value));
    const F32 depth = hn::Mul(value, hn::Mul(hn::ConvertTo(f32, saturation), hn::Set(f32, 1.0F / 255)));
    const F32 position = hn::Mul(floats_of(hue, i), hn::Set(f32, 6.0F / 255));
    sextant[i] = truncated(position);
    const F32 fallen = hn::AbsDiff(position, hn::ConvertTo(f32, hn::Or(sextant[i], hn::Set(i32, 1))));
    const F32 top = hn::Add(value, hn::Set(f32, 0.5F));
    middle[i] = truncated(hn::Sub(top, hn::Mul(depth, fallen)));
    low[i] = truncated(hn::Sub(top, depth));
  }
  return {narrow(sextant), narrow(middle), narrow(low)};
}

void turn_hue_rows(Planes from, int steps, Planes to) {
  // By sextant, where a channel is the highest and where the middle one. The seventh is the first.
  alignas(16) static constexpr std::uint8_t highest[3][16] = {
      {255, 0, 0, 0, 0, 255, 255}, {0, 255, 255, 0, 0, 0, 0}, {0, 0, 0, 255, 255, 0, 0}};
  alignas(16) static constexpr std::uint8_t middle[3][16] = {
      {0, 255, 0, 0, 255, 0, 0}, {255, 0, 0, 255, 0, 0, 255}, {0, 0, 255, 0, 0, 255, 0}};
  const U8 added = hn::Set(u8, static_cast<std::uint8_t>(steps));
  for (int y = 0; y < from.height; ++y) {
    const std::uint8_t* in[] = {from.row(0, y), from.row(1, y), from.row(2, y)};
    std::uint8_t* out[] = {to.row(0, y), to.row(1, y), to.row(2, y)};
    // In one loop, each vector would take too long for the processor to start on the next meanwhile.
    for (int x = 0; x < from.width; x += vector_bytes) {
      const U8 hue = hue_of(hn::LoadU(u8, in[0] + x), hn::LoadU(u8, in[1] + x), hn::LoadU(u8, in[2] + x));
      hn::Store(hn::Add(hue, added), u8, out[0] + x);
    }
    for (int x = 0; x < from.width; x += vector_bytes) {
      const U8 red = hn::LoadU(u8, in[0] + x);
      const U8 green = hn::LoadU(u8, in[1] + x);
      const U8 blue = hn::LoadU(u8, in[2] + x);
      const U8 high = hn::Max(hn::Max(red, green), blue);
      const Turned pixels =
          turned(hn::Load(u8, out[0] + x), high, hn::Sub(high, hn::Min(hn::Min(red, green), blue)));
#pragma GCC unroll 3
      for (int channel = 0; channel < 3; ++channel) {
        const U8 lower = choose(entry_of(middle[channel], pixels.sextant), pixels.middle, pixels.low);
        hn::Store(choose(entry_of(highest[channel], pixels.sextant), high, lower), u8, out[channel] + x);
      }
    }
  }
}

}  // namespace lumi_pack::image::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lumi_pack::image {

HWY_EXPORT(turn_hue_rows);

Planes turn_hue(const Planes& from, int steps, Scratch& scratch) {
  const Planes to = scratch.planes(from.width, from.height, 3);
  HWY_DYNAMIC_DISPATCH(turn_hue_rows)(from, steps, to);
  return to;
}

}  // namespace lumi_pack::image
#endif
