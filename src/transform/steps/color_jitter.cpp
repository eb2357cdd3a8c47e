
#include <algorithm>
#include "transform/canvas.hpp"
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

struct Permuting final : Recolouring {
  explicit Permuting(const std::array<int, 3>& order) : order(order) {}

  [[nodiscard]] Rect needs(const Rect& part) const override { return part; }
  void run(Canvas& canvas, const Rect& part) const override {
    const Planes from = canvas.pixels();
    if (from.channels == 1) return;
    const Planes to = canvas.scratch().planes(part.width, part.height, from.channels);
    for (int channel = 0; channel < to.channels; ++channel) {
      for (int y = 0; y < to.height; ++y)
        std::copy_n(from.row(order[channel], y), to.width, to.row(channel, y));
    }
    canvas.replace(to);
  }

  std::array<int, 3> order;
};

struct RandomPhotometricDistortStep final : DefinedInPlace<RandomPhotometricDistort> {
  using DefinedInPlace::DefinedInPlace;

  [[nodiscard]] Traits traits() const override {
    return {"RandomPhotometricDistort", true, Effect::colours, Takes::pixels};
  }

  void check(Checker& checker) const override {
    define(ColorJitter{step.brightness, step.contrast, step.saturation, step.hue})->check(checker);
    checker.between("p", step.p, 0, 1);
  }

  void draw(Script& script, io::Random& random) const override {
    const auto perhaps = [&](void (*adjust)(Script&, double), const std::array<double, 2>& range) {
      if (random.uniform() < step.p) adjust(script, draw_from(range, random));
    };
    const bool contrast_first = random.below(2) == 0;
    perhaps(adjust_brightness, step.brightness);
    if (contrast_first) perhaps(adjust_contrast, step.contrast);
    perhaps(adjust_saturation, step.saturation);
    perhaps(adjust_hue, step.hue);
    if (!contrast_first) perhaps(adjust_contrast, step.contrast);
    if (random.uniform() >= step.p) return;
    std::array order{0, 1, 2};
    random.shuffle(order);
    script.add<Permuting>(script.shape, order);
  }
};

}  // namespace

DefinitionPtr define(const RandomPhotometricDistort& step) {
  return std::make_shared<RandomPhotometricDistortStep>(step);
}
DefinitionPtr define(const ColorJitter& step) { return std::make_shared<ColorJitterStep>(step); }

}  // namespace lumi_pack::transform
