// Steps for measured values. A transform that has one treats every picture as a deep one.

#include <algorithm>
#include <cmath>

#include "transform/deep_canvas.hpp"
#include "transform/steps/list.hpp"
#include "transform/values.hpp"

namespace lumi_pack::transform {
namespace {

/// As NumPy's, which lies between the two nearest values. It reorders `values`.
double percentile(std::vector<float>& values, double percent) {
  const double place = percent / 100 * static_cast<double>(values.size() - 1);
  const auto below = values.begin() + static_cast<std::ptrdiff_t>(place);
  std::ranges::nth_element(values, below);
  if (below + 1 == values.end()) return *below;
  return std::lerp<double>(*below, *std::min_element(below + 1, values.end()), place - std::floor(place));
}

struct Stretching final : Recolouring {
  explicit Stretching(const PercentileScale& step) : step(step) {}

  [[nodiscard]] Rect needs(const Rect& /*part*/) const override { return {0, 0, input.width, input.height}; }
  void run(Canvas& /*canvas*/, const Rect& /*part*/) const override {}
  void run_deep(DeepCanvas& canvas, const Rect& part) const override {
    canvas.change([this](std::span<float> values, int /*band*/, float& nodata) { stretch(values, nodata); },
                  DType::float32);
    canvas.settle();
    canvas.keep(part, needs(part));
  }

  // A band of one value becomes 0, and no data stays apart from the values: it becomes NaN if it was that,
  // and else 0.
  void stretch(std::span<float> values, float& nodata) const {
    std::vector<float> real;
    real.reserve(values.size());
    std::ranges::copy_if(values, std::back_inserter(real),
                         [&](float value) { return std::isfinite(value) && value != nodata; });
    const double low = real.empty() ? 0 : percentile(real, step.low);
    const double high = real.empty() ? 0 : percentile(real, step.high);
    const auto start = static_cast<float>(low);
    const float range = high > low ? static_cast<float>(high - low) : 1;
    const bool has_holes = real.size() < values.size();
    for (float& value : values) {
      const float scaled = (value - start) / range;
      value = value == nodata ? 0 : step.clip ? std::clamp(scaled, 0.0F, 1.0F) : scaled;
    }
    nodata = has_holes && !std::isnan(nodata) ? 0 : NAN;
  }

  PercentileScale step;
};

struct PercentileScaleStep final : DefinedInPlace<PercentileScale> {
  using DefinedInPlace::DefinedInPlace;

  [[nodiscard]] Traits traits() const override {
    return {"PercentileScale", false, Effect::colours, Takes::values};
  }
  void check(Checker& checker) const override {
    checker.range("low and high", {step.low, step.high}, 0, 100);
  }
  [[nodiscard]] DType dtype_after(DType /*dtype*/) const override { return DType::float32; }
  void draw(Script& script, io::Random& /*random*/) const override {
    script.add<Stretching>(script.shape, step);
    script.dtype = DType::float32;
  }
};

struct FillNoDataStep final : DefinedInPlace<FillNoData> {
  using DefinedInPlace::DefinedInPlace;

  [[nodiscard]] Traits traits() const override {
    return {"FillNoData", false, Effect::colours, Takes::values};
  }
  void check(Checker& checker) const override {
    checker.require(step.nodata.size() <= 1, "nodata is one number");
  }

  [[nodiscard]] DType dtype_after(DType dtype) const override {
    if (!is_whole(dtype)) return dtype;
    const float lowest = dtype == DType::int16 ? INT16_MIN : 0;
    const bool fits =
        step.value >= lowest && step.value <= largest_of(dtype) && step.value == std::floor(step.value);
    return fits ? dtype : DType::float32;
  }

  void draw(Script& script, io::Random& /*random*/) const override {
    const float fill = step.value;
    const float stated = step.nodata.empty() ? NAN : step.nodata[0];
    change_values(script, dtype_after(script.dtype),
                  [=](std::span<float> values, int /*band*/, float& nodata) {
                    const float known = std::exchange(nodata, fill);
                    for (float& value : values)
                      value = std::isnan(value) || value == known || value == stated ? fill : value;
                  });
  }
};

}  // namespace

DefinitionPtr define(const PercentileScale& step) { return std::make_shared<PercentileScaleStep>(step); }
DefinitionPtr define(const FillNoData& step) { return std::make_shared<FillNoDataStep>(step); }

}  // namespace lumi_pack::transform
