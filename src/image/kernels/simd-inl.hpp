// Included once for each Highway target, after <hwy/highway.h>.
#if defined(LUMI_PACK_SIMD_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef LUMI_PACK_SIMD_INL
#undef LUMI_PACK_SIMD_INL
#else
#define LUMI_PACK_SIMD_INL
#endif

#include <hwy/highway.h>

#include <cstdint>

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

/// a[2i] * b[2i] + a[2i + 1] * b[2i + 1].
HWY_INLINE I32 dot_pairs(I16 a, I16 b) {
  I32 odd = hn::Zero(i32);
  const I32 even = hn::ReorderWidenMulAccumulate(i32, a, b, hn::Zero(i32), odd);
  return hn::RearrangeToOddPlusEven(even, odd);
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
#else
HWY_INLINE I32 truncated(F32 values) { return hn::ConvertTo(i32, values); }
template <class D, class V>
HWY_INLINE hn::Vec<D> narrow_to(D d, V lower, V upper) {
  static_assert(vector_blocks == 1);
  return hn::Combine(d, hn::DemoteTo(hn::Half<D>(), upper), hn::DemoteTo(hn::Half<D>(), lower));
}
HWY_INLINE I16 narrow(I32 lower, I32 upper) { return narrow_to(i16, lower, upper); }
HWY_INLINE U8 narrow(I16 lower, I16 upper) { return narrow_to(u8, lower, upper); }
#endif

}  // namespace lumi_pack::image::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
