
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

}  // namespace

DefinitionPtr define(const Pad& step) { return std::make_shared<PadStep>(step); }

}  // namespace lumi_pack::transform
