// Brings a block's coefficients from the order of the file to the one that idct-inl.hpp wants, and
// dequantises them. Eight coefficients fill 16 bytes, and a wanted eight lie in three to seven of the stored
// eights. Those whose wanted coefficients lie in different places are first blended into one, and then a
// shuffle of each of the two or three blends puts them in order. This file is included once for each Highway
// target.

#if defined(LUMI_PACK_ORDER_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef LUMI_PACK_ORDER_INL
#undef LUMI_PACK_ORDER_INL
#else
#define LUMI_PACK_ORDER_INL
#endif

#include "image/jpeg/huffman.hpp"
#include "image/kernels/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lumi_pack::image::HWY_NAMESPACE {

/// Vectors 0 to 7 hold a whole block. Vectors 8 and 9 hold its four lowest frequencies in each direction.
constexpr int low_vector = 8;
constexpr int wanted_vectors = 10;

constexpr int max_blends = 3;

struct Order {
  std::uint8_t coefficients[wanted_vectors][8] = {};  ///< Their indexes in the file.
  /// For each wanted vector, each of its blends and each stored eight, a bit for every place that is taken.
  std::uint8_t taken[wanted_vectors][max_blends][8] = {};
  alignas(32) std::uint8_t shuffles[wanted_vectors][max_blends][vector_bytes] = {};
  alignas(32) std::int16_t high[32] = {};  ///< Marks what the low vectors leave out of the first 32.

  /// The places of a blend that the eights before `end` fill.
  [[nodiscard]] constexpr int filled(int vector, int blend, int end = 8) const {
    int places = 0;
    for (int eight = 0; eight < end; ++eight) places |= taken[vector][blend][eight];
    return places;
  }

  constexpr void plan(int vector, int eight) {
    int places = 0;
    for (const int index : coefficients[vector]) places |= index / 8 == eight ? 1 << index % 8 : 0;
    int blend = 0;
    while ((filled(vector, blend) & places) != 0) ++blend;
    taken[vector][blend][eight] = places;
    for (int byte = 0; byte < vector_bytes; ++byte) {
      const int index = coefficients[vector][byte / 2 % 8];
      if (index / 8 == eight) shuffles[vector][blend][byte] = index % 8 * 2 + byte % 2;
    }
  }
};

constexpr Order order = [] {
  Order made;
  for (auto& vector : made.shuffles)
    for (auto& shuffle : vector)
      for (std::uint8_t& byte : shuffle) byte = 0x80;
  // Where each frequency comes among the pairs 0 4, 1 3, 2 6, 5 7, and among 0 2, 1 3.
  constexpr int whole[] = {0, 2, 4, 3, 1, 6, 5, 7};
  constexpr int low[] = {0, 2, 1, 3};
  for (int index = 0; index < 64; ++index) {
    const int y = zigzag[index] / 8;
    const int x = zigzag[index] % 8;
    made.coefficients[whole[x] / 4 * 4 + whole[y] / 2][whole[x] % 4 * 2 + whole[y] % 2] = index;
    if (x < 4 && y < 4) {
      made.coefficients[low_vector + low[y] / 2][low[x] * 2 + low[y] % 2] = index;
    } else if (index < 32) {
      made.high[index] = -1;
    }
  }
  for (int vector = 0; vector < wanted_vectors; ++vector)
    for (int eight = 0; eight < 8; ++eight) made.plan(vector, eight);
  return made;
}();

/// A component's quantisation steps, as the wanted vectors need them.
struct Steps {
  alignas(32) std::int16_t lanes[wanted_vectors][vector_bytes / 2] = {};

  void load(io::ByteSpan stored) {
    for (int vector = 0; vector < wanted_vectors; ++vector)
      for (int i = 0; i < vector_bytes / 2; ++i) lanes[vector][i] = stored[order.coefficients[vector][i % 8]];
  }
};

HWY_INLINE bool is_zero(I16 words) {
#if HWY_TARGET == HWY_AVX2
  return _mm256_testz_si256(words.raw, words.raw) != 0;
#else
  return hn::AllTrue(i16, hn::Eq(words, hn::Zero(i16)));
#endif
}

/// Whether the low vectors hold all of a block that is not 0.
HWY_INLINE bool has_only_low(const std::int16_t* block) {
  I16 high = hn::Zero(i16);
#pragma GCC unroll 8
  for (int i = 0; i < 64; i += vector_bytes / 2) {
    const I16 words = hn::Load(i16, block + i);
    high = hn::Or(high, i < 32 ? hn::And(words, hn::Load(i16, order.high + i)) : words);
  }
  return is_zero(high);
}

template <int Count>
HWY_INLINE void clear(std::int16_t* block) {
#pragma GCC unroll 10
  for (int i = 0; i < Count; i += vector_bytes / 2) hn::Store(hn::Zero(i16), i16, block + i);
}

/// In each block, the places of `more` whose bits are set, and the others of `base`.
template <int Places>
HWY_INLINE I16 blend_places(I16 base, I16 more) {
#if HWY_TARGET == HWY_AVX2
  return I16{_mm256_blend_epi16(base.raw, more.raw, Places)};
#else
  static constexpr std::uint8_t bits[8] = {Places};
  return hn::IfThenElse(hn::LoadMaskBits(i16, bits), more, base);
#endif
}

/// The first `Count` coefficients of one block, and of a second if a vector has room for it. They are taken
/// out, and leave zeros.
template <int Count>
class Stored {
 public:
  HWY_INLINE Stored(std::int16_t* first, std::int16_t* second) {
#pragma GCC unroll 8
    for (int i = 0; i < Count / 8; ++i) eights_[i] = load_blocks(i16, first + 8 * i, second + 8 * i);
    clear<Count>(first);
    if constexpr (vector_blocks > 1) clear<Count>(second);
  }

  template <int Vector>
  [[nodiscard]] HWY_INLINE I16 wanted(const Steps& steps) const {
    U8 all = hn::Or(shuffled<Vector, 0>(), shuffled<Vector, 1>());
    if constexpr (order.filled(Vector, 2) != 0) all = hn::Or(all, shuffled<Vector, 2>());
    return hn::Mul(hn::BitCast(i16, all), hn::Load(i16, steps.lanes[Vector]));
  }

 private:
  template <int Vector, int Blend>
  [[nodiscard]] HWY_INLINE U8 shuffled() const {
    return hn::TableLookupBytesOr0(hn::BitCast(u8, blended<Vector, Blend, Count / 8 - 1>()),
                                   hn::Load(u8, order.shuffles[Vector][Blend]));
  }

  template <int Vector, int Blend, int Last>
  [[nodiscard]] HWY_INLINE I16 blended() const {
    constexpr int places = order.taken[Vector][Blend][Last];
    if constexpr (order.filled(Vector, Blend, Last) == 0) {
      return eights_[Last];
    } else if constexpr (places == 0) {
      return blended<Vector, Blend, Last - 1>();
    } else {
      return blend_places<places>(blended<Vector, Blend, Last - 1>(), eights_[Last]);
    }
  }

  I16 eights_[Count / 8];
};

}  // namespace lumi_pack::image::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
