#include <algorithm>
#include <cmath>

#include "transform/operations/geometry.hpp"
#include "transform/steps/list.hpp"

namespace lumi_pack::transform {
namespace {

struct RandomResizedCropStep final : Defined<RandomResizedCrop> {
  using Defined::Defined;

  [[nodiscard]] Traits traits() const override {
    return {"RandomResizedCrop", true, Effect::moves, Takes::planes};
  }

  void check(Checker& checker) const override {
    checker.sizes(step.height, step.width);
    checker.require(step.scale[0] >= 0 && step.scale[0] <= step.scale[1] && std::isfinite(step.scale[1]),
                    "scale must be (min, max) and not negative");
    checker.require(step.ratio[0] > 0 && step.ratio[0] <= step.ratio[1] && std::isfinite(step.ratio[1]),
                    "ratio must be (min, max) and above 0");
  }

  [[nodiscard]] Shape known_shape(const Shape& input) const override {
    return {step.height, width_of(step), input.channels};
  }

  void draw(Script& script, io::Random& random) const override {
    choose_crop(script, random);
    resize(script, width_of(step), step.height, settled(step.interpolation, random));
  }

  // Ten tries, and then the middle of the picture at the nearest allowed ratio.
  void choose_crop(Script& script, io::Random& random) const {
    int width = script.shape.width;
    int height = script.shape.height;
    const auto on_grain = [grain = script.grain_now()](int side) {
      return std::max(side - side % grain, grain);
    };
    for (int attempt = 0; attempt < 10; ++attempt) {
      const double area = 1.0 * width * height * random.uniform(step.scale[0], step.scale[1]);
      const double ratio = std::exp(random.uniform(std::log(step.ratio[0]), std::log(step.ratio[1])));
      const int w = round_even(std::sqrt(area * ratio));
      const int h = round_even(std::sqrt(area / ratio));
      if (w > 0 && w <= width && h > 0 && h <= height)
        return crop_anywhere(script, on_grain(w), on_grain(h), random);
    }
    if (1.0 * width / height < step.ratio[0]) {
      height = std::max(round_even(width / step.ratio[0]), 1);
    } else if (1.0 * width / height > step.ratio[1]) {
      width = std::max(round_even(height * step.ratio[1]), 1);
    }
    crop(script, {(script.shape.width - width) / 2, (script.shape.height - height) / 2, on_grain(width),
                  on_grain(height)});
  }
};

}  // namespace

DefinitionPtr define(const RandomResizedCrop& step) { return std::make_shared<RandomResizedCropStep>(step); }

}  // namespace lumi_pack::transform
