#include "image/kernels/colour.hpp"

#include "image/kernels/simd_targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "image/kernels/colour.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "image/kernels/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lumi_pack::image::HWY_NAMESPACE {

// A shuffle looks up 16 entries, so a table is 16 shuffles, among which the high bits choose.
template <int Count>
HWY_INLINE U8 look_up_part(const std::uint8_t* table, U8 levels, U8 low_bits) {
  if constexpr (Count == 16) {
    return hn::TableLookupBytes(hn::LoadDup128(u8, table), low_bits);
  } else {
    return hn::IfThenElse(hn::TestBit(levels, hn::Set(u8, Count / 2)),
                          look_up_part<Count / 2>(table + Count / 2, levels, low_bits),
                          look_up_part<Count / 2>(table, levels, low_bits));
  }
}

void look_up_rows(Planes from, const Tables& tables, Planes to) {
  for (int channel = 0; channel < from.channels; ++channel) {
    for (int y = 0; y < from.height; ++y) {
      const std::uint8_t* in = from.row(channel, y);
      std::uint8_t* out = to.row(channel, y);
      for (int x = 0; x < from.width; x += vector_bytes) {
        const U8 levels = hn::LoadU(u8, in + x);
        hn::Store(look_up_part<256>(tables[channel].data(), levels, hn::And(levels, hn::Set(u8, 15))), u8,
                  out + x);
      }
    }
  }
}

std::uint64_t sum_rows(Planes from) {
  const hn::Repartition<std::uint64_t, decltype(u8)> u64;
  auto sums = hn::Zero(u64);
  for (int y = 0; y < from.height; ++y) {
    for (int x = 0; x < from.width; x += vector_bytes) {
      const auto inside = hn::FirstN(u8, from.width - x < vector_bytes ? from.width - x : vector_bytes);
      sums = hn::Add(sums, hn::SumsOf8(hn::IfThenElseZero(inside, hn::LoadU(u8, from.row(0, y) + x))));
    }
  }
  return hn::GetLane(hn::SumOfLanes(u64, sums));
}

}  // namespace lumi_pack::image::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lumi_pack::image {

HWY_EXPORT(look_up_rows);
HWY_EXPORT(sum_rows);

Planes look_up(const Planes& from, const Tables& tables, Scratch& scratch) {
  const Planes to = scratch.planes(from.width, from.height, from.channels);
  HWY_DYNAMIC_DISPATCH(look_up_rows)(from, tables, to);
  return to;
}

Histogram histogram(const Planes& from, int channel) {
  // Neighbours are often equal, and counting them in one place would make each wait for the last.
  std::array<Histogram, 4> parts{};
  const int width = from.width;
  for (int y = 0; y < from.height; ++y) {
    const std::uint8_t* in = from.row(channel, y);
    int x = 0;
    for (; x + 4 <= width; x += 4) {
#pragma GCC unroll 4
      for (int i = 0; i < 4; ++i) ++parts[i][in[x + i]];
    }
    for (; x < width; ++x) ++parts[0][in[x]];
  }
  for (int level = 0; level < 256; ++level)
    parts[0][level] += parts[1][level] + parts[2][level] + parts[3][level];
  return parts[0];
}

double mean_level(const Planes& from) {
  return static_cast<double>(HWY_DYNAMIC_DISPATCH(sum_rows)(from)) / (1.0 * from.width * from.height);
}

}  // namespace lumi_pack::image
#endif
