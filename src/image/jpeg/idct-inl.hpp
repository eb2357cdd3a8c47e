// The inverse DCT turns a block's 64 frequencies into 8 by 8 samples, or into 4 by 4, 2 by 2 or 1 for a
// picture that is decoded at a reduced size. A row of a block is eight 16-bit numbers, which fill 16 bytes of
// a vector, so a 32-byte vector works on two blocks at once. One pass over eight such vectors transforms all
// columns. The block is then transposed, a second pass transforms the rows, and it is transposed back. The
// factors and roundings are those of libjpeg's accurate integer method and of its reduced sizes, so the
// samples are the same bit for bit. They are multiplied out into sums of two products, which x86 computes in
// one instruction. This file is included once for each Highway target.

#if defined(LUMI_PACK_IDCT_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef LUMI_PACK_IDCT_INL
#undef LUMI_PACK_IDCT_INL
#else
#define LUMI_PACK_IDCT_INL
#endif

#include <cstring>

#include "image/kernels/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lumi_pack::image::HWY_NAMESPACE {

/// Eight 32-bit numbers for each block.
struct Wide {
  I32 lower;
  I32 upper;
};

HWY_INLINE Wide add(Wide a, Wide b) { return {hn::Add(a.lower, b.lower), hn::Add(a.upper, b.upper)}; }
HWY_INLINE Wide subtract(Wide a, Wide b) { return {hn::Sub(a.lower, b.lower), hn::Sub(a.upper, b.upper)}; }

/// a * a_factor + b * b_factor.
HWY_INLINE Wide mix(I16 a, int a_factor, I16 b, int b_factor) {
  return {dot_pairs(hn::InterleaveLower(i16, a, b), factors(a_factor, b_factor)),
          dot_pairs(hn::InterleaveUpper(i16, a, b), factors(a_factor, b_factor))};
}

template <int Shift>
HWY_INLINE void butterfly(Wide even, Wide odd, I16& sum, I16& difference) {
  const Wide plus = add(even, odd);
  const Wide minus = subtract(even, odd);
  sum = narrow(hn::ShiftRight<Shift>(plus.lower), hn::ShiftRight<Shift>(plus.upper));
  difference = narrow(hn::ShiftRight<Shift>(minus.lower), hn::ShiftRight<Shift>(minus.upper));
}

/// Turns eight frequencies into `Size` samples, in place. The second pass also moves 0 to mid-grey.
template <int Size, bool Second>
HWY_INLINE void idct_pass(I16 (&v)[8]) {
  constexpr int shift = (Second ? 18 : 11) + (Size == 8 ? 0 : Size == 4 ? 1 : 2);
  const I32 offset = hn::Set(i32, (Second ? 257 : 1) << (shift - 1));
  const Wide rounding{offset, offset};
  if constexpr (Size == 8) {
    const Wide sum = add(mix(v[0], 8192, v[4], 8192), rounding);
    const Wide difference = add(mix(v[0], 8192, v[4], -8192), rounding);
    const Wide outer = mix(v[2], 10703, v[6], 4433);
    const Wide inner = mix(v[2], 4433, v[6], -10704);
    const Wide odd0 = add(mix(v[1], 11363, v[3], 9633), mix(v[5], 6437, v[7], 2260));
    const Wide odd1 = add(mix(v[1], 9633, v[3], -2259), mix(v[5], -11362, v[7], -6436));
    const Wide odd2 = add(mix(v[1], 6437, v[3], -11362), mix(v[5], 2261, v[7], 9633));
    const Wide odd3 = add(mix(v[1], 2260, v[3], -6436), mix(v[5], 9633, v[7], -11363));
    butterfly<shift>(add(sum, outer), odd0, v[0], v[7]);
    butterfly<shift>(subtract(sum, outer), odd3, v[3], v[4]);
    butterfly<shift>(add(difference, inner), odd1, v[1], v[6]);
    butterfly<shift>(subtract(difference, inner), odd2, v[2], v[5]);
  } else if constexpr (Size == 4) {
    const Wide mean = add(mix(v[0], 8192, v[0], 8192), rounding);
    const Wide even = mix(v[2], 15137, v[6], -6270);
    const Wide odd0 = add(mix(v[1], 20995, v[3], 7373), mix(v[5], -4926, v[7], -4176));
    const Wide odd1 = add(mix(v[1], 8697, v[3], -17799), mix(v[5], 11893, v[7], -1730));
    butterfly<shift>(add(mean, even), odd0, v[0], v[3]);
    butterfly<shift>(subtract(mean, even), odd1, v[1], v[2]);
  } else {
    const Wide odd = add(mix(v[1], 29692, v[3], -10426), mix(v[5], 6967, v[7], -5906));
    butterfly<shift>(add(mix(v[0], 16384, v[0], 16384), rounding), odd, v[0], v[1]);
  }
}

/// Interleaves the lanes, of type T, of the first half of the vectors with those of the second.
template <class T, class V, int Count>
HWY_INLINE void riffle(V (&v)[Count]) {
  const hn::DFromV<V> d;
  const hn::Repartition<T, decltype(d)> lanes;
  V mixed[Count];
#pragma GCC unroll 4
  for (int i = 0; i < Count / 2; ++i) {
    const auto a = hn::BitCast(lanes, v[i]);
    const auto b = hn::BitCast(lanes, v[i + Count / 2]);
    mixed[2 * i] = hn::BitCast(d, hn::InterleaveLower(lanes, a, b));
    mixed[2 * i + 1] = hn::BitCast(d, hn::InterleaveUpper(lanes, a, b));
  }
#pragma GCC unroll 8
  for (int i = 0; i < Count; ++i) v[i] = mixed[i];
}

/// Three riffles transpose 8 by 8 lanes.
template <class T, class V, int Count>
HWY_INLINE void transpose_lanes(V (&v)[Count]) {
  riffle<T>(v);
  riffle<T>(v);
  riffle<T>(v);
}

/// Dequantises the block `in[0]`, and `in[1]` if a vector has room for it, and writes their samples.
template <int Size>
HWY_INLINE void idct(const std::int16_t* const (&in)[2], const std::int16_t* steps,
                     std::uint8_t* const (&out)[2], std::ptrdiff_t row_step) {
  if constexpr (Size == 1) {
    for (int block = 0; block < vector_blocks; ++block)
      *out[block] = HWY_MIN(HWY_MAX(((in[block][0] * steps[0] + 4) >> 3) + 128, 0), 255);
  } else {
    I16 v[8];
#pragma GCC unroll 8
    for (int i = 0; i < 8; ++i)
      v[i] = hn::Mul(load_blocks(i16, in[0] + 8 * i, in[1] + 8 * i), hn::LoadDup128(i16, steps + 8 * i));
    idct_pass<Size, false>(v);
    transpose_lanes<std::int16_t>(v);
    idct_pass<Size, true>(v);
    U8 rows[4] = {narrow(v[0], v[1]), narrow(v[2], v[3]), narrow(v[4], v[5]), narrow(v[6], v[7])};
    transpose_lanes<std::uint8_t>(rows);
#pragma GCC unroll 4
    for (int pair = 0; pair < Size / 2; ++pair) {
      alignas(32) std::uint8_t bytes[vector_bytes];
      hn::Store(rows[pair], u8, bytes);
#pragma GCC unroll 4
      for (int i = 0; i < 2 * vector_blocks; ++i)
        std::memcpy(out[i / 2] + (2 * pair + i % 2) * row_step, bytes + 8 * i, Size);
    }
  }
}

}  // namespace lumi_pack::image::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
