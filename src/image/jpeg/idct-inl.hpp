// The inverse DCT turns a block's 64 frequencies into 8 by 8 samples, or into 4 by 4, 2 by 2 or 1 for a
// picture that is decoded at a reduced size. One pass transforms the columns and a second the rows. The
// factors and roundings are those of libjpeg's accurate integer method and of its reduced sizes, so the
// samples are the same bit for bit. They are multiplied out into sums of two products, which x86 computes in
// one instruction, from two 16-bit numbers that lie side by side. So a pass wants its frequencies in the
// pairs 0 4, 2 6, 1 3 and 5 7, and 16 bytes hold one such pair for four columns or rows. A 32-byte
// vector works on two blocks at once. Each stage is a short loop over a whole row of blocks, because the
// processor overlaps those better than one long chain. Blocks that have only the four lowest frequencies in
// each direction, a third of all even in fine photos, take a shorter way with the pairs 0 2 and 1 3. This
// file is included once for each Highway target.

#if defined(LUMI_PACK_IDCT_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef LUMI_PACK_IDCT_INL
#undef LUMI_PACK_IDCT_INL
#else
#define LUMI_PACK_IDCT_INL
#endif

#include <algorithm>
#include <cstring>

#include "image/jpeg/order-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lumi_pack::image::HWY_NAMESPACE {

// In each block, the even or odd 32-bit lanes of `lower` and then those of `upper`.
template <bool Odd>
HWY_INLINE I16 every_other_pair(I16 lower, I16 upper) {
#if HWY_TARGET == HWY_AVX2
  return I16{_mm256_castps_si256(
      _mm256_shuffle_ps(_mm256_castsi256_ps(lower.raw), _mm256_castsi256_ps(upper.raw), Odd ? 0xdd : 0x88))};
#else
  const I32 a = hn::BitCast(i32, lower);
  const I32 b = hn::BitCast(i32, upper);
  return hn::BitCast(i16, Odd ? hn::ConcatOdd(i32, b, a) : hn::ConcatEven(i32, b, a));
#endif
}

/// Turns `Pairs` pairs of frequencies into `Size` samples, two to each vector of `out`. The second pass also
/// moves 0 to mid-grey.
template <int Size, bool Second, int Pairs>
HWY_INLINE void idct_pass(const I16 (&pairs)[Pairs], I16 (&out)[4]) {
  constexpr int shift = (Second ? 18 : 11) + (Size == 8 ? 0 : Size == 4 ? 1 : 2);
  const I32 rounding = hn::Set(i32, (Second ? 257 : 1) << (shift - 1));
  const auto mix = [&](int pair, int a, int b) HWY_ATTR { return dot_pairs(pairs[pair], factors(a, b)); };
  const auto odd = [&](int a, int b, int c, int d) HWY_ATTR { return hn::Add(mix(2, a, b), mix(3, c, d)); };
  // Samples `at` and `at + 1`, and the two that mirror them.
  const auto butterflies = [&](int at, I32 even0, I32 odd0, I32 even1, I32 odd1) HWY_ATTR {
    out[at / 2] =
        narrow(hn::ShiftRight<shift>(hn::Add(even0, odd0)), hn::ShiftRight<shift>(hn::Add(even1, odd1)));
    out[(Size - 1 - at) / 2] =
        narrow(hn::ShiftRight<shift>(hn::Sub(even1, odd1)), hn::ShiftRight<shift>(hn::Sub(even0, odd0)));
  };
  if constexpr (Pairs == 2) {
    const auto even = [&](int factor) HWY_ATTR { return hn::Add(mix(0, 8192, factor), rounding); };
    butterflies(0, even(10703), mix(1, 11363, 9633), even(4433), mix(1, 9633, -2259));
    butterflies(2, even(-4433), mix(1, 6437, -11362), even(-10703), mix(1, 2260, -6436));
  } else if constexpr (Size == 8) {
    const I32 sum = hn::Add(mix(0, 8192, 8192), rounding);
    const I32 difference = hn::Add(mix(0, 8192, -8192), rounding);
    const I32 outer = mix(1, 10703, 4433);
    const I32 inner = mix(1, 4433, -10704);
    butterflies(0, hn::Add(sum, outer), odd(11363, 9633, 6437, 2260),  //
                hn::Add(difference, inner), odd(9633, -2259, -11362, -6436));
    butterflies(2, hn::Sub(difference, inner), odd(6437, -11362, 2261, 9633),  //
                hn::Sub(sum, outer), odd(2260, -6436, 9633, -11363));
  } else if constexpr (Size == 4) {
    const I32 mean = hn::Add(mix(0, 16384, 0), rounding);
    const I32 even = mix(1, 15137, -6270);
    butterflies(0, hn::Add(mean, even), odd(20995, 7373, -4926, -4176),  //
                hn::Sub(mean, even), odd(8697, -17799, 11893, -1730));
    out[2] = out[3] = out[0];
  } else {
    const I32 mean = hn::Sub(rounding, mix(0, -32768, 0));
    const I32 slope = odd(29692, -10426, 6967, -5906);
    out[0] = out[1] = out[2] = out[3] =
        narrow(hn::ShiftRight<shift>(hn::Add(mean, slope)), hn::ShiftRight<shift>(hn::Sub(mean, slope)));
  }
}

