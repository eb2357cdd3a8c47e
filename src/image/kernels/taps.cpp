// Works out which input pixels make up each output pixel in one direction, and with what weights. As in
// Pillow, a filter is centred on the place in the input where the output pixel lies: a triangle for bilinear,
// a cubic curve for bicubic, or three lobes of a sinc for Lanczos. When the picture shrinks, the filter is
// widened by the same factor, so that every input pixel counts and fine patterns do not alias. It is cut off
// at the edges of the input. The weights become whole numbers that add up to exactly 1 << weight_bits, so
// that a flat colour stays the same. The filter's reach also tells which part of the input a crop of the
// output needs, and so how little has to be decoded.

#include "image/kernels/taps.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>
#include "image/kernels/remap.hpp"

namespace lumi_pack::image {
namespace {

constexpr int lanczos_lobes = 3;

int radius_of(Interpolation interpolation) {
  if (interpolation == Interpolation::lanczos) return lanczos_lobes;
  return interpolation == Interpolation::bicubic ? 2 : 1;
}

double sinc(double x) { return x == 0 ? 1 : std::sin(x * std::numbers::pi) / (x * std::numbers::pi); }

class Filter {
 public:
  Filter(const Axis& axis, Interpolation interpolation)
      : axis_(axis),
        interpolation_(interpolation),
        scale_(axis.length / axis.output),
        squeeze_(1 / widening()),
        radius_(radius_of(interpolation) * widening()) {}

  [[nodiscard]] int max_taps() const { return 2 * static_cast<int>(std::ceil(radius_)) + 1; }

  /// The first input pixel of an output pixel, and one past its last.
  [[nodiscard]] std::pair<int, int> reach(int output) const {
    const double middle = centre(output) + 0.5;  // Truncating then rounds, as in Pillow.
    return {std::max(static_cast<int>(middle - radius_), 0),
            std::min(static_cast<int>(middle + radius_), axis_.input)};
  }

  [[nodiscard]] double weight(int output, int input) const {
    const double x = std::abs((input + 0.5 - centre(output)) * squeeze_);
    if (interpolation_ == Interpolation::lanczos)
      return x < lanczos_lobes ? sinc(x) * sinc(x / lanczos_lobes) : 0;
    if (interpolation_ != Interpolation::bicubic) return std::max(1 - x, 0.0);
    if (x < 1) return (1.5 * x - 2.5) * x * x + 1;
    return x < 2 ? ((2.5 - 0.5 * x) * x - 4) * x + 2 : 0;
  }

 private:
  [[nodiscard]] double widening() const { return axis_.as_opencv ? 1 : std::max(scale_, 1.0); }
  [[nodiscard]] double centre(int output) const { return axis_.start + (output + 0.5) * scale_; }

  Axis axis_;
  Interpolation interpolation_;
  double scale_;
  double squeeze_;
  double radius_;
};

/// Goes through the input pixels that are nearest to the output pixels. Pillow adds up the step, and OpenCV
/// multiplies it. Where a place is on the edge of a pixel, only the same rounding picks the same one.
class Nearest {
 public:
  Nearest(const Axis& axis, int first)
      : last_(axis.input - 1),
        multiplies_(axis.as_opencv),
        step_(multiplies_ ? 1 / (axis.output / axis.length) : axis.length / axis.output),
        place_(step_ / 2) {
    skip(first);
  }

  [[nodiscard]] int pixel() const {
    return std::min(static_cast<int>(multiplies_ ? output_ * step_ : place_), last_);
  }
  void skip(int count) {
    output_ += count;
    while (count-- > 0) place_ += step_;
  }

 private:
  int last_;
  bool multiplies_;
  double step_;
  double place_;
  int output_ = 0;
};

Taps* nearest_taps(const Axis& axis, int first, int count, Scratch& scratch) {
  alignas(16) static constexpr std::int16_t whole[8] = {1 << weight_bits};
  auto* taps = scratch.take<Taps>(count);
  Nearest nearest(axis, first);
  const int origin = nearest.pixel();
  for (int i = 0; i < count; ++i, nearest.skip(1)) taps[i] = {nearest.pixel() - origin, 1, whole};
  return taps;
}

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

Taps* make_taps(const Axis& axis, Interpolation interpolation, int first, int count, Scratch& scratch) {
  if (interpolation == Interpolation::nearest) return nearest_taps(axis, first, count, scratch);
  const Filter filter(axis, interpolation);
  const std::size_t room = divide_up(filter.max_taps(), 8) * 8;
  auto* taps = scratch.take<Taps>(count);
  auto* weights = scratch.take<std::int16_t>(count * room);
  auto* sums = scratch.take<double>(room);
  std::fill_n(weights, count * room, 0);
  const int origin = filter.reach(first).first;
  for (int i = 0; i < count; ++i, weights += room) {
    const auto [begin, end] = filter.reach(first + i);
    double total = 0;
    for (int input = begin; input < end; ++input)
      sums[input - begin] = total += filter.weight(first + i, input);
    // Rounding the running sum keeps the errors of many small weights from adding up.
    constexpr int one = 1 << weight_bits;
    const double unit = one / total;
    int given = 0;
    for (int tap = 0; tap < end - begin; ++tap) {
      const int due = static_cast<int>(sums[tap] * unit + (one + 0.5)) - one;
      weights[tap] = static_cast<std::int16_t>(due - std::exchange(given, due));
    }
    taps[i] = {begin - origin, end - begin, weights};
  }
  return taps;
}

}  // namespace lumi_pack::image
