// Affine, ShiftScaleRotate and Rotate.

#include <cmath>
#include <numbers>

#include "transform/operations/warp.hpp"
#include "transform/steps/albumentations/kinds.hpp"

namespace lumi_pack::transform::albumentations {
namespace {

double radians(double degrees) { return degrees * std::numbers::pi / 180; }

/// If `balanced`, shrinking and enlarging are equally likely.
double draw_scale(const Range& range, bool balanced, io::Random& random) {
  if (!balanced) return draw_from(range, random);
  const bool shrinks = range[0] < 1 && (range[1] <= 1 || random.below(2) == 0);
  return random.uniform(1, shrinks ? range[0] : range[1]);
}

struct Affine {
  explicit Affine(const Settings& settings)
      : sampling(settings.sampling()),
        degrees(settings.range("rotate")),
        scale{settings.range("scale_x", 1 / Settings::most), settings.range("scale_y", 1 / Settings::most)},
        shear{settings.range("shear_x"), settings.range("shear_y")},
        shift{settings.range("shift_x"), settings.range("shift_y")},
        shifts_in_pixels(settings.flag("shifts_in_pixels")),
        truncates_shifts(settings.flag("truncates_shifts")),
        keeps_ratio(settings.flag("keep_ratio")),
        balanced(settings.flag("balanced_scale")) {}

  [[nodiscard]] double draw_shift(const Range& range, int side, io::Random& random) const {
    if (shifts_in_pixels) return draw_whole(range, random);
    const double pixels = draw_from(range, random) * side;
    return truncates_shifts ? std::trunc(pixels) : pixels;
  }

  // About the middle it scales, turns and shears, and then it shifts.
  void operator()(Script& script, io::Random& random) const {
    const double shift_x = draw_shift(shift[0], script.shape.width, random);
    const double shift_y = draw_shift(shift[1], script.shape.height, random);
    const double shear_x = -std::tan(radians(draw_from(shear[0], random)));
    const double shear_y = -std::tan(radians(draw_from(shear[1], random)));
    const double scale_x = draw_scale(scale[0], balanced, random);
    const double scale_y = keeps_ratio ? scale_x : draw_scale(scale[1], balanced, random);
    const double angle = radians(draw_from(degrees, random));
    const double cosine = std::cos(angle);
    const double sine = std::sin(angle);
    const Homography turn{
        {scale_x * cosine, scale_y * sine, 0, -scale_x * sine, scale_y * cosine, 0, 0, 0, 1}};
    const double x = (script.shape.width - 1) / 2.0;
    const double y = (script.shape.height - 1) / 2.0;
    opencv_warp(
        script,
        shifted(x + shift_x, y + shift_y).after(sheared(shear_x, shear_y)).after(turn).after(shifted(-x, -y)),
        sampling);
  }

  OpencvSampling sampling;
  Range degrees;
  std::array<Range, 2> scale;  ///< These three are for x and for y.
  std::array<Range, 2> shear;
  std::array<Range, 2> shift;
  bool shifts_in_pixels;  ///< Otherwise in parts of the side.
  bool truncates_shifts;
  bool keeps_ratio;
  bool balanced;
};

}  // namespace

DefinitionPtr affine(const Settings& settings) {
  return step_of({"Affine", true, Effect::moves, Takes::planes}, Affine(settings));
}

}  // namespace lumi_pack::transform::albumentations
