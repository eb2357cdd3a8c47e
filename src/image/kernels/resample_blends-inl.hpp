// A blend is a resize in one direction with at most four taps and no weight below 0, as a bilinear one is
// unless it shrinks to less than half. With each weight split into two bytes its sums fit 16 bits, so a
// vector makes twice as many pixels. Going across, each output pixel has its own weights and its own place in
// the input. So shuffles that gather the taps of eight neighbouring pixels are prepared once, and used on
// every row. This file is included once for each Highway target.

#if defined(LUMI_PACK_RESAMPLE_BLENDS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef LUMI_PACK_RESAMPLE_BLENDS_INL
#undef LUMI_PACK_RESAMPLE_BLENDS_INL
#else
#define LUMI_PACK_RESAMPLE_BLENDS_INL
#endif

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "image/kernels/simd-inl.hpp"
#include "image/kernels/taps.hpp"

HWY_BEFORE_NAMESPACE();
namespace lumi_pack::image::HWY_NAMESPACE {

constexpr int most_blended = 4;

// Two weights add up to 1, so the sum is the first pixel and a share of the difference.
HWY_INLINE I16 blend_two(U8 pairs, I16 second_weight) {
  static_assert(weight_bits == 14);
  return hn::Add(hn::And(hn::BitCast(i16, pairs), hn::Set(i16, 255)),
                 hn::MulFixedPoint15(dot_bytes(pairs, byte_factors(-2, 2)), second_weight));
}

/// Four weights as 128ths and what is left over, in pairs of bytes. The 128ths are negated, since 128 is no
/// byte with a sign.
template <class Pair>
struct Split {
  Pair high[2];
  Pair low[2];
};

/// For a vector of output pixels.
HWY_INLINE Split<I32> split(const Taps& taps, std::ptrdiff_t first) {
  const auto lower = [](I32 pair) HWY_ATTR { return hn::And(pair, hn::Set(i32, 0xffff)); };
  const I32 near = hn::Load(i32, taps.weights + first);
  const I32 far = taps.most > 2 ? hn::Load(i32, taps.weights + taps.pair_step + first) : hn::Zero(i32);
  const I32 two = hn::Add(lower(near), hn::ShiftRight<16>(near));
  const I32 sums[] = {lower(near), two, hn::Add(two, lower(far))};
  // The running sums are rounded, which leaves them so much over.
  I32 over[3];
  for (int i = 0; i < 3; ++i) over[i] = hn::ShiftRight<25>(hn::ShiftLeft<25>(sums[i]));
  // If that swings too far, the pixels' sum may not fit. Rounding the middle one the other way mends it.
  const I32 swing = hn::Add(hn::Add(hn::Abs(over[0]), hn::Abs(hn::Sub(over[1], over[0]))),
                            hn::Add(hn::Abs(hn::Sub(over[2], over[1])), hn::Abs(over[2])));
  over[1] = hn::Xor(over[1], hn::IfThenElseZero(hn::Gt(swing, hn::Set(i32, 256)), hn::Set(i32, -128)));
  I32 highs[3];
  for (int i = 0; i < 3; ++i) highs[i] = hn::ShiftRight<7>(hn::Sub(over[i], sums[i]));
  // Of two running sums, the steps to each as two bytes, twice.
  const auto steps = [](I32 before, I32 one, I32 other) HWY_ATTR {
    alignas(16) static constexpr std::uint8_t order[] = {0, 1, 0, 1, 4, 5, 4, 5, 8, 9, 8, 9, 12, 13, 12, 13};
    const I32 both =
        hn::Or(hn::And(hn::Sub(one, before), hn::Set(i32, 255)), hn::ShiftLeft<8>(hn::Sub(other, one)));
    return hn::BitCast(i32, hn::TableLookupBytes(hn::BitCast(u8, both), hn::LoadDup128(u8, order)));
  };
  const I32 zero = hn::Zero(i32);
  return {{steps(zero, highs[0], highs[1]), steps(highs[1], highs[2], hn::Set(i32, -128))},
          {steps(zero, over[0], over[1]), steps(over[1], over[2], zero)}};
}

/// The split weights of all output pixels. Each pair of bytes stands twice.
inline Split<const std::int32_t*> split_all(const Taps& taps, Scratch& scratch) {
  const std::ptrdiff_t step = taps.pair_step;
  auto* all = scratch.take<std::int32_t>(4 * step);
  for (std::ptrdiff_t x = 0; x < step; x += vector_bytes / 4) {
    const Split<I32> own = split(taps, x);
    for (int pair = 0; pair < 2; ++pair) {
      hn::Store(own.high[pair], i32, all + pair * step + x);
      hn::Store(own.low[pair], i32, all + (2 + pair) * step + x);
    }
  }
  return {{all, all + step}, {all + 2 * step, all + 3 * step}};
}

HWY_INLINE I16 blend_four(U8 near, U8 far, const Split<U8>& weights) {
  const I16 high = hn::Add(dot_bytes(near, weights.high[0]), dot_bytes(far, weights.high[1]));
  const I16 low = hn::Add(dot_bytes(near, weights.low[0]), dot_bytes(far, weights.low[1]));
  return hn::MulFixedPoint15(hn::Sub(hn::ShiftRight<7>(low), high), hn::Set(i16, 256));
}

/// Of a list with a number for each output pixel, the first eight of each block's sixteen, cut to 16 bits.
HWY_INLINE I16 of_eights(const std::int32_t* list) {
  const auto four = [&](int at) HWY_ATTR {
    const I32 own = load_blocks(i32, list + at, list + at + 16);
    return hn::ShiftRight<16>(hn::ShiftLeft<16>(own));
  };
  return narrow(four(0), four(4));
}

/// Whether 16 input pixels hold the first two taps of any eight output pixels.
inline bool eights_are_near(const Taps& taps) {
  for (std::ptrdiff_t x = 0; x < taps.pair_step; x += 8)
    if (std::abs(taps.firsts[x + 7] - taps.firsts[x]) > 14) return false;
  return true;
}

/// All that it takes to blend eight output pixels in each block.
struct Eights {
  std::ptrdiff_t starts[2];
  U8 shuffle;
  I16 second_weight;
  Split<U8> weights;
};

/// Two for each vector of output pixels.
inline const Eights* make_eights(const Taps& taps, Scratch& scratch) {
  const Split<const std::int32_t*> all = split_all(taps, scratch);
  auto* const first = scratch.take<Eights>(2 * taps.pair_step / vector_bytes);
  Eights* next = first;
  for (std::ptrdiff_t vector = 0; vector < taps.pair_step; vector += vector_bytes) {
    for (std::ptrdiff_t x = vector; x < vector + 16; x += 8, ++next) {
      std::int16_t bases[2][8];
      for (int block = 0; block < 2; ++block) {
        const int* own = taps.firsts + x + block * (vector_bytes - 16);
        next->starts[block] = std::min(own[0], own[7]);
        std::ranges::fill(bases[block], static_cast<std::int16_t>(next->starts[block]));
      }
      const I16 places = hn::Sub(of_eights(taps.firsts + x), load_blocks(i16, bases[0], bases[1]));
      next->shuffle = hn::BitCast(u8, hn::Add(hn::Mul(places, hn::Set(i16, 257)), hn::Set(i16, 256)));
      next->second_weight = hn::Sub(hn::Set(i16, 1 << weight_bits), of_eights(taps.weights + x));
      for (int pair = 0; pair < 2; ++pair) {
        next->weights.high[pair] = hn::BitCast(u8, of_eights(all.high[pair] + x));
        next->weights.low[pair] = hn::BitCast(u8, of_eights(all.low[pair] + x));
      }
    }
  }
  return first;
}

// A strip of columns keeps its weights in registers, for as many rows as stay in the nearest cache.
template <int Pairs>
void blend_across(Planes from, const Eights* all, Planes to) {
  constexpr int rows = 16;
  for (int top = 0; top < from.height; top += rows) {
    const Eights* next = all;
    for (std::ptrdiff_t x = 0; x < to.width; x += vector_bytes, next += 2) {
      const Eights left = next[0];
      const Eights right = next[1];
      const std::uint8_t* in = from.row(0, top);
      std::uint8_t* out = to.row(0, top) + x;
      for (int y = std::min(rows, from.height - top); y > 0; --y, in += from.row_step, out += to.row_step) {
        const auto blend = [&](const Eights& own) HWY_ATTR {
          const auto pairs = [&](int tap) HWY_ATTR {
            return hn::TableLookupBytes(load_blocks(u8, in + own.starts[0] + tap, in + own.starts[1] + tap),
                                        own.shuffle);
          };
          return Pairs == 1 ? blend_two(pairs(0), own.second_weight)
                            : blend_four(pairs(0), pairs(2), own.weights);
        };
        hn::Store(narrow(blend(left), blend(right)), u8, out);
      }
    }
  }
}

inline void blend_down(Planes from, const Taps taps, const Split<const std::int32_t*> all, Planes to) {
  const std::ptrdiff_t step = from.row_step;
  for (int y = 0; y < to.height; ++y) {
    const std::uint8_t* in = from.row(0, taps.firsts[y]);
    const auto pairs = [&](std::ptrdiff_t at) HWY_ATTR {
      const U8 above = hn::LoadU(u8, in + at);
      const U8 below = hn::LoadU(u8, in + at + step);
      return std::pair(hn::InterleaveLower(u8, above, below), hn::InterleaveUpper(u8, above, below));
    };
    if (taps.counts[y] <= 2) {
      const I16 second = hn::Set(i16, static_cast<std::int16_t>(taps.weights[y] >> 16));
      fill_row(to.row(0, y), to.width, [&](std::ptrdiff_t x) HWY_ATTR {
        const auto [left, right] = pairs(x);
        return narrow(blend_two(left, second), blend_two(right, second));
      });
      continue;
    }
    const auto own = [&](const std::int32_t* list)
                         HWY_ATTR { return hn::BitCast(u8, hn::Set(i32, list[y])); };
    const Split<U8> weights{{own(all.high[0]), own(all.high[1])}, {own(all.low[0]), own(all.low[1])}};
    fill_row(to.row(0, y), to.width, [&](std::ptrdiff_t x) HWY_ATTR {
      const auto [left, right] = pairs(x);
      const auto [far_left, far_right] = pairs(x + 2 * step);
      return narrow(blend_four(left, far_left, weights), blend_four(right, far_right, weights));
    });
  }
}

}  // namespace lumi_pack::image::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
