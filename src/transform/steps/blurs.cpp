
#include "image/kernels/blur.hpp"
#include "transform/operations/colour.hpp"
#include "transform/steps/list.hpp"

namespace lumi_pack::transform {
namespace {

struct GaussianBlurStep final : DefinedInPlace<GaussianBlur> {
  using DefinedInPlace::DefinedInPlace;

  [[nodiscard]] Traits traits() const override {
    return {"GaussianBlur", true, Effect::colours, Takes::planes};
  }

  void check(Checker& checker) const override {
    for (const int size : step.kernel_size) {
      checker.between("kernel_size", size, 1, image::max_gaussian_size);
      checker.require(size % 2 == 1, "kernel_size must be odd");
    }
    checker.range("sigma", step.sigma, 0);
    checker.require(step.sigma[0] > 0, "sigma must be above 0");
  }

  void draw(Script& script, io::Random& random) const override {
    gaussian_blur(script, step.kernel_size[0], step.kernel_size[1], draw_from(step.sigma, random));
  }
};

struct PillowBlurStep final : DefinedInPlace<PillowBlur> {
  using DefinedInPlace::DefinedInPlace;

  [[nodiscard]] Traits traits() const override {
    return {"PillowBlur", true, Effect::colours, Takes::pixels};
  }
  void check(Checker& checker) const override {
    checker.range("radius", step.radius, 0, image::BoxBlurs::max_sigma);
  }
  void draw(Script& script, io::Random& random) const override {
    pillow_blur(script, draw_from(step.radius, random));
  }
};

}  // namespace

DefinitionPtr define(const GaussianBlur& step) { return std::make_shared<GaussianBlurStep>(step); }
DefinitionPtr define(const PillowBlur& step) { return std::make_shared<PillowBlurStep>(step); }

}  // namespace lumi_pack::transform
