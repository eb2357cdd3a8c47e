#include <algorithm>
#include <cmath>

#include "io/messages/text.hpp"
#include "lumi_pack/error.hpp"
#include "transform/steps/list.hpp"
#include "transform/values.hpp"

namespace lumi_pack::transform {
namespace {

struct Erasing final : Recolouring {
  Erasing(const Patch& patch, bool converted, DType dtype)
      : patch(patch), converted(converted), dtype(dtype) {}

  [[nodiscard]] Rect needs(const Rect& part) const override { return part; }

  void run_deep(DeepCanvas& canvas, const Rect& part) const override {
    const auto erase = [&](std::span<float> values, int band, float& /*nodata*/) {
      Patch own = patch.within(part);
      own.values[0] = patch.values[band % 3];
      if (own.noise) *own.noise += band;
      own.each(
          1, [&](int /*channel*/, std::size_t y, int x, float value) { values[y * part.width + x] = value; });
    };
    canvas.change(erase, dtype);
    canvas.settle();
  }

  void rescale(const Scale& in, const Scale& /*out*/) override { patch.rescale(in.x, in.y); }

  void run(Canvas& canvas, const Rect& part) const override {
    const Patch seen = patch.within(part);
    if (converted) return canvas.patches.push_back(seen);
    const Planes to = canvas.scratch().planes(part.width, part.height, output.channels);
    canvas.write(to);
    seen.each(to.channels, [&](int channel, int y, int x, float value) {
      to.row(channel, y)[x] = static_cast<std::uint8_t>(round_to(DType::uint8, value));
    });
  }

  Patch patch;
  bool converted;
  DType dtype;  ///< Of a deep picture.
};

struct RandomErasingStep final : DefinedInPlace<RandomErasing> {
  using DefinedInPlace::DefinedInPlace;

  [[nodiscard]] Traits traits() const override {
    return {"RandomErasing", true, Effect::colours, Takes::anything};
  }

  void check(Checker& checker) const override {
    checker.between("p", step.p, 0, 1);
    checker.range("scale", step.scale, 0, 1);
    checker.range("ratio", step.ratio, 1 / Checker::max_number);
    checker.require(step.value.size() == 1 || step.value.size() == 3,
                    "value must be one number, or one for each channel");
    checker.require(std::ranges::all_of(step.value, [](float value) { return std::isfinite(value); }),
                    "value must be finite");
    checker.range("count", {1.0 * step.count[0], 1.0 * step.count[1]}, 1, 1000);
  }

  void draw(Script& script, io::Random& random) const override {
    if (step.value.size() == 3 && script.shape.channels != 3)
      throw UsageError("RandomErasing: value has 3 numbers, but the pictures have " +
                       io::count_text(script.shape.channels, "channel"));
    if (random.uniform() >= step.p) return;
    const int count = step.count[0] + static_cast<int>(random.below(step.count[1] - step.count[0] + 1));
    for (int i = 0; i < count; ++i)
      erase(script, 1.0 * script.shape.width * script.shape.height / count, random);
  }

  // It gives up after ten rectangles that do not fit.
  void erase(Script& script, double whole_area, io::Random& random) const {
    const Shape shape = script.shape;
    for (int attempt = 0; attempt < 10; ++attempt) {
      const double area = whole_area * draw_from(step.scale, random);
      const double ratio = std::exp(random.uniform(std::log(step.ratio[0]), std::log(step.ratio[1])));
      const int height = round_even(std::sqrt(area * ratio));
      const int width = round_even(std::sqrt(area / ratio));
      if (height >= shape.height || width >= shape.width) continue;
      const int y = static_cast<int>(random.below(shape.height - height + 1));
      const int x = static_cast<int>(random.below(shape.width - width + 1));
      Patch patch{.rect = {x, y, width, height}, .conversions = script.conversions};
      for (int channel = 0; channel < (script.aligned || script.deep ? 3 : shape.channels); ++channel) {
        patch.values[channel] = step.noise == RandomErasing::Noise::per_channel
                                    ? static_cast<float>(draw_normal(random))
                                    : step.value[channel % step.value.size()];
      }
      if (step.noise == RandomErasing::Noise::per_pixel) patch.noise = random.next();
      return script.add<Erasing>(shape, patch, script.converted, script.dtype);
    }
  }
};

}  // namespace

DefinitionPtr define(const RandomErasing& step) { return std::make_shared<RandomErasingStep>(step); }

}  // namespace lumi_pack::transform
