
#include "transform/operations/colour.hpp"
#include "transform/steps/list.hpp"

namespace lumi_pack::transform {
namespace {

struct ColorJitterStep final : DefinedInPlace<ColorJitter> {
  using DefinedInPlace::DefinedInPlace;

  [[nodiscard]] Traits traits() const override {
    return {"ColorJitter", true, Effect::colours, Takes::pixels};
  }

  void check(Checker& checker) const override {
    checker.range("brightness", step.brightness, 0);
    checker.range("contrast", step.contrast, 0);
    checker.range("saturation", step.saturation, 0);
    checker.range("hue", step.hue, -0.5, 0.5);
  }

  void draw(Script& script, io::Random& random) const override {
    struct Change {
      void (*adjust)(Script&, double);
      std::array<double, 2> range;
      double neutral;
    };
    std::array changes{Change{adjust_brightness, step.brightness, 1},
                       Change{adjust_contrast, step.contrast, 1},
                       Change{adjust_saturation, step.saturation, 1}, Change{adjust_hue, step.hue, 0}};
    random.shuffle(changes);
    for (const auto& [adjust, range, neutral] : changes)
      if (range != std::array{neutral, neutral}) adjust(script, draw_from(range, random));
  }
};

}  // namespace

DefinitionPtr define(const ColorJitter& step) { return std::make_shared<ColorJitterStep>(step); }

}  // namespace lumi_pack::transform
