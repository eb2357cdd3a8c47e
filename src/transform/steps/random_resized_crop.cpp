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
    crop_by_area(script, step.scale, step.ratio, random);
    resize(script, width_of(step), step.height, settled(step.interpolation, random));
  }
};

}  // namespace

DefinitionPtr define(const RandomResizedCrop& step) { return std::make_shared<RandomResizedCropStep>(step); }

}  // namespace lumi_pack::transform
