#include "transform/definition.hpp"

#include <algorithm>
#include <cmath>

#include "transform/steps/list.hpp"

namespace lumi_pack {

Step::Step() = default;
Step::Step(const Step&) = default;
Step::Step(Step&&) noexcept = default;
Step& Step::operator=(const Step&) = default;
Step& Step::operator=(Step&&) noexcept = default;
Step::~Step() = default;

}  // namespace lumi_pack

namespace lumi_pack::transform {

Definitions definitions_of(const Transform& transform) {
  Definitions definitions;
  for (const Step::variant& step : transform)
    definitions.push_back(std::visit([](const auto& arguments) { return define(arguments); }, step));
  return definitions;
}

Takes takes_of(const Definitions& steps) {
  for (const Takes takes : {Takes::values, Takes::pixels, Takes::planes}) {
    if (std::ranges::any_of(steps, [&](const DefinitionPtr& step) { return step->traits().takes == takes; }))
      return takes;
  }
  return Takes::anything;
}

DType dtype_after(const Definitions& steps, DType dtype) {
  for (const DefinitionPtr& step : steps) dtype = step->dtype_after(dtype);
  return dtype;
}

Interpolation settled(Interpolation interpolation, io::Random& random) {
  if (interpolation != Interpolation::random) return interpolation;
  return random.below(2) == 0 ? Interpolation::bilinear : Interpolation::bicubic;
}

int round_even(double value) { return static_cast<int>(std::nearbyint(std::min(value, 1e9))); }

}  // namespace lumi_pack::transform

lumi_pack::detail::StepTraits lumi_pack::detail::traits_of(const Step& step) {
  return transform::definitions_of({step}).front()->traits();
}

void lumi_pack::detail::check(const Step& step) {
  transform::Checker::for_any_picture().check(*transform::definitions_of({step}).front());
}
