#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "image/kernels/resample.hpp"

// Which input pixels make up each output pixel in one direction, and with what weights. As in Pillow, a
// filter is centred on the place in the input where the output pixel lies: a triangle for bilinear, a cubic
// curve for bicubic, or three lobes of a sinc for Lanczos. When the picture shrinks, the filter is widened by
// the same factor, so that every input pixel counts and fine patterns do not alias. It is cut off at the
// edges of the input. The filter's reach also tells which part of the input a crop of the output needs, and
// so how little has to be decoded.
namespace lumi_pack::image {

constexpr int lanczos_lobes = 3;

inline int radius_of(Interpolation interpolation) {
  if (interpolation == Interpolation::lanczos) return lanczos_lobes;
  return interpolation == Interpolation::bicubic ? 2 : 1;
}

inline double sinc(double x) { return x == 0 ? 1 : std::sin(x * std::numbers::pi) / (x * std::numbers::pi); }

class Filter {
 public:
  Filter(const Axis& axis, Interpolation interpolation)
      : axis_(axis),
        interpolation_(interpolation),
        scale_(axis.length / axis.output),
        squeeze_(1 / widening()),
        radius_(radius_of(interpolation) * widening()) {}

  /// The first input pixel of an output pixel, and one past its last.
  [[nodiscard]] std::pair<int, int> reach(int output) const {
    const double middle = centre(output) + 0.5;  // Truncating then rounds, as in Pillow.
    return {std::max(static_cast<int>(middle - radius_), 0),
            std::min(static_cast<int>(middle + radius_), axis_.input)};
  }

  /// `Kind` is its interpolation, so that a loop over outputs has no branch.
  template <Interpolation Kind>
  [[nodiscard]] double weight_as(int output, int input) const {
    const double x = std::abs((input + 0.5 - centre(output)) * squeeze_);
    if constexpr (Kind == Interpolation::lanczos)
      return x < lanczos_lobes ? sinc(x) * sinc(x / lanczos_lobes) : 0;
    if constexpr (Kind != Interpolation::bicubic) return std::max(1 - x, 0.0);
    const double near = (1.5 * x - 2.5) * x * x + 1;
    const double far = x < 2 ? ((2.5 - 0.5 * x) * x - 4) * x + 2 : 0;
    return x < 1 ? near : far;
  }

  [[nodiscard]] double weight(int output, int input) const {
    using enum Interpolation;
    if (interpolation_ == lanczos) return weight_as<lanczos>(output, input);
    return interpolation_ == bicubic ? weight_as<bicubic>(output, input) : weight_as<bilinear>(output, input);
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

}  // namespace lumi_pack::image
