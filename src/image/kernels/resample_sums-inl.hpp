// A resize in one direction with any number of taps, in sums of 32 bits. Going down is simple, because a
// whole output row shares its weights: vectors multiply and add two input rows at a time. Going across, a
// band of rows is first turned on its side, where it is as simple. This file is included once for each
// Highway target.

#if defined(LUMI_PACK_RESAMPLE_SUMS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef LUMI_PACK_RESAMPLE_SUMS_INL
#undef LUMI_PACK_RESAMPLE_SUMS_INL
#else
#define LUMI_PACK_RESAMPLE_SUMS_INL
#endif

#include <algorithm>

#include "image/kernels/simd-inl.hpp"
#include "image/kernels/taps.hpp"

HWY_BEFORE_NAMESPACE();
namespace lumi_pack::image::HWY_NAMESPACE {

constexpr int half_weight = 1 << (weight_bits - 1);

HWY_INLINE U8 to_pixels(I32 a, I32 b, I32 c, I32 d) {
  return narrow(narrow(hn::ShiftRight<weight_bits>(a), hn::ShiftRight<weight_bits>(b)),
                narrow(hn::ShiftRight<weight_bits>(c), hn::ShiftRight<weight_bits>(d)));
}

HWY_INLINE void add_products(I32& sums, I16 pairs, I16 weights) {
#if HWY_TARGET == HWY_AVX2
  // GCC would put the additions off, and move the products to memory meanwhile.
  asm("vpaddd %1, %0, %0" : "+x"(sums.raw) : "x"(dot_pairs(pairs, weights).raw));
#else
  sums = hn::Add(sums, dot_pairs(pairs, weights));
#endif
}

// Turned on its side, a vector has one pair of columns, for four rows in each block. Two vectors make a band.
constexpr int band_rows = 8 * vector_blocks;

/// Exchanges the rows and columns of four by four numbers in each block.
HWY_INLINE void transpose(I32 (&rows)[4]) {
  const hn::Repartition<std::int64_t, decltype(u8)> i64;
  const auto a = hn::BitCast(i64, hn::InterleaveLower(i32, rows[0], rows[1]));
  const auto b = hn::BitCast(i64, hn::InterleaveLower(i32, rows[2], rows[3]));
  const auto c = hn::BitCast(i64, hn::InterleaveUpper(i32, rows[0], rows[1]));
  const auto d = hn::BitCast(i64, hn::InterleaveUpper(i32, rows[2], rows[3]));
  rows[0] = hn::BitCast(i32, hn::InterleaveLower(i64, a, b));
  rows[1] = hn::BitCast(i32, hn::InterleaveUpper(i64, a, b));
  rows[2] = hn::BitCast(i32, hn::InterleaveLower(i64, c, d));
  rows[3] = hn::BitCast(i32, hn::InterleaveUpper(i64, c, d));
}

/// Turns the columns from `begin` to `end` of half a band, whose rows take turns between the blocks.
HWY_INLINE void turn_rows(const std::uint8_t* const* rows, std::ptrdiff_t begin, std::ptrdiff_t end,
                          I16* out) {
  for (std::ptrdiff_t x = begin; x < end; x += 16, out += 16) {
    const auto row = [&](int i) HWY_ATTR {
      return hn::BitCast(i16,
                         load_blocks(u8, rows[i * vector_blocks] + x, rows[(i + 1) * vector_blocks - 1] + x));
    };
    const auto put = [&](I16 upper, I16 lower, I16* to) HWY_ATTR {
      const U8 left =
          hn::BitCast(u8, hn::InterleaveLower(i32, hn::BitCast(i32, upper), hn::BitCast(i32, lower)));
      const U8 right =
          hn::BitCast(u8, hn::InterleaveUpper(i32, hn::BitCast(i32, upper), hn::BitCast(i32, lower)));
      to[0] = widen_lower(left);
      to[2] = widen_upper(left);
      to[4] = widen_lower(right);
      to[6] = widen_upper(right);
    };
    const I16 a = row(0), b = row(1), c = row(2), d = row(3);
    put(hn::InterleaveLower(i16, a, b), hn::InterleaveLower(i16, c, d), out);
    put(hn::InterleaveUpper(i16, a, b), hn::InterleaveUpper(i16, c, d), out + 8);
  }
}

/// Sums four output pixels for both halves of a band. `columns` starts with column `begin`. In each block of
/// `fours[half][which]`, a row has 32 bits.
template <int FixedPairs>
HWY_INLINE void sum_four(const I16* columns, int begin, const Taps& taps, std::ptrdiff_t x,
                         I32 (&fours)[2][4], int which) {
  const int pairs = FixedPairs != 0 ? FixedPairs : taps.pairs();
  I32 sums[2][4];
#pragma GCC unroll 4
  for (int i = 0; i < 4; ++i) {
    const I16* in = columns + (taps.firsts[x + i] - begin);
    const std::int32_t* both = taps.weights + x + i;
    sums[0][i] = sums[1][i] = hn::Set(i32, half_weight);
#pragma GCC unroll 6
    for (int pair = 0; pair < pairs; ++pair, both += taps.pair_step, in += 2) {
      const I16 weights = hn::BitCast(i16, hn::Set(i32, *both));
      add_products(sums[0][i], in[0], weights);
      add_products(sums[1][i], in[1], weights);
    }
  }
#pragma GCC unroll 2
  for (int half = 0; half < 2; ++half) {
    const auto& [a, b, c, d] = sums[half];
    fours[half][which] = by_rows(to_pixels(a, b, c, d));
  }
}

/// `to` has room for whole bands. `columns` has a vector for each input column that has a tap, and 16 more.
template <int FixedPairs>
void sum_across(Planes from, const Taps taps, I16* columns, Planes to) {
  constexpr int strip = 64;  // Output pixels whose turned input stays in the nearest cache.
  for (int top = 0; top < from.height; top += band_rows) {
    const std::uint8_t* rows[band_rows];
    for (int i = 0; i < band_rows; ++i) rows[i] = from.row(0, std::min(top + i, from.height - 1));
    for (int left = 0; left < to.width; left += strip) {
      const int right = std::min(left + strip, to.width);
      const auto [begin, last] = std::minmax(taps.firsts[left], taps.firsts[right - 1]);
      const int end = std::min(last + taps.most, from.width);
      turn_rows(rows, begin, end, columns);
      turn_rows(rows + band_rows / 2, begin, end, columns + 1);
      for (int x = left; x < right; x += 16) {
        I32 fours[2][4];
        for (int i = 0; i < 4; ++i) sum_four<FixedPairs>(columns, begin, taps, x + 4 * i, fours, i);
        std::uint8_t* out = to.row(0, top) + x;
#pragma GCC unroll 2
        for (auto& half : fours) {
          transpose(half);
#pragma GCC unroll 4
          for (int i = 0; i < 4; ++i, out += vector_blocks * to.row_step)
            store_blocks(hn::BitCast(u8, half[i]), out, out + to.row_step);
        }
      }
    }
  }
}

inline void sum_down(Planes from, const Taps taps, Planes to) {
  const std::ptrdiff_t step = from.row_step;
  for (int y = 0; y < to.height; ++y) {
    const std::uint8_t* const first = from.row(0, taps.firsts[y]);
    const std::ptrdiff_t span = taps.counts[y] * step;
    fill_row(to.row(0, y), to.width, [&](std::ptrdiff_t x) HWY_ATTR {
      I32 a = hn::Set(i32, half_weight), b = a, c = a, d = a;
      const std::int32_t* both = taps.weights + y;
      for (const std::uint8_t* in = first + x; in < first + x + span;
           in += 2 * step, both += taps.pair_step) {
        const I16 weights = hn::BitCast(i16, hn::Set(i32, *both));
        const U8 above = hn::LoadU(u8, in);
        const U8 below = hn::LoadU(u8, in + step);
        const U8 left = hn::InterleaveLower(u8, above, below);
        const U8 right = hn::InterleaveUpper(u8, above, below);
        add_products(a, widen_lower(left), weights);
        add_products(b, widen_upper(left), weights);
        add_products(c, widen_lower(right), weights);
        add_products(d, widen_upper(right), weights);
      }
      return to_pixels(a, b, c, d);
    });
  }
}

}  // namespace lumi_pack::image::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
