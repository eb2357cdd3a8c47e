// Resizes that keep the picture's proportions and draw its size. Sides are rounded down, as in torchvision.

#include <algorithm>

#include "transform/operations/geometry.hpp"
#include "transform/steps/list.hpp"

namespace lumi_pack::transform {
namespace {

void scale_by(Script& script, double ratio, Interpolation interpolation, io::Random& random) {
  const auto scaled = [&](int side) { return static_cast<int>(std::clamp(side * ratio, 1.0, 1e9)); };
  resize(script, scaled(script.shape.width), scaled(script.shape.height), settled(interpolation, random));
}

struct RandomShortestSizeStep final : DefinedAnySize<RandomShortestSize> {
  using DefinedAnySize::DefinedAnySize;

  [[nodiscard]] Traits traits() const override {
    return {"RandomShortestSize", true, Effect::moves, Takes::planes};
  }

  void check(Checker& checker) const override {
    checker.require(!step.min_size.empty(), "min_size needs a size");
    for (const int size : step.min_size) checker.between("min_size", size, 1, Checker::max_side);
    checker.between("max_size", step.max_size, 0, Checker::max_number);
  }

  void draw(Script& script, io::Random& random) const override {
    const auto [shorter, longer] = std::minmax({script.shape.width, script.shape.height});
    double ratio = 1.0 * step.min_size[random.below(step.min_size.size())] / shorter;
    if (step.max_size > 0) ratio = std::min(ratio, 1.0 * step.max_size / longer);
    scale_by(script, ratio, step.interpolation, random);
  }
};

struct RandomResizeStep final : DefinedAnySize<RandomResize> {
  using DefinedAnySize::DefinedAnySize;

  [[nodiscard]] Traits traits() const override {
    return {"RandomResize", true, Effect::moves, Takes::planes};
  }

  void check(Checker& checker) const override {
    checker.between("min_size", step.min_size, 1, Checker::max_side);
    checker.between("max_size", step.max_size, step.min_size + 1, Checker::max_side);
  }

  void draw(Script& script, io::Random& random) const override {
    const int size = step.min_size + static_cast<int>(random.below(step.max_size - step.min_size));
    define(Resize{size, 0, step.interpolation})->draw(script, random);
  }
};

struct ScaleJitterStep final : DefinedAnySize<ScaleJitter> {
  using DefinedAnySize::DefinedAnySize;

  [[nodiscard]] Traits traits() const override { return {"ScaleJitter", true, Effect::moves, Takes::planes}; }

  void check(Checker& checker) const override {
    for (const int side : step.target_size) checker.between("target_size", side, 1, Checker::max_side);
    checker.range("scale_range", step.scale_range, 0, 1000);
  }

  void draw(Script& script, io::Random& random) const override {
    const auto [width, height] = step.target_size;
    const double fit = std::min(1.0 * width / script.shape.width, 1.0 * height / script.shape.height);
    scale_by(script, fit * draw_from(step.scale_range, random), step.interpolation, random);
  }
};

}  // namespace

DefinitionPtr define(const RandomShortestSize& step) {
  return std::make_shared<RandomShortestSizeStep>(step);
}
DefinitionPtr define(const RandomResize& step) { return std::make_shared<RandomResizeStep>(step); }
DefinitionPtr define(const ScaleJitter& step) { return std::make_shared<ScaleJitterStep>(step); }

}  // namespace lumi_pack::transform
