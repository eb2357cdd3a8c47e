#include "image/kernels/unpredict.hpp"

#include "image/kernels/simd_targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "image/kernels/unpredict.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "image/kernels/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lumi_pack::image::HWY_NAMESPACE {

void add_up(Planes differences, int prediction, Planes to) {
  const hn::Full128<std::uint8_t> bytes;
  for (int plane = 0; plane < to.channels; ++plane) {
    const bool green = (prediction & from_green) != 0 && (plane == 0 || plane == 2);
    for (int y = 0; y < to.height; ++y) {
      const std::uint8_t* in = differences.row(plane, y);
      std::uint8_t* out = to.row(plane, y);
      auto left = hn::Zero(bytes);
      for (int x = 0; x < to.width; x += 16) {
        auto sum = hn::LoadU(bytes, in + x);
        if (green) sum = hn::Add(sum, hn::LoadU(bytes, differences.row(1, y) + x));
        if ((prediction & from_left) != 0) {
          // Four doublings of the reach give each byte the sum of all before it.
          sum = hn::Add(sum, hn::ShiftLeftBytes<1>(bytes, sum));
          sum = hn::Add(sum, hn::ShiftLeftBytes<2>(bytes, sum));
          sum = hn::Add(sum, hn::ShiftLeftBytes<4>(bytes, sum));
          sum = hn::Add(hn::Add(sum, hn::ShiftLeftBytes<8>(bytes, sum)), left);
          left = hn::TableLookupBytes(sum, hn::Set(bytes, 15));
        }
        if ((prediction & from_above) != 0 && y > 0)
          sum = hn::Add(sum, hn::LoadU(bytes, out - to.row_step + x));
        hn::StoreU(sum, bytes, out + x);
      }
    }
  }
}

}  // namespace lumi_pack::image::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lumi_pack::image {

HWY_EXPORT(add_up);

void unpredict(const Planes& differences, int prediction, const Planes& to) {
  HWY_DYNAMIC_DISPATCH(add_up)(differences, prediction, to);
}

}  // namespace lumi_pack::image
#endif
