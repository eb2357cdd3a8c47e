#include <algorithm>

#include "transform/operations/geometry.hpp"
#include "transform/operations/padding.hpp"
#include "transform/steps/list.hpp"

namespace lumi_pack::transform {
namespace {

struct LetterboxStep final : Defined<Letterbox> {
  using Defined::Defined;

  [[nodiscard]] Traits traits() const override {
    return {"Letterbox", step.interpolation == Interpolation::random, Effect::moves, Takes::planes};
  }

  void check(Checker& checker) const override {
    checker.sizes(step.height, step.width);
    checker.fill(step.fill);
  }

  [[nodiscard]] Shape known_shape(const Shape& input) const override {
    return {step.height, width_of(step), input.channels};
  }

  void draw(Script& script, io::Random& random) const override {
    const Shape input = script.shape;
    double ratio = std::min(1.0 * step.height / input.height, 1.0 * width_of(step) / input.width);
    if (!step.scale_up) ratio = std::min(ratio, 1.0);
    const int grain =
        step.height % script.grain == 0 && width_of(step) % script.grain == 0 ? script.grain : 1;
    const auto scaled = [&](int side) { return std::max(round_even(side * ratio / grain), 1) * grain; };
    resize(script, scaled(input.width), scaled(input.height), settled(step.interpolation, random));
    const int more_x = width_of(step) - script.shape.width;
    const int more_y = step.height - script.shape.height;
    pad(script, {more_x / 2, more_y / 2, PaddingMode::constant, step.fill}, more_x, more_y);
  }
};

}  // namespace

DefinitionPtr define(const Letterbox& step) { return std::make_shared<LetterboxStep>(step); }

}  // namespace lumi_pack::transform