/// Writes two rows, of which each block of `rows` has 8 bytes.
template <int Size>
HWY_INLINE void store_rows(I32 rows, std::uint8_t* out, std::ptrdiff_t row_step, bool both) {
#if HWY_TARGET == HWY_AVX2
  if (Size == 8 && HWY_LIKELY(both)) {
    const __m256i joined = _mm256_permute4x64_epi64(rows.raw, 0xd8);
    _mm_storeu_si128(reinterpret_cast<__m128i*>(out), _mm256_castsi256_si128(joined));
    _mm_storeu_si128(reinterpret_cast<__m128i*>(out + row_step), _mm256_extracti128_si256(joined, 1));
    return;
  }
#endif
  std::uint8_t bytes[vector_bytes];
  hn::StoreU(hn::BitCast(u8, rows), u8, bytes);
#pragma GCC unroll 4
  for (int i = 0; i < 2 * vector_blocks; ++i)
    if (i < 2 || both) std::memcpy(out + i % 2 * row_step + i / 2 * Size, bytes + 8 * i, Size);
}

/// Transforms four columns. `out` has two pairs of frequencies across for the upper four rows, then for the
/// lower.
template <int Size, int Pairs>
HWY_INLINE void first_pass(const I16 (&pairs)[Pairs], I16* out) {
  I16 rows[4];
  idct_pass<Size, false>(pairs, rows);
#pragma GCC unroll 2
  for (int i = 0; i < 4; i += 2) {
    out[i] = every_other_pair<false>(rows[i], rows[i + 1]);
    out[i + 1] = every_other_pair<true>(rows[i], rows[i + 1]);
  }
}

/// Transforms and writes four rows. If `both`, those of the second block go to the right of the first's.
template <int Size, int Pairs>
HWY_INLINE void second_pass(const I16 (&pairs)[Pairs], std::uint8_t* out, std::ptrdiff_t row_step,
                            bool both) {
  I16 columns[4];
  idct_pass<Size, true>(pairs, columns);
  alignas(16) static constexpr std::uint8_t by_rows[] = {0, 4, 8,  12, 1, 5, 9,  13,
                                                         2, 6, 10, 14, 3, 7, 11, 15};
  const U8 shuffle = hn::LoadDup128(u8, by_rows);
  const I32 left = hn::BitCast(i32, hn::TableLookupBytes(narrow(columns[0], columns[1]), shuffle));
  const I32 right = hn::BitCast(i32, hn::TableLookupBytes(narrow(columns[2], columns[3]), shuffle));
  store_rows<Size>(hn::InterleaveLower(i32, left, right), out, row_step, both);
  if (Size > 2) store_rows<Size>(hn::InterleaveUpper(i32, left, right), out + 2 * row_step, row_step, both);
}

/// Up to `batch_blocks` blocks that are neighbours in the picture. Their coefficients lie in pairs.
struct BlockRow {
  const std::int16_t* first;
  std::ptrdiff_t partner;  ///< From the first of a pair to the second.
  std::ptrdiff_t pair_step;
  int count;

  [[nodiscard]] const std::int16_t* operator[](unsigned i) const {
    return first + i / 2 * pair_step + i % 2 * partner;
  }
};

template <int Size>
void idct(const BlockRow& row, const Steps& steps, std::uint8_t* out, std::ptrdiff_t row_step) {
  const BlockRow blocks{row.first, row.partner, row.pair_step,
                        row.count};  // Stores of bytes cannot alias it.
  if constexpr (Size == 1) {
    for (int i = 0; i < blocks.count; ++i)
      out[i] = std::clamp(((*blocks[i] * steps.lanes[0][0] + 4) >> 3) + 128, 0, 255);
  } else {
    for (int x = blocks.count * Size - 1; x >= 0; x -= 64) {
#pragma GCC unroll 8
      for (int y = 0; y < Size; ++y) __builtin_prefetch(out + y * row_step + x, 1);
    }
    I16 work[batch_blocks / vector_blocks * 8];
    int places[batch_blocks / vector_blocks];
    int count = 0;
    for (int i = 0; i < blocks.count; i += vector_blocks) {
      const bool both = i + 1 < blocks.count;
      const Stored stored(blocks[i], blocks[i] + (both ? blocks.partner : 0));
      if (Size == 8 && stored.is_low()) {
        I16 low[4];
        first_pass<8>({stored.wanted(low_vector, steps), stored.wanted(low_vector + 1, steps)}, low);
        second_pass<8>({low[0], low[1]}, out + 8 * i, row_step, both);
        second_pass<8>({low[2], low[3]}, out + 8 * i + 4 * row_step, row_step, both);
        continue;
      }
#pragma GCC unroll 8
      for (int vector = 0; vector < 8; ++vector) work[8 * count + vector] = stored.wanted(vector, steps);
      places[count++] = i;
    }
    for (I16* own = work; own != work + 8 * count; own += 4)
      first_pass<Size>({own[0], own[1], own[2], own[3]}, own);
    for (int y = 0; y < Size; y += 4) {
      for (int i = 0; i < count; ++i) {
        const I16* own = work + 8 * i + y / 2;
        second_pass<Size>({own[0], own[1], own[4], own[5]}, out + y * row_step + places[i] * Size, row_step,
                          places[i] + 1 < blocks.count);
      }
    }
  }
}

}  // namespace lumi_pack::image::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
