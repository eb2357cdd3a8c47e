// Brings a block's coefficients from the order of the file to the one that idct-inl.hpp wants, and
// dequantises them. Eight coefficients fill 16 bytes, and a wanted eight lie in five or six of the stored
// eights, so it takes a shuffle of each of those. This file is included once for each Highway target.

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

struct Order {
  std::uint8_t coefficients[wanted_vectors][8] = {};  ///< Their indexes in the file.
  /// For each wanted vector and each stored one, the shuffle that takes from one what belongs in the other.
  alignas(32) std::uint8_t shuffles[wanted_vectors][8][vector_bytes] = {};
  bool needed[wanted_vectors][8] = {};
  alignas(32) std::uint8_t high[8][vector_bytes] = {};  ///< Marks what the low vectors leave out.

  constexpr void put(int index, int vector, int lane) {
    coefficients[vector][lane] = index;
    needed[vector][index / 8] = true;
    for (int i = 0; i < 2 * vector_blocks; ++i)
      shuffles[vector][index / 8][i / 2 * 16 + lane * 2 + i % 2] = index % 8 * 2 + i % 2;
  }
};

constexpr Order order = [] {
  Order made;
  for (auto& vector : made.shuffles)
    for (auto& shuffle : vector)
      for (std::uint8_t& byte : shuffle) byte = 0x80;
  // Where each frequency comes among the pairs 0 4, 2 6, 1 3, 5 7, and among 0 2, 1 3.
  constexpr int whole[] = {0, 4, 2, 5, 1, 6, 3, 7};
  constexpr int low[] = {0, 2, 1, 3};
  for (int index = 0; index < 64; ++index) {
    const int y = zigzag[index] / 8;
    const int x = zigzag[index] % 8;
    made.put(index, whole[x] / 4 * 4 + whole[y] / 2, whole[x] % 4 * 2 + whole[y] % 2);
    if (x < 4 && y < 4) {
      made.put(index, low_vector + low[y] / 2, low[x] * 2 + low[y] % 2);
    } else {
      for (int i = 0; i < 2 * vector_blocks; ++i)
        made.high[index / 8][i / 2 * 16 + index % 8 * 2 + i % 2] = 0xff;
    }
  }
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

/// The coefficients of one block, and of a second if a vector has room for it.
class Stored {
 public:
  HWY_INLINE Stored(const std::int16_t* first, const std::int16_t* second) {
#pragma GCC unroll 8
    for (int i = 0; i < 8; ++i) eights_[i] = hn::BitCast(u8, load_blocks(i16, first + 8 * i, second + 8 * i));
  }

  /// Whether the low vectors hold all that is not 0.
  [[nodiscard]] HWY_INLINE bool is_low() const {
    U8 high = hn::Or(hn::Or(eights_[4], eights_[5]), hn::Or(eights_[6], eights_[7]));
#pragma GCC unroll 3
    for (int i = 1; i < 4; ++i) high = hn::Or(high, hn::And(eights_[i], hn::Load(u8, order.high[i])));
    return hn::AllTrue(u8, hn::Eq(high, hn::Zero(u8)));
  }

  [[nodiscard]] HWY_INLINE I16 wanted(int vector, const Steps& steps) const {
    U8 all = hn::Zero(u8);
#pragma GCC unroll 8
    for (int i = 0; i < 8; ++i) {
      if (order.needed[vector][i])
        all = hn::Or(all, hn::TableLookupBytesOr0(eights_[i], hn::Load(u8, order.shuffles[vector][i])));
    }
    return hn::Mul(hn::BitCast(i16, all), hn::Load(i16, steps.lanes[vector]));
  }

 private:
  U8 eights_[8];
};

}  // namespace lumi_pack::image::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
