// Resizes a picture one channel at a time, first across and then down, rounding to 8 bits after each pass as
// Pillow does. Every output pixel is a weighted sum of a few neighbouring input pixels, its taps, which
// taps.cpp works out. Each direction is either a blend, which is quicker, or a sum; both give the same bytes.
// A mirror costs nothing, since it only reverses the list of output pixels.

#include "image/kernels/resample.hpp"

#include <array>

#include "image/kernels/simd_targets.hpp"
#include "image/kernels/taps.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "image/kernels/resample.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "image/kernels/resample_blends-inl.hpp"
#include "image/kernels/resample_sums-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lumi_pack::image::HWY_NAMESPACE {

void resample_planes(const Resample& resample, Planes from, const Rect& part, bool mirror, Planes to,
                     Scratch& scratch) {
  const auto is_blend = [](const Taps& taps) { return taps.never_negative && taps.most <= most_blended; };
  const auto taps_across = [&](bool even) {
    return make_taps(resample.x, resample.interpolation, {part.x, part.width, mirror, even}, scratch);
  };
  const Taps down = make_taps(resample.y, resample.interpolation, {part.y, part.height}, scratch);
  const bool may_blend = down.never_negative && resample.x.length <= 2.0 * resample.x.output;
  Taps across = taps_across(!may_blend);
  const bool blends = may_blend && is_blend(across) && eights_are_near(across);
  if (may_blend && !blends) across = taps_across(true);

  const Eights* eights = blends ? make_eights(across, scratch) : nullptr;
  const auto split_down =
      is_blend(down) && down.most > 2 ? split_all(down, scratch) : Split<const std::int32_t*>{};
  I16* columns = blends ? nullptr : scratch.take<I16>(std::size_t{16} + from.width + across.most);
  // Taps without weight may lie past the last row.
  const Planes between = scratch.planes(to.width, from.height + band_rows, 1);
  for (int channel = 0; channel < to.channels; ++channel) {
    if (blends) {
      (across.most <= 2 ? blend_across<1> : blend_across<2>)(from, eights, between);
    } else {
      constexpr std::array by_pairs{sum_across<0>, sum_across<1>, sum_across<2>, sum_across<3>,
                                    sum_across<4>, sum_across<5>, sum_across<6>};
      by_pairs[across.pairs() < by_pairs.size() ? across.pairs() : 0](from, across, columns, between);
    }
    is_blend(down) ? blend_down(between, down, split_down, to) : sum_down(between, down, to);
    from.data += from.plane_step;
    to.data += to.plane_step;
  }
}

}  // namespace lumi_pack::image::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lumi_pack::image {

HWY_EXPORT(resample_planes);

void Resample::run(const Planes& from, const Rect& part, bool mirror, const Planes& to,
                   Scratch& scratch) const {
  HWY_DYNAMIC_DISPATCH(resample_planes)(*this, from, part, mirror, to, scratch);
}

}  // namespace lumi_pack::image
#endif
