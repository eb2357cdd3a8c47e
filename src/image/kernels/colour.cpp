#include "image/kernels/colour.hpp"

#include "image/kernels/simd_targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "image/kernels/colour.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "image/kernels/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lumi_pack::image::HWY_NAMESPACE {

// A shuffle looks up 16 entries, so a table is 16 shuffles, among which the high bits choose.
template <int Count>
HWY_INLINE U8 look_up_part(const std::uint8_t* table, U8 levels, U8 low_bits) {
  if constexpr (Count == 16) {
    return hn::TableLookupBytes(hn::LoadDup128(u8, table), low_bits);
  } else {
    return hn::IfThenElse(hn::TestBit(levels, hn::Set(u8, Count / 2)),
                          look_up_part<Count / 2>(table + Count / 2, levels, low_bits),
                          look_up_part<Count / 2>(table, levels, low_bits));
  }
}

void look_up_rows(Planes from, const Tables& tables, Planes to) {
  for (int channel = 0; channel < from.channels; ++channel) {
    for (int y = 0; y < from.height; ++y) {
      const std::uint8_t* in = from.row(channel, y);
      std::uint8_t* out = to.row(channel, y);
      for (int x = 0; x < from.width; x += vector_bytes) {
        const U8 levels = hn::LoadU(u8, in + x);
        hn::Store(look_up_part<256>(tables[channel].data(), levels, hn::And(levels, hn::Set(u8, 15))), u8,
                  out + x);
      }
    }
  }
}

std::uint64_t sum_rows(Planes from) {
  const hn::Repartition<std::uint64_t, decltype(u8)> u64;
  auto sums = hn::Zero(u64);
  for (int y = 0; y < from.height; ++y) {
    for (int x = 0; x < from.width; x += vector_bytes) {
      const auto inside = hn::FirstN(u8, from.width - x < vector_bytes ? from.width - x : vector_bytes);
      sums = hn::Add(sums, hn::SumsOf8(hn::IfThenElseZero(inside, hn::LoadU(u8, from.row(0, y) + x))));
    }
  }
  return hn::GetLane(hn::SumOfLanes(u64, sums));
}

// A vector of pixels becomes four of floats, one for each byte of its 32-bit lanes.
template <int Byte>
HWY_INLINE F32 floats_of(U8 pixels) {
  return hn::ConvertTo(f32, hn::And(hn::ShiftRight<8 * Byte>(hn::BitCast(i32, pixels)), hn::Set(i32, 255)));
}

// The way back, for values from 0 to below 256, which are truncated.
template <int Byte>
HWY_INLINE void put_floats(F32 values, I32& pixels) {
  pixels = hn::Or(pixels, hn::ShiftLeft<8 * Byte>(truncated(values)));
}

template <int Byte>
HWY_INLINE void blend_byte(U8 base, U8 from, F32 factor, I32& out) {
  const F32 start = floats_of<Byte>(base);
  const F32 value = hn::Add(start, hn::Mul(factor, hn::Sub(floats_of<Byte>(from), start)));
  put_floats<Byte>(hn::Min(hn::Max(value, hn::Zero(f32)), hn::Set(f32, 255)), out);
}

void blend_rows(Planes base, Planes from, float factor, Planes to) {
  const F32 factors = hn::Set(f32, factor);
  for (int channel = 0; channel < from.channels; ++channel) {
    for (int y = 0; y < from.height; ++y) {
      const std::uint8_t* base_row = base.row(channel, y);
      const std::uint8_t* in = from.row(channel, y);
      std::uint8_t* out = to.row(channel, y);
      for (int x = 0; x < from.width; x += vector_bytes) {
        const U8 a = hn::LoadU(u8, base_row + x);
        const U8 b = hn::LoadU(u8, in + x);
        I32 blended = hn::Zero(i32);
        blend_byte<0>(a, b, factors, blended);
        blend_byte<1>(a, b, factors, blended);
        blend_byte<2>(a, b, factors, blended);
        blend_byte<3>(a, b, factors, blended);
        hn::Store(hn::BitCast(u8, blended), u8, out + x);
      }
    }
  }
}

