#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "lumi_pack/error.hpp"
#include "transform/steps/list.hpp"
#include "transform/values.hpp"

namespace lumi_pack::transform {
namespace {

DType as_float(DType dtype) { return is_whole(dtype) ? DType::float32 : dtype; }

/// By which torchvision's v2 multiplies to scale one type to another.
float scaling_factor(DType from, DType to) {
  if (is_whole(from) && is_whole(to)) return (largest_of(to) + 1) / (largest_of(from) + 1);
  if (is_whole(from)) return static_cast<float>(1.0 / largest_of(from));
  return is_whole(to) ? 255.999F : 1;
}

// Bytes are divided by 255, and other values stay as they are. Returns the type that they then have.
DType to_floats(std::vector<Arithmetic>& all, DType input) {
  all.push_back({Arithmetic::Kind::cast, as_float(input)});
  if (input == DType::uint8) all.push_back({Arithmetic::Kind::divide, DType::float32, {255}});
  return as_float(input);
}

struct ToTensorStep final : Defined<ToTensor, Conversion> {
  using Defined::Defined;

  [[nodiscard]] Traits traits() const override {
    return {"ToTensor", false, Effect::converts, Takes::planes};
  }
  void check(Checker& checker) const override { checker.leaves_floats(); }
  [[nodiscard]] DType dtype_after(DType dtype) const override { return as_float(dtype); }
  void add_arithmetic(std::vector<Arithmetic>& all, DType input, int /*channels*/) const override {
    to_floats(all, input);
    if (input == DType::uint16 || input == DType::int16)
      all.push_back({Arithmetic::Kind::multiply, DType::float32, {scaling_factor(input, DType::float32)}});
  }
};

struct ToDtypeStep final : Defined<ToDtype, Conversion> {
  using Defined::Defined;

  [[nodiscard]] Traits traits() const override {
    return {"ToDtype", false, Effect::converts, Takes::anything};
  }
  void check(Checker& checker) const override {
    checker.require(step.dtype <= DType::bfloat16, "dtype must be uint8, float32, float16 or bfloat16");
    if (step.dtype != DType::uint8) checker.leaves_floats();
  }
  [[nodiscard]] DType dtype_after(DType /*dtype*/) const override { return step.dtype; }

  void add_arithmetic(std::vector<Arithmetic>& all, DType input, int /*channels*/) const override {
    if (const float factor = scaling_factor(input, step.dtype); step.scale && factor != 1) {
      all.push_back({Arithmetic::Kind::cast, as_float(input)});
      all.push_back({Arithmetic::Kind::multiply, as_float(input), {factor}});
    }
    all.push_back({Arithmetic::Kind::cast, step.dtype});
  }
};

// Values from 0 to 1 have no such deviation, so it is in the units of the files.
void refuse_twice_scaled(const Normalize& step, const std::vector<Arithmetic>& earlier) {
  constexpr float most_of_scaled = 2;
  const auto scales_16_bits = [](const Arithmetic& each) {
    return each.kind == Arithmetic::Kind::multiply &&
           each.numbers[0] <= scaling_factor(DType::int16, DType::float32);
  };
  const auto is_stored = [](float number) { return number > most_of_scaled; };
  if (std::ranges::any_of(earlier, scales_16_bits) && std::ranges::any_of(step.std, is_stored)) {
    throw UsageError(
        "Normalize: mean and std are those of the stored values, but a step before it has scaled these to at "
        "most 1; leave out ToTensor or scale=True");
  }
}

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

  [[nodiscard]] DType dtype_after(DType dtype) const override { return as_float(dtype); }

  void add_arithmetic(std::vector<Arithmetic>& all, DType input, int channels) const override {
    refuse_twice_scaled(step, all);
    const DType dtype = to_floats(all, input);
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
