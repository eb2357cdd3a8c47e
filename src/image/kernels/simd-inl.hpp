// Included once for each Highway target, after <hwy/highway.h>.
#if defined(LUMI_PACK_SIMD_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef LUMI_PACK_SIMD_INL
#undef LUMI_PACK_SIMD_INL
#else
#define LUMI_PACK_SIMD_INL
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <cstdint>
#include <cstring>

HWY_BEFORE_NAMESPACE();
namespace lumi_pack::image::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::CappedTag<std::uint8_t, 32> u8;
constexpr hn::Repartition<std::int16_t, decltype(u8)> i16;
constexpr hn::Repartition<std::int32_t, decltype(u8)> i32;
constexpr hn::Repartition<float, decltype(u8)> f32;
using U8 = hn::Vec<decltype(u8)>;
using I16 = hn::Vec<decltype(i16)>;
using I32 = hn::Vec<decltype(i32)>;
using F32 = hn::Vec<decltype(f32)>;

constexpr int vector_bytes = hn::MaxLanes(u8);
constexpr int vector_words = vector_bytes / 2;
/// Interleaving, shuffling and packing work within each block of 16 bytes.
constexpr int vector_blocks = vector_bytes / 16;

/// The first block from `first`, and the second, if there is one, from `second`.
template <class D, class T>
HWY_INLINE hn::Vec<D> load_blocks(D d, const T* first, const T* second) {
  if constexpr (vector_blocks == 1) {
    return hn::LoadU(d, first);
  } else {
    const hn::Half<D> half;
    return hn::Combine(d, hn::LoadU(half, second), hn::LoadU(half, first));
  }
}

/// The other way.
HWY_INLINE void store_blocks(U8 bytes, std::uint8_t* first, [[maybe_unused]] std::uint8_t* second) {
#if HWY_TARGET == HWY_AVX2
  const hn::Half<decltype(u8)> half;
  hn::StoreU(hn::LowerHalf(half, bytes), half, first);
  hn::StoreU(hn::UpperHalf(half, bytes), half, second);
#else
  hn::StoreU(bytes, u8, first);
#endif
}

/// a[2i] * b[2i] + a[2i + 1] * b[2i + 1].
HWY_INLINE I32 dot_pairs(I16 a, I16 b) {
  I32 odd = hn::Zero(i32);
  const I32 even = hn::ReorderWidenMulAccumulate(i32, a, b, hn::Zero(i32), odd);
  return hn::RearrangeToOddPlusEven(even, odd);
}

/// The same for bytes, of which those of `b` have a sign. The sums must fit.
HWY_INLINE I16 dot_bytes(U8 a, U8 b) {
#if HWY_TARGET == HWY_AVX2
  return I16{_mm256_maddubs_epi16(a.raw, b.raw)};
#else
  const I16 plain = hn::BitCast(i16, a);
  const I16 with_sign = hn::BitCast(i16, b);
  const I16 byte = hn::Set(i16, 255);
  return hn::Add(hn::Mul(hn::And(plain, byte), hn::ShiftRight<8>(hn::ShiftLeft<8>(with_sign))),
                 hn::Mul(hn::And(hn::ShiftRight<8>(plain), byte), hn::ShiftRight<8>(with_sign)));
#endif
}

/// Two factors for `dot_bytes`.
HWY_INLINE U8 byte_factors(int even, int odd) {
  return hn::BitCast(u8, hn::Set(i16, static_cast<std::int16_t>(odd * 256 + (even & 255))));
}

/// Two factors for `dot_pairs`.
HWY_INLINE I16 factors(int even, int odd) {
  return hn::BitCast(i16, hn::Set(i32, odd * 65536 + (even & 0xffff)));
}

HWY_INLINE I16 widen_lower(U8 v) { return hn::BitCast(i16, hn::InterleaveLower(u8, v, hn::Zero(u8))); }
HWY_INLINE I16 widen_upper(U8 v) { return hn::BitCast(i16, hn::InterleaveUpper(u8, v, hn::Zero(u8))); }

