#include <algorithm>
#include <cmath>

#include "image/kernels/hsv.hpp"
#include "transform/canvas.hpp"
#include "transform/steps/list.hpp"

namespace lumi_pack::transform {
namespace {

struct ChangingHsv final : Recolouring {
  explicit ChangingHsv(const image::HsvChange& change) : change(change) {}

  [[nodiscard]] Rect needs(const Rect& part) const override { return part; }
  void run(Canvas& canvas, const Rect& /*part*/) const override {
    if (canvas.plane_count() == 3) return canvas.change_hsv(change);
    canvas.look_up(0, [&](float level) { return std::min(level * change.value, 255.0F); });
  }

  image::HsvChange change;
};

struct RandomHsvStep final : DefinedInPlace<RandomHSV> {
  using DefinedInPlace::DefinedInPlace;

  [[nodiscard]] Traits traits() const override { return {"RandomHSV", true, Effect::colours, Takes::pixels}; }

  void check(Checker& checker) const override {
    checker.between("hue", step.hue, 0, 1);
    checker.between("saturation", step.saturation, 0, 1);
    checker.between("value", step.value, 0, 1);
  }

  void draw(Script& script, io::Random& random) const override {
    if (step.hue == 0 && step.saturation == 0 && step.value == 0) return;  // The way there and back loses.
    const auto factor = [&](double most) { return static_cast<float>(1 + random.uniform(-most, most)); };
    const int steps = static_cast<int>(std::floor(180 * random.uniform(-step.hue, step.hue)));
    script.add<ChangingHsv>(
        script.shape, image::HsvChange{(steps + 180) % 180, factor(step.saturation), factor(step.value)});
  }
};

}  // namespace

DefinitionPtr define(const RandomHSV& step) { return std::make_shared<RandomHsvStep>(step); }

}  // namespace lumi_pack::transform
