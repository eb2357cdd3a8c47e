// PNG stores each byte as its difference from a guess that is made from the bytes to its left, above it and
// above to the left. The one to the left must be known first, so a vector can take only one pixel at a time,
// with a lane for each of its bytes. What counts is then how few instructions lie between one pixel and the
// next. Lanes past the pixel hold rubbish, which the next pixel's store overwrites.

#include "image/kernels/unfilter.hpp"

#include <cstring>

#include "image/kernels/simd_targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "image/kernels/unfilter.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "image/kernels/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lumi_pack::image::HWY_NAMESPACE {

constexpr hn::Full64<std::uint8_t> pixel;
constexpr hn::Full128<std::int16_t> wide_pixel;

// Paeth's guess is whichever of the three neighbours is nearest to left + above - corner. Comparing
// 3 corner - left - above with the lower and the higher of left and above makes the same choice, ties too.
void undo_paeth(int step, const std::uint8_t* in, const std::uint8_t* over, std::uint8_t* out,
                std::ptrdiff_t count) {
  const hn::Full128<std::uint8_t> bytes;
  auto left = hn::Zero(wide_pixel);
  auto corner = left;
  for (std::ptrdiff_t x = 0; x < count; x += step) {
    const auto above = hn::PromoteTo(wide_pixel, hn::LoadU(pixel, over + x));
    const auto difference = hn::PromoteTo(wide_pixel, hn::LoadU(pixel, in + x));
    const auto mark = hn::Sub(hn::Sub(hn::Add(corner, corner), hn::Sub(above, corner)), left);
    const auto lower = hn::Min(left, above);
    const auto higher = hn::Max(left, above);
    const auto guess =
        hn::IfThenElse(hn::Gt(mark, lower), hn::IfThenElse(hn::Gt(higher, mark), corner, lower), higher);
    left = hn::BitCast(wide_pixel, hn::Add(hn::BitCast(bytes, guess), hn::BitCast(bytes, difference)));
    hn::StoreU(hn::DemoteTo(pixel, left), pixel, out + x);
    corner = above;
  }
}

void undo_filter(int filter, int step, const std::uint8_t* in, const std::uint8_t* above, std::uint8_t* out,
                 std::ptrdiff_t count) {
  if (filter == 0) {
    std::memmove(out, in, count);
  } else if (filter == 1) {
    auto left = hn::Zero(pixel);
    for (std::ptrdiff_t x = 0; x < count; x += step) {
      left = hn::Add(left, hn::LoadU(pixel, in + x));
      hn::StoreU(left, pixel, out + x);
    }
  } else if (filter == 2) {
    for (std::ptrdiff_t x = 0; x < count; x += vector_bytes)
      hn::StoreU(hn::Add(hn::LoadU(u8, in + x), hn::LoadU(u8, above + x)), u8, out + x);
  } else if (filter == 3) {
    // The processor's mean rounds up and PNG's down, so this works on the complements.
    auto left = hn::Set(pixel, 255);
    for (std::ptrdiff_t x = 0; x < count; x += step) {
      left = hn::Sub(hn::AverageRound(left, hn::Not(hn::LoadU(pixel, above + x))), hn::LoadU(pixel, in + x));
      hn::StoreU(hn::Not(left), pixel, out + x);
    }
  } else {
    undo_paeth(step, in, above, out, count);
  }
}

}  // namespace lumi_pack::image::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lumi_pack::image {

HWY_EXPORT(undo_filter);

void unfilter_row(int filter, int pixel_bytes, const std::uint8_t* in, const std::uint8_t* above,
                  std::uint8_t* out, std::ptrdiff_t count) {
  HWY_DYNAMIC_DISPATCH(undo_filter)(filter, pixel_bytes, in, above, out, count);
}

}  // namespace lumi_pack::image
#endif
