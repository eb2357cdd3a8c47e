#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "lumi_pack/error.hpp"
#include "transform/steps/list.hpp"
#include "transform/values.hpp"

namespace lumi_pack::transform {
namespace {

void to_unit_range(Value& value) {
  value.number /= 255;
  value.dtype = DType::float32;
}

void note(Script& script, bool gives_floats) {
  script.converted |= gives_floats;
  ++script.conversions;
}

struct ToTensorStep final : Defined<ToTensor, Conversion> {
  using Defined::Defined;

  [[nodiscard]] Traits traits() const override {
    return {"ToTensor", false, Effect::converts, Takes::pixels};
  }
  void check(Checker& checker) const override { checker.leaves_floats(); }
  void draw(Script& script, io::Random& /*random*/) const override { note(script, true); }
  void convert(Value& value) const override { to_unit_range(value); }
};

struct ToDtypeStep final : Defined<ToDtype, Conversion> {
  using Defined::Defined;

  [[nodiscard]] Traits traits() const override {
    return {"ToDtype", false, Effect::converts, Takes::anything};
  }
  void check(Checker& checker) const override {
    if (step.dtype != DType::uint8) checker.leaves_floats();
  }
  void draw(Script& script, io::Random& /*random*/) const override {
    note(script, step.dtype != DType::uint8);
  }

  void convert(Value& value) const override {
    if (step.scale && value.dtype == DType::uint8 && step.dtype != DType::uint8)
      value.number *= static_cast<float>(1.0 / 255);
    if (step.scale && value.dtype != DType::uint8 && step.dtype == DType::uint8)
      value.number = round_to(value.dtype, value.number * 255.999F);
    value.number = round_to(step.dtype, value.number);
    value.dtype = step.dtype;
  }
};

struct NormalizeStep final : Defined<Normalize, Conversion> {
  using Defined::Defined;

  [[nodiscard]] Traits traits() const override {
    return {"Normalize", false, Effect::converts, Takes::anything};
  }

  void check(Checker& checker) const override {
    const auto finite = [](float value) { return std::isfinite(value); };
    checker.require(std::ranges::all_of(step.mean, finite) && std::ranges::all_of(step.std, finite),
                    "mean and std must be finite");
    checker.require(std::ranges::count(step.std, 0.0F) == 0, "std must not be 0");
    checker.leaves_floats();
  }

  void draw(Script& script, io::Random& /*random*/) const override { note(script, true); }

  void convert(Value& value) const override {
    if (value.dtype == DType::uint8) to_unit_range(value);
    const auto own = [&](const std::vector<float>& all) {
      if (all.size() == 1 || all.size() == value.channels)
        return round_to(value.dtype, all[value.channel % all.size()]);
      throw UsageError(
          fmt::format("Normalize: mean and std need one value, or one for each channel, but {} "
                      "were given and the pictures have {}",
                      all.size(), value.channels));
    };
    const float centred = round_to(value.dtype, value.number - own(step.mean));
    value.number = round_to(value.dtype, centred / own(step.std));
  }
};

}  // namespace

DefinitionPtr define(const ToTensor& step) { return std::make_shared<ToTensorStep>(step); }
DefinitionPtr define(const ToDtype& step) { return std::make_shared<ToDtypeStep>(step); }
DefinitionPtr define(const Normalize& step) { return std::make_shared<NormalizeStep>(step); }

}  // namespace lumi_pack::transform