// The whole part of 255 * `fraction`, as if the product were not rounded. One step of hue is up to 6 levels,
// so the many hues that lie just on a step must fall on the side on which they fall in Pillow.
HWY_INLINE I32 level_of(F32 fraction) {
  const I32 nearest = truncated(hn::Add(hn::Mul(fraction, hn::Set(f32, 255)), hn::Set(f32, 0.5F)));
  const F32 excess = hn::Sub(hn::Mul(fraction, hn::Set(f32, 256)), hn::ConvertTo(f32, nearest));
  return hn::Add(nearest, hn::BitCast(i32, hn::VecFromMask(f32, hn::Lt(excess, fraction))));
}

// What the hue of a vector of pixels follows from. Hue runs through six sextants. In each, one channel is
// the highest, one is the lowest, and the middle one moves from one of those to the other.
struct Sextants {
  U8 high;
  U8 range;
  U8 drop;    ///< From the highest channel to the middle one.
  U8 anchor;  ///< The end of the sextant at which `drop` is 0, plus 1.
  U8 rising;  ///< 1 if the middle channel rises with the hue.
};

HWY_INLINE Sextants sextants_of(U8 red, U8 green, U8 blue) {
  const U8 high = hn::Max(red, hn::Max(green, blue));
  const auto choose = [&](U8 if_red, U8 if_green, U8 if_blue) HWY_ATTR {
    return hn::IfThenElse(hn::Eq(red, high), if_red, hn::IfThenElse(hn::Eq(green, high), if_green, if_blue));
  };
  const U8 next = choose(green, blue, red);
  const U8 previous = choose(blue, red, green);
  const U8 middle = hn::Max(next, previous);
  const U8 rising = hn::IfThenElseZero(hn::Eq(next, middle), hn::Set(u8, 1));
  const U8 centre = choose(hn::Zero(u8), hn::Set(u8, 2), hn::Set(u8, 4));
  return {high, hn::Sub(high, hn::Min(next, previous)), hn::Sub(high, middle),
          hn::Add(centre, hn::Add(rising, rising)), rising};
}

template <int Byte>
HWY_INLINE void turn_byte(const Sextants& in, I32 steps, I32& sextants, I32& low, I32& middle) {
  const F32 one = hn::Set(f32, 1);
  const F32 high = floats_of<Byte>(in.high);
  const F32 range = floats_of<Byte>(in.range);
  const F32 part = hn::Div(floats_of<Byte>(in.drop), hn::Max(range, one));
  const F32 signed_part = hn::Xor(
      part, hn::BitCast(f32, hn::ShiftLeft<31>(hn::ShiftRight<8 * Byte>(hn::BitCast(i32, in.rising)))));
  F32 turn = hn::Div(hn::Add(hn::Sub(floats_of<Byte>(in.anchor), one), signed_part), hn::Set(f32, 6));
  turn = hn::Add(turn, hn::IfThenElseZero(hn::Lt(turn, hn::Zero(f32)), one));
  const F32 hue = hn::ConvertTo(f32, hn::And(hn::Add(level_of(turn), steps), hn::Set(i32, 255)));
  const F32 saturation = hn::ConvertTo(f32, level_of(hn::Div(range, hn::Max(high, one))));

  const F32 position = hn::Mul(hue, hn::Set(f32, 6.0F / 255));
  const I32 sextant = truncated(position);
  const F32 along = hn::Sub(position, hn::ConvertTo(f32, sextant));
  const F32 fallen =
      hn::IfThenElse(hn::RebindMask(f32, hn::TestBit(sextant, hn::Set(i32, 1))), along, hn::Sub(one, along));
  const F32 depth = hn::Mul(high, hn::Mul(saturation, hn::Set(f32, 1.0F / 255)));
  const F32 top = hn::Add(high, hn::Set(f32, 0.5F));
  sextants = hn::Or(sextants, hn::ShiftLeft<8 * Byte>(sextant));
  put_floats<Byte>(hn::Sub(top, depth), low);
  put_floats<Byte>(hn::Sub(top, hn::Mul(depth, fallen)), middle);
}