// Each block of the result holds that block of `lower` and then of `upper`, saturated. Highway has no
// operation that promises this order on 32 bytes, where it is one instruction.
#if HWY_TARGET == HWY_AVX2
HWY_INLINE I16 narrow(I32 lower, I32 upper) { return I16{_mm256_packs_epi32(lower.raw, upper.raw)}; }
HWY_INLINE U8 narrow(I16 lower, I16 upper) { return U8{_mm256_packus_epi16(lower.raw, upper.raw)}; }
/// For floats that an int32 holds. Highway's own conversion also mends those that it does not.
HWY_INLINE I32 truncated(F32 values) { return I32{_mm256_cvttps_epi32(values.raw)}; }
HWY_INLINE I32 to_nearest(F32 values) { return I32{_mm256_cvtps_epi32(values.raw)}; }
/// All of `lower`, and then all of `upper`.
HWY_INLINE U8 narrow_in_order(I16 lower, I16 upper) {
  return U8{_mm256_permute4x64_epi64(narrow(lower, upper).raw, _MM_SHUFFLE(3, 1, 2, 0))};
}
#else
HWY_INLINE I32 truncated(F32 values) { return hn::ConvertTo(i32, values); }
HWY_INLINE I32 to_nearest(F32 values) { return hn::NearestInt(values); }
template <class D, class V>
HWY_INLINE hn::Vec<D> narrow_to(D d, V lower, V upper) {
  static_assert(vector_blocks == 1);
  return hn::Combine(d, hn::DemoteTo(hn::Half<D>(), upper), hn::DemoteTo(hn::Half<D>(), lower));
}
HWY_INLINE I16 narrow(I32 lower, I32 upper) { return narrow_to(i16, lower, upper); }
HWY_INLINE U8 narrow(I16 lower, I16 upper) { return narrow_to(u8, lower, upper); }
HWY_INLINE U8 narrow_in_order(I16 lower, I16 upper) { return narrow(lower, upper); }
#endif

/// A quarter of each block of pixels.
HWY_INLINE F32 floats_of(U8 pixels, int quarter) {
  alignas(16) static constexpr std::uint32_t firsts[] = {0x80808000, 0x80808001, 0x80808002, 0x80808003};
  const hn::Repartition<std::uint32_t, decltype(u8)> u32;
  const U8 places = hn::BitCast(u8, hn::Add(hn::LoadDup128(u32, firsts), hn::Set(u32, 4 * quarter)));
  return hn::ConvertTo(f32, hn::BitCast(i32, hn::TableLookupBytesOr0(pixels, places)));
}

/// Puts those quarters together again.
HWY_INLINE U8 narrow(const I32 (&quarters)[4]) {
  return narrow(narrow(quarters[0], quarters[1]), narrow(quarters[2], quarters[3]));
}

/// Exchanges the rows and columns of the four by four bytes in each block. A row is then one number.
HWY_INLINE I32 by_rows(U8 columns) {
  alignas(16) static constexpr std::uint8_t order[] = {0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15};
  return hn::BitCast(i32, hn::TableLookupBytes(columns, hn::LoadDup128(u8, order)));
}

/// The pixels from `x` on, of a row or of its mirror image.
HWY_INLINE U8 load_pixels(const std::uint8_t* row, int x, int width, bool mirror) {
  if (!mirror) return hn::LoadU(u8, row + x);
  alignas(16) static constexpr std::uint8_t order[] = {3, 2, 1, 0, 7, 6, 5, 4, 11, 10, 9, 8, 15, 14, 13, 12};
  const I32 words = hn::Reverse(i32, hn::BitCast(i32, hn::LoadU(u8, row + width - vector_bytes - x)));
  return hn::TableLookupBytes(hn::BitCast(u8, words), hn::LoadDup128(u8, order));
}

/// Fills a row with `pixels(x)`. It may be the caller's batch, so the last vector overlaps the one before it.
/// In a row that is shorter than a vector, `pixels` reads past the end.
template <class Pixels>
HWY_INLINE void fill_row(std::uint8_t* out, std::ptrdiff_t width, Pixels pixels) {
  std::uint8_t spare[vector_bytes];
  std::uint8_t* to = width < vector_bytes ? spare : out;
  const std::ptrdiff_t last = std::max<std::ptrdiff_t>(width - vector_bytes, 0);
  for (std::ptrdiff_t x = 0; x < last; x += vector_bytes) hn::StoreU(pixels(x), u8, to + x);
  hn::StoreU(pixels(last), u8, to + last);
  if (width < vector_bytes) std::memcpy(out, spare, width);
}

}  // namespace lumi_pack::image::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
