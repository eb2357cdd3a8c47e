// The inverse DCT turns a block's 64 frequencies into 8 by 8 samples, or into 4 by 4, 2 by 2 or 1 for a
// picture that is decoded at a reduced size. One pass transforms the columns and a second the rows. The
// factors and roundings are those of libjpeg's accurate integer method and of its reduced sizes, so the
// samples are the same bit for bit. They are multiplied out into sums of two products, which x86 computes in
// one instruction, from two 16-bit numbers that lie side by side. So a pass wants its frequencies in the
// pairs 0 4, 1 3, 2 6 and 5 7, and 16 bytes hold one such pair for four columns or rows. A 32-byte vector
// works on any two blocks at once. Blocks that have only the four lowest frequencies in each direction, two
// fifths of all even in fine photos, are listed apart and take a shorter way with the pairs 0 2 and 1 3. This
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

template <int Even, int Odd>
alignas(32) static constexpr std::int16_t pair_of[16] = {Even, Odd, Even, Odd, Even, Odd, Even, Odd,
                                                         Even, Odd, Even, Odd, Even, Odd, Even, Odd};

/// `dot_pairs` with two factors.
template <int Even, int Odd>
HWY_INLINE I32 mix(I16 pairs) {
#if HWY_TARGET == HWY_AVX2
  // A compiler would hold the many factors in registers, and so have to put the sums in memory.
  I32 sums;
  asm("vpmaddwd %2, %1, %0" : "=x"(sums.raw) : "x"(pairs.raw), "m"(pair_of<Even, Odd>));
  return sums;
#else
  return dot_pairs(pairs, factors(Even, Odd));
#endif
}

/// The same for the odd frequencies.
template <int One, int Three, int Five, int Seven>
HWY_INLINE I32 mix_odd(const I16 (&pairs)[4]) {
  return hn::Add(mix<One, Three>(pairs[1]), mix<Five, Seven>(pairs[3]));
}

/// By how many bits a pass shifts its sums.
constexpr int shift_of(int size, bool second) {
  return (second ? 18 : 11) + (size == 8 ? 0 : size == 4 ? 1 : 2);
}

/// What rounds the first pass of four columns. In the very first column it also adds the number that, in the
/// second pass, rounds all samples and moves 0 to mid-grey.
template <int Size, bool HasFirst>
HWY_INLINE I32 rounding() {
  constexpr int half = 1 << (shift_of(Size, false) - 1);
  alignas(16) static constexpr std::int32_t lanes[] = {half + (HasFirst ? 257 * 32 * half : 0), half, half,
                                                       half};
  return hn::LoadDup128(i32, lanes);
}

/// Turns `Pairs` pairs of frequencies into `Size` samples, two to each vector of `out`.
template <int Size, bool Second, int Pairs>
HWY_INLINE void idct_pass(const I16 (&pairs)[Pairs], I32 added, I16 (&out)[4]) {
  constexpr int shift = shift_of(Size, Second);
  const auto rounded = [&](I32 sums) HWY_ATTR { return Second ? sums : hn::Add(sums, added); };
  // Samples `at` and `at + 1`, and the two that mirror them.
  const auto butterflies = [&](int at, I32 even0, I32 odd0, I32 even1, I32 odd1) HWY_ATTR {
    out[at / 2] =
        narrow(hn::ShiftRight<shift>(hn::Add(even0, odd0)), hn::ShiftRight<shift>(hn::Add(even1, odd1)));
    out[(Size - 1 - at) / 2] =
        narrow(hn::ShiftRight<shift>(hn::Sub(even1, odd1)), hn::ShiftRight<shift>(hn::Sub(even0, odd0)));
  };
  if constexpr (Pairs == 2) {
    const auto& [evens, odds] = pairs;
    butterflies(0, rounded(mix<8192, 10703>(evens)), mix<11363, 9633>(odds),  //
                rounded(mix<8192, 4433>(evens)), mix<9633, -2259>(odds));
    butterflies(2, rounded(mix<8192, -4433>(evens)), mix<6437, -11362>(odds),  //
                rounded(mix<8192, -10703>(evens)), mix<2260, -6436>(odds));
  } else if constexpr (Size == 8) {
    const I32 sum = rounded(mix<8192, 8192>(pairs[0]));
    const I32 difference = rounded(mix<8192, -8192>(pairs[0]));
    const I32 outer = mix<10703, 4433>(pairs[2]);
    const I32 inner = mix<4433, -10704>(pairs[2]);
    butterflies(0, hn::Add(sum, outer), mix_odd<11363, 9633, 6437, 2260>(pairs),  //
                hn::Add(difference, inner), mix_odd<9633, -2259, -11362, -6436>(pairs));
    butterflies(2, hn::Sub(difference, inner), mix_odd<6437, -11362, 2261, 9633>(pairs),  //
                hn::Sub(sum, outer), mix_odd<2260, -6436, 9633, -11363>(pairs));
  } else if constexpr (Size == 4) {
    const I32 mean = rounded(mix<16384, 0>(pairs[0]));
    const I32 even = mix<15137, -6270>(pairs[2]);
    butterflies(0, hn::Add(mean, even), mix_odd<20995, 7373, -4926, -4176>(pairs),  //
                hn::Sub(mean, even), mix_odd<8697, -17799, 11893, -1730>(pairs));
    out[2] = out[3] = out[0];
  } else {
    const I32 mean = rounded(hn::Neg(mix<-32768, 0>(pairs[0])));
    const I32 slope = mix_odd<29692, -10426, 6967, -5906>(pairs);
    out[0] = out[1] = out[2] = out[3] =
        narrow(hn::ShiftRight<shift>(hn::Add(mean, slope)), hn::ShiftRight<shift>(hn::Sub(mean, slope)));
  }
}