void turn_hue_rows(Planes from, int steps, Planes to) {
  // By sextant, whether a channel is the highest (1), the middle (2) or the lowest one. The seventh is the
  // first.
  alignas(16) static constexpr std::uint8_t roles[3][16] = {
      {1, 2, 0, 0, 2, 1, 1}, {2, 1, 1, 2, 0, 0, 2}, {0, 0, 2, 1, 1, 2, 0}};
  const I32 added = hn::Set(i32, steps);
  for (int y = 0; y < from.height; ++y) {
    for (int x = 0; x < from.width; x += vector_bytes) {
      const Sextants in = sextants_of(hn::LoadU(u8, from.row(0, y) + x), hn::LoadU(u8, from.row(1, y) + x),
                                      hn::LoadU(u8, from.row(2, y) + x));
      I32 sextants = hn::Zero(i32), low = sextants, middle = sextants;
      turn_byte<0>(in, added, sextants, low, middle);
      turn_byte<1>(in, added, sextants, low, middle);
      turn_byte<2>(in, added, sextants, low, middle);
      turn_byte<3>(in, added, sextants, low, middle);
      for (int channel = 0; channel < 3; ++channel) {
        const U8 role = hn::TableLookupBytes(hn::LoadDup128(u8, roles[channel]), hn::BitCast(u8, sextants));
        const U8 lower =
            hn::IfThenElse(hn::Eq(role, hn::Zero(u8)), hn::BitCast(u8, low), hn::BitCast(u8, middle));
        hn::Store(hn::IfThenElse(hn::Eq(role, hn::Set(u8, 1)), in.high, lower), u8, to.row(channel, y) + x);
      }
    }
  }
}

}  // namespace lumi_pack::image::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lumi_pack::image {

HWY_EXPORT(look_up_rows);
HWY_EXPORT(sum_rows);
HWY_EXPORT(blend_rows);
HWY_EXPORT(turn_hue_rows);

Planes look_up(const Planes& from, const Tables& tables, Scratch& scratch) {
  const Planes to = scratch.planes(from.width, from.height, from.channels);
  HWY_DYNAMIC_DISPATCH(look_up_rows)(from, tables, to);
  return to;
}

Histogram histogram(const Planes& from, int channel) {
  // Neighbours are often equal, and counting them in one place would make each wait for the last.
  std::array<Histogram, 4> parts{};
  const int width = from.width;
  for (int y = 0; y < from.height; ++y) {
    const std::uint8_t* in = from.row(channel, y);
    int x = 0;
    for (; x + 4 <= width; x += 4) {
#pragma GCC unroll 4
      for (int i = 0; i < 4; ++i) ++parts[i][in[x + i]];
    }
    for (; x < width; ++x) ++parts[0][in[x]];
  }
  for (int level = 0; level < 256; ++level)
    parts[0][level] += parts[1][level] + parts[2][level] + parts[3][level];
  return parts[0];
}

double mean_level(const Planes& from) {
  return static_cast<double>(HWY_DYNAMIC_DISPATCH(sum_rows)(from)) / (1.0 * from.width * from.height);
}

Planes blend(const Planes& base, const Planes& from, float factor, Scratch& scratch) {
  const Planes to = scratch.planes(from.width, from.height, from.channels);
  HWY_DYNAMIC_DISPATCH(blend_rows)(base, from, factor, to);
  return to;
}

Planes turn_hue(const Planes& from, int steps, Scratch& scratch) {
  const Planes to = scratch.planes(from.width, from.height, 3);
  HWY_DYNAMIC_DISPATCH(turn_hue_rows)(from, steps, to);
  return to;
}

}  // namespace lumi_pack::image
#endif
