#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "lumi_pack/error.hpp"
#include "transform/steps/list.hpp"
#include "transform/values.hpp"

namespace lumi_pack::transform {
namespace {

// Returns the type that the values then have.
DType to_unit_range(std::vector<Arithmetic>& all, DType input) {
  const DType output = input == DType::uint8 ? DType::float32 : input;
  all.push_back({Arithmetic::Kind::cast, output});
  if (input == DType::uint8) all.push_back({Arithmetic::Kind::divide, output, {255}});
  return output;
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
  void add_arithmetic(std::vector<Arithmetic>& all, DType input, int /*channels*/) const override {
    to_unit_range(all, input);
  }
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

  void add_arithmetic(std::vector<Arithmetic>& all, DType input, int /*channels*/) const override {
    if (step.scale && input == DType::uint8 && step.dtype != DType::uint8) {
      all.push_back({Arithmetic::Kind::cast, DType::float32});
      all.push_back({Arithmetic::Kind::multiply, DType::float32, {static_cast<float>(1.0 / 255)}});
    }
    if (step.scale && input != DType::uint8 && step.dtype == DType::uint8)
      all.push_back({Arithmetic::Kind::multiply, input, {255.999F}});
    all.push_back({Arithmetic::Kind::cast, step.dtype});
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

  void add_arithmetic(std::vector<Arithmetic>& all, DType input, int channels) const override {
    const DType dtype = to_unit_range(all, input);
    const auto add = [&](Arithmetic::Kind kind, std::vector<float> numbers) {
      if (numbers.size() != 1 && numbers.size() != channels) {
        throw UsageError(
            fmt::format("Normalize: mean and std need one value, or one for each channel, but {} "
                        "were given and the pictures have {}",
                        numbers.size(), channels));
      }
      for (float& number : numbers) number = round_to(dtype, number);
      all.push_back({kind, dtype, std::move(numbers)});
    };
    add(Arithmetic::Kind::subtract, step.mean);
    add(Arithmetic::Kind::divide, step.std);
  }
};

}  // namespace

DefinitionPtr define(const ToTensor& step) { return std::make_shared<ToTensorStep>(step); }
DefinitionPtr define(const ToDtype& step) { return std::make_shared<ToDtypeStep>(step); }
DefinitionPtr define(const Normalize& step) { return std::make_shared<NormalizeStep>(step); }

}  // namespace lumi_pack::transform
