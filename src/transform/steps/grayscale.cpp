#include "transform/operations/colour.hpp"
#include "transform/steps/list.hpp"

namespace lumi_pack::transform {
namespace {

struct GrayscaleStep final : Defined<Grayscale> {
  using Defined::Defined;

  [[nodiscard]] Traits traits() const override {
    return {"Grayscale", false, Effect::colours, Takes::pixels};
  }
  void check(Checker& checker) const override {
    checker.require(step.num_output_channels == 1 || step.num_output_channels == 3,
                    "num_output_channels must be 1 or 3");
  }
  [[nodiscard]] Shape known_shape(const Shape& input) const override {
    return {input.height, input.width, step.num_output_channels};
  }
  void draw(Script& script, io::Random& /*random*/) const override {
    rgb_to_grayscale(script, step.num_output_channels);
  }
};

struct RGBStep final : Defined<RGB> {
  using Defined::Defined;

  [[nodiscard]] Traits traits() const override { return {"RGB", false, Effect::colours, Takes::pixels}; }
  void check(Checker& /*checker*/) const override {}
  [[nodiscard]] Shape known_shape(const Shape& input) const override {
    return {input.height, input.width, 3};
  }
  void draw(Script& script, io::Random& /*random*/) const override {
    if (script.shape.channels == 1) rgb_to_grayscale(script, 3);
  }
};

}  // namespace

DefinitionPtr define(const RGB& step) { return std::make_shared<RGBStep>(step); }
DefinitionPtr define(const Grayscale& step) { return std::make_shared<GrayscaleStep>(step); }

}  // namespace lumi_pack::transform
