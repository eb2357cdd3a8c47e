// Steps for measured values, and for pixels that have no data.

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
    canvas.hide_no_data();
    canvas.change([this](std::span<float> values, int /*band*/, float& nodata) { stretch(values, nodata); },
                  DType::float32);
    canvas.settle();
    canvas.keep(part, needs(part));
  }

  // A band of one value becomes 0. So does no data, unless it is NaN.
  void stretch(std::span<float> values, float& nodata) const {
    std::vector<float> real;
    real.reserve(values.size());
    std::ranges::copy_if(values, std::back_inserter(real), [](float value) { return std::isfinite(value); });
    const double low = real.empty() ? 0 : percentile(real, step.low);
    const double high = real.empty() ? 0 : percentile(real, step.high);
    const auto start = static_cast<float>(low);
    const float range = high > low ? static_cast<float>(high - low) : 1;
    for (float& value : values) {
      const float scaled = (value - start) / range;
      value = step.clip ? std::clamp(scaled, 0.0F, 1.0F) : scaled;
    }
    nodata = std::isnan(nodata) ? NAN : 0;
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

struct NamingNoData final : Recolouring {
  explicit NamingNoData(float value) : value(value) {}

  [[nodiscard]] Rect needs(const Rect& part) const override { return part; }
  void run(Canvas& /*canvas*/, const Rect& /*part*/) const override {}
  void run_deep(DeepCanvas& canvas, const Rect& /*part*/) const override { canvas.add_no_data(value); }

  float value;
};

struct FillingNoData final : Recolouring {
  FillingNoData(float fill, DType dtype) : fill(fill), dtype(dtype) {}

  [[nodiscard]] Rect needs(const Rect& part) const override { return part; }
  void run(Canvas& /*canvas*/, const Rect& /*part*/) const override {}
  void run_deep(DeepCanvas& canvas, const Rect& /*part*/) const override {
    canvas.hide_no_data();
    canvas.change([this](std::span<float> /*values*/, int /*band*/, float& nodata) { nodata = fill; }, dtype);
  }

  float fill;
  DType dtype;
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
    script.dtype = dtype_after(script.dtype);
    script.add<FillingNoData>(script.shape, step.value, script.dtype);
    if (step.nodata.empty()) return;
    // It is a value in the files, so the steps before this one must know it too.
    auto naming = std::make_unique<NamingNoData>(step.nodata[0]);
    naming->input = naming->output = script.operations.front()->input;
    script.operations.insert(script.operations.begin(), std::move(naming));
  }
};

struct RefuseNoDataStep final : DefinedInPlace<detail::RefuseNoData> {
  using DefinedInPlace::DefinedInPlace;

  [[nodiscard]] Traits traits() const override {
    return {"RefuseNoData", false, Effect::colours, Takes::anything};
  }
  void check(Checker& /*checker*/) const override {}
  void draw(Script& script, io::Random& /*random*/) const override { script.no_data_refusal = step.message; }
};

}  // namespace

DefinitionPtr define(const PercentileScale& step) { return std::make_shared<PercentileScaleStep>(step); }
DefinitionPtr define(const FillNoData& step) { return std::make_shared<FillNoDataStep>(step); }
DefinitionPtr define(const detail::RefuseNoData& step) { return std::make_shared<RefuseNoDataStep>(step); }

}  // namespace lumi_pack::transform
