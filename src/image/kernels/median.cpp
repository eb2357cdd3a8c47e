// The median is the highest level that has at most half of the square's pixels below it. Eight rounds of
// counting find it by bisection, for a vector of pixels at a time and without sorting anything.

#include "image/kernels/median.hpp"

#include <algorithm>

#include "image/kernels/border.hpp"
#include "image/kernels/simd_targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "image/kernels/median.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "image/kernels/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lumi_pack::image::HWY_NAMESPACE {

// Processors compare signed bytes, so levels are taken less 128.
constexpr hn::RebindToSigned<decltype(u8)> i8;
using I8 = hn::Vec<decltype(i8)>;

HWY_INLINE I8 middle_of(const I8* values, int count) {
  I8 middle = hn::Set(i8, -128);
  for (int step = 128; step > 0; step /= 2) {
    const I8 trial = hn::Add(middle, hn::BitCast(i8, hn::Set(u8, step)));
    // A mask is -1. An odd square has one pixel more than a multiple of 4.
    const auto is_below = [&](int i) HWY_ATTR { return hn::VecFromMask(i8, hn::Lt(values[i], trial)); };
    I8 spare = hn::Add(hn::Set(i8, count / 2), is_below(0));
    for (int i = 1; i < count; i += 4) {
      spare = hn::Add(
          spare, hn::Add(hn::Add(is_below(i), is_below(i + 1)), hn::Add(is_below(i + 2), is_below(i + 3))));
    }
    middle = hn::IfThenElse(hn::Lt(spare, hn::Zero(i8)), middle, trial);
  }
  return middle;
}

/// `wide` is one channel with its border.
void median_plane(Planes wide, int size, Planes to, int channel) {
  const U8 sign = hn::Set(u8, 128);
  I8 square[max_counted_median * max_counted_median];
  for (int y = 0; y < to.height; ++y) {
    for (int x = 0; x < to.width; x += vector_bytes) {
      for (int down = 0; down < size; ++down) {
        const std::uint8_t* row = wide.row(0, y + down) + x;
        for (int across = 0; across < size; ++across)
          square[down * size + across] = hn::BitCast(i8, hn::Xor(hn::LoadU(u8, row + across), sign));
      }
      hn::Store(hn::Xor(hn::BitCast(u8, middle_of(square, size * size)), sign), u8, to.row(channel, y) + x);
    }
  }
}

}  // namespace lumi_pack::image::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lumi_pack::image {

HWY_EXPORT(median_plane);

Planes counted_median(const Planes& from, int size, Scratch& scratch) {
  const int reach = size / 2;
  const Planes to = scratch.planes(from.width, from.height, from.channels);
  const Planes wide = scratch.planes(from.width + 2 * reach, from.height + 2 * reach, 1);
  for (int channel = 0; channel < from.channels; ++channel) {
    copy_with_border(from, channel, PaddingMode::edge, wide);
    HWY_DYNAMIC_DISPATCH(median_plane)(wide, size, to, channel);
  }
  return to;
}

}  // namespace lumi_pack::image
#endif
