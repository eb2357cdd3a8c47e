#include "image/kernels/word_rows.hpp"

#include <array>
#include <bit>
#include <cstring>

#include "image/kernels/simd_targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "image/kernels/word_rows.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "image/kernels/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lumi_pack::image::HWY_NAMESPACE {

/// Each eight bytes of input give every byte of output one more bit, at its lower end.
HWY_INLINE void spread_bits(const std::uint8_t* in, int bits, std::uint8_t* out) {
  const hn::Repartition<std::uint64_t, decltype(u8)> u64;
  const auto lowest = hn::Set(u64, 0x0101010101010101);
  for (int first = 0; first < row_words; first += vector_bytes) {
    const auto shifts = hn::Iota(u64, first / 8);
    auto sum = hn::Zero(u64);
    for (int bit = 0; bit < bits; ++bit) {
      std::uint64_t plane = 0;
      std::memcpy(&plane, in + 8 * bit, 8);
      sum = hn::Add(hn::Add(sum, sum), hn::And(hn::Shr(hn::Set(u64, plane), shifts), lowest));
    }
    hn::Store(hn::BitCast(u8, sum), u8, out + first);
  }
}

bool unpack_rows(const std::uint8_t* in, std::size_t left, int rows, std::uint16_t* out) {
  const hn::RebindToUnsigned<decltype(i16)> u16;
  const hn::Rebind<std::uint8_t, decltype(u16)> half;
  alignas(32) static constexpr std::uint16_t zeros[row_words] = {};
  alignas(32) std::uint8_t spread[row_words];
  for (const std::uint16_t* above = zeros; rows > 0; --rows, above = out, out += row_words) {
    if (left == 0 || *in > 16 || left - 1 < 8U * *in) return false;
    const int bits = *in++;
    const bool has_bytes = bits >= 8;
    spread_bits(has_bytes ? in + row_words : in, has_bytes ? bits - 8 : bits, spread);
    for (int x = 0; x < row_words; x += vector_bytes / 2) {
      auto folded = hn::PromoteTo(u16, hn::LoadU(half, spread + x));
      if (has_bytes) folded = hn::Or(hn::ShiftLeft<8>(folded), hn::PromoteTo(u16, hn::LoadU(half, in + x)));
      const auto sign = hn::Sub(hn::Zero(u16), hn::And(folded, hn::Set(u16, 1)));
      hn::StoreU(hn::Add(hn::Xor(hn::ShiftRight<1>(folded), sign), hn::LoadU(u16, above + x)), u16, out + x);
    }
    in += 8 * bits;
    left -= 1 + 8 * bits;
  }
  return true;
}

}  // namespace lumi_pack::image::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lumi_pack::image {

HWY_EXPORT(unpack_rows);

void pack_word_rows(const std::uint16_t* words, int rows, io::Bytes& to) {
  for (int y = 0; y < rows; ++y, words += row_words) {
    std::array<std::uint16_t, row_words> folded{};  // 0, -1, 1, -2 and so on become 0, 1, 2, 3.
    unsigned all = 0;
    for (int x = 0; x < row_words; ++x) {
      const auto difference = static_cast<std::int16_t>(words[x] - (y == 0 ? 0 : words[x - row_words]));
      folded[x] = difference * 2 ^ difference >> 15;
      all |= folded[x];
    }
    const int bits = std::bit_width(all);
    to.push_back(bits);
    if (bits >= 8) to.insert(to.end(), folded.begin(), folded.end());
    for (int bit = bits - 1; bit >= (bits >= 8 ? 8 : 0); --bit) {
      std::array<std::uint8_t, 8> plane{};
      for (int x = 0; x < row_words; ++x) plane[x % 8] |= (folded[x] >> bit & 1) << x / 8;
      to.insert(to.end(), plane.begin(), plane.end());
    }
  }
}

bool unpack_word_rows(io::ByteSpan packed, int rows, std::uint16_t* words) {
  return HWY_DYNAMIC_DISPATCH(unpack_rows)(packed.data(), packed.size(), rows, words);
}

}  // namespace lumi_pack::image
#endif
