#include <algorithm>

#include "transform/operations/geometry.hpp"
#include "transform/operations/padding.hpp"
#include "transform/steps/list.hpp"

namespace lumi_pack::transform {
namespace {

struct CenterCropStep final : Defined<CenterCrop> {
  using Defined::Defined;

  [[nodiscard]] Traits traits() const override {
    return {"CenterCrop", false, Effect::moves, Takes::anything};
  }
  void check(Checker& checker) const override { checker.sizes(step.height, step.width); }
  [[nodiscard]] Shape known_shape(const Shape& input) const override {
    return {step.height, width_of(step), input.channels};
  }

  void draw(Script& script, io::Random& /*random*/) const override {
    const int width = width_of(step);
    const int more_x = std::max(width - script.shape.width, 0);
    const int more_y = std::max(step.height - script.shape.height, 0);
    if (script.converted && more_x + more_y > 0)
      too_small(script, "CenterCrop", width, step.height, "crop before converting values");
    pad(script, {more_x / 2, more_y / 2}, more_x, more_y);
    crop(script, {round_even((script.shape.width - width) / 2.0),
                  round_even((script.shape.height - step.height) / 2.0), width, step.height});
  }
};

struct RandomCropStep final : Defined<RandomCrop> {
  using Defined::Defined;

  [[nodiscard]] Traits traits() const override {
    if (step.pad_if_needed || step.padding != std::array<int, 4>{})
      return {"RandomCrop with padding", true, Effect::moves, Takes::planes};
    return {"RandomCrop", true, Effect::moves, Takes::anything};
  }

  void check(Checker& checker) const override {
    checker.sizes(step.height, step.width);
    for (const int side : step.padding) checker.between("padding", side, 0, Checker::max_side);
    checker.fill(step.fill);
  }

  [[nodiscard]] Shape known_shape(const Shape& input) const override {
    return {step.height, width_of(step), input.channels};
  }

  void draw(Script& script, io::Random& random) const override {
    const int width = width_of(step);
    const auto [left, top, right, bottom] = step.padding;
    const int lack_x = std::max(width - (script.shape.width + left + right), 0);
    const int lack_y = std::max(step.height - (script.shape.height + top + bottom), 0);
    if (!step.pad_if_needed && lack_x + lack_y > 0)
      too_small(script, "RandomCrop", width, step.height, "resize first or set pad_if_needed");
    pad(script, {left + lack_x, top + lack_y, step.padding_mode, step.fill}, left + right + 2 * lack_x,
        top + bottom + 2 * lack_y);
    crop_anywhere(script, width, step.height, random);
  }
};

}  // namespace

DefinitionPtr define(const CenterCrop& step) { return std::make_shared<CenterCropStep>(step); }
DefinitionPtr define(const RandomCrop& step) { return std::make_shared<RandomCropStep>(step); }

}  // namespace lumi_pack::transform
