
#include <algorithm>
#include "transform/operations/padding.hpp"
#include "transform/steps/list.hpp"

namespace lumi_pack::transform {
namespace {

struct PadStep final : Defined<Pad> {
  using Defined::Defined;

  [[nodiscard]] Traits traits() const override { return {"Pad", false, Effect::moves, Takes::planes}; }

  void check(Checker& checker) const override {
    for (const int side : step.padding) checker.between("padding", side, 0, Checker::max_side);
    checker.fill(step.fill);
  }

  [[nodiscard]] Shape known_shape(const Shape& input) const override {
    const auto [left, top, right, bottom] = step.padding;
    return input.width == 0 ? input
                            : Shape{input.height + top + bottom, input.width + left + right, input.channels};
  }

  void draw(Script& script, io::Random& /*random*/) const override {
    const auto [left, top, right, bottom] = step.padding;
    pad(script, {left, top, step.padding_mode, step.fill}, left + right, top + bottom);
  }
};

struct RandomZoomOutStep final : DefinedAnySize<RandomZoomOut> {
  using DefinedAnySize::DefinedAnySize;

  [[nodiscard]] Traits traits() const override {
    return {"RandomZoomOut", true, Effect::moves, Takes::planes};
  }

  void check(Checker& checker) const override {
    checker.fill(step.fill);
    checker.range("side_range", step.side_range, 1, 1000);
    checker.between("p", step.p, 0, 1);
  }

  void draw(Script& script, io::Random& random) const override {
    if (random.uniform() >= step.p) return;
    const double ratio = draw_from(step.side_range, random);
    const auto more = [&](int side) {
      const int pixels = static_cast<int>(std::min(side * ratio, 1e9)) - side;
      return pixels - pixels % script.grain_now();
    };
    const int more_x = more(script.shape.width);
    const int more_y = more(script.shape.height);
    const int left = static_cast<int>(more_x * random.uniform());
    const int top = static_cast<int>(more_y * random.uniform());
    pad(script, {left, top, PaddingMode::constant, step.fill}, more_x, more_y);
  }
};

}  // namespace

DefinitionPtr define(const RandomZoomOut& step) { return std::make_shared<RandomZoomOutStep>(step); }
DefinitionPtr define(const Pad& step) { return std::make_shared<PadStep>(step); }

}  // namespace lumi_pack::transform