struct Block {
  std::int16_t* coefficients;
  std::uint8_t* out;
};

/// Some blocks of one component. Those with only low frequencies come last.
struct Blocks {
  Block all[batch_blocks];
  Block* first_low;
  Block* end;
};

/// Where the next rows of a vector's blocks go.
template <int Size>
struct Rows {
  std::uint8_t* out[2];
  std::ptrdiff_t step;

  /// Writes two, of which each block of `rows` has 8 bytes.
  HWY_INLINE void put(I32 rows) {
#if HWY_TARGET == HWY_AVX2
    if constexpr (Size == 8) {
#pragma GCC unroll 2
      for (int i = 0; i < 2; out[i++] += 2 * step) {
        const __m128i own = i == 0 ? _mm256_castsi256_si128(rows.raw) : _mm256_extracti128_si256(rows.raw, 1);
        _mm_storel_epi64(reinterpret_cast<__m128i*>(out[i]), own);
        _mm_storeh_pi(reinterpret_cast<__m64*>(out[i] + step), _mm_castsi128_ps(own));
      }
      return;
    }
#endif
    std::uint8_t bytes[vector_bytes];
    hn::StoreU(hn::BitCast(u8, rows), u8, bytes);
#pragma GCC unroll 4
    for (int i = 0; i < 2 * vector_blocks; out[i++ / 2] += step) std::memcpy(out[i / 2], bytes + 8 * i, Size);
  }
};

/// Transforms four columns. `out` has two pairs of frequencies across for the upper four rows, then for the
/// lower.
template <int Size, bool HasFirst, int Pairs>
HWY_INLINE void first_pass(const I16 (&pairs)[Pairs], I16* out) {
  I16 rows[4];
  idct_pass<Size, false>(pairs, rounding<Size, HasFirst>(), rows);
#pragma GCC unroll 2
  for (int i = 0; i < 4; i += 2) {
    out[i] = every_other_pair<false>(rows[i], rows[i + 1]);
    out[i + 1] = every_other_pair<true>(rows[i], rows[i + 1]);
  }
}

/// Transforms and writes four rows.
template <int Size, int Pairs>
HWY_INLINE void second_pass(const I16 (&pairs)[Pairs], Rows<Size>& rows) {
  I16 columns[4];
  idct_pass<Size, true>(pairs, hn::Zero(i32), columns);
  const I32 left = by_rows(narrow(columns[0], columns[1]));
  const I32 right = by_rows(narrow(columns[2], columns[3]));
  rows.put(hn::InterleaveLower(i32, left, right));
  if (Size > 2) rows.put(hn::InterleaveUpper(i32, left, right));
}

/// Leaves the coefficients 0.
template <int Size>
void idct(const Blocks& blocks, const Steps& steps, std::ptrdiff_t row_step) {
  const Block* block = blocks.all;
  const Block* const end = blocks.end;
  if constexpr (Size == 1) {
    for (; block != end; ++block) {
      *block->out = std::clamp(((*block->coefficients * steps.lanes[0][0] + 4) >> 3) + 128, 0, 255);
      clear<64>(block->coefficients);
    }
  } else {
    // A last block that has no partner is transformed twice.
    const auto partner = [&] { return block + 1 < end ? block + vector_blocks - 1 : block; };
    for (const Block* const last = Size == 8 ? blocks.first_low : end; block < last; block += vector_blocks) {
      Rows<Size> rows{{block->out, partner()->out}, row_step};
      const Stored<64> stored(block->coefficients, partner()->coefficients);
      I16 across[8];
      first_pass<Size, true>({stored.wanted<0>(steps), stored.wanted<1>(steps), stored.wanted<2>(steps),
                              stored.wanted<3>(steps)},
                             across);
      first_pass<Size, false>({stored.wanted<4>(steps), stored.wanted<5>(steps), stored.wanted<6>(steps),
                               stored.wanted<7>(steps)},
                              across + 4);
      second_pass({across[0], across[1], across[4], across[5]}, rows);
      if (Size > 4) second_pass({across[2], across[3], across[6], across[7]}, rows);
    }
    for (; Size == 8 && block < end; block += vector_blocks) {
      Rows<8> rows{{block->out, partner()->out}, row_step};
      const Stored<32> stored(block->coefficients, partner()->coefficients);
      I16 across[4];
      first_pass<8, true>({stored.wanted<low_vector>(steps), stored.wanted<low_vector + 1>(steps)}, across);
      second_pass({across[0], across[1]}, rows);
      second_pass({across[2], across[3]}, rows);
    }
  }
}

}  // namespace lumi_pack::image::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
