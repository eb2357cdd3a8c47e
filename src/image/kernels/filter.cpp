#include "image/kernels/filter.hpp"

#include "image/kernels/remap.hpp"

namespace lumi_pack::image {
namespace {

Mix resizing_mix(const Axis& axis, Interpolation interpolation, int first, int count) {
  Mix mix;
  const Filter filter(axis, interpolation);
  Nearest nearest(axis, first);
  const bool blends = interpolation != Interpolation::nearest;
  const int origin = blends ? filter.reach(first).first : nearest.pixel();
  for (int i = 0; i < count; ++i, nearest.skip(1)) mix.nearest.push_back(nearest.pixel() - origin);
  if (!blends) return mix;
  int taps = 0;
  for (int i = first; i < first + count; ++i)
    taps = std::max(taps, filter.reach(i).second - filter.reach(i).first);
  mix.add_taps(taps);
  for (int i = 0; i < count; ++i) {
    const auto [begin, end] = filter.reach(first + i);
    double total = 0;
    for (int input = begin; input < end; ++input) total += filter.weight(first + i, input);
    for (int input = begin; input < end; ++input)
      mix.set(i, input - begin, input - origin, filter.weight(first + i, input) / total);
    mix.nearest[i] = std::clamp(mix.nearest[i], begin - origin, end - 1 - origin);
  }
  return mix;
}

}  // namespace

Remap resizing(const Resample& resample, const Rect& part) {
  return {part.width, part.height, resizing_mix(resample.x, resample.interpolation, part.x, part.width),
          resizing_mix(resample.y, resample.interpolation, part.y, part.height)};
}

Rect Resample::needs(const Rect& part) const {
  if (interpolation == Interpolation::nearest) {
    const int left = Nearest(x, part.x).pixel();
    const int top = Nearest(y, part.y).pixel();
    return {left, top, Nearest(x, part.right() - 1).pixel() - left + 1,
            Nearest(y, part.bottom() - 1).pixel() - top + 1};
  }
  const Filter across(x, interpolation);
  const Filter down(y, interpolation);
  const int left = across.reach(part.x).first;
  const int top = down.reach(part.y).first;
  return {left, top, across.reach(part.right() - 1).second - left,
          down.reach(part.bottom() - 1).second - top};
}

}  // namespace lumi_pack::image
