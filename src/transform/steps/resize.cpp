#include <algorithm>

#include "transform/operations/geometry.hpp"
#include "transform/steps/list.hpp"

namespace lumi_pack::transform {
namespace {

struct ResizeStep final : Defined<Resize> {
  using Defined::Defined;

  [[nodiscard]] Traits traits() const override {
    return {"Resize", step.interpolation == Interpolation::random, Effect::moves, Takes::planes};
  }

  void check(Checker& checker) const override {
    checker.sizes(step.size, step.width);
    checker.require(step.max_size == 0 || step.width == 0, "max_size goes with one size only");
    checker.require(step.max_size == 0 || step.max_size > step.size, "max_size must be greater than size");
  }

  [[nodiscard]] Shape known_shape(const Shape& input) const override {
    if (step.width != 0) return {step.size, step.width, input.channels};
    if (input.width == 0 || input.height == 0) return {0, 0, input.channels};
    const auto [shorter, longer] = std::minmax(input.width, input.height);
    std::int64_t new_shorter = step.size;
    std::int64_t new_longer = new_shorter * longer / shorter;
    if (step.max_size != 0 && new_longer > step.max_size) {
      new_shorter = std::max<std::int64_t>(step.max_size * new_shorter / new_longer, 1);
      new_longer = step.max_size;
    }
    // Only the part that later steps keep is ever made, so the limit for a picture does not apply here.
    if (new_longer > 1 << 29) image::check_size(new_shorter, new_longer);
    if (input.width > input.height) std::swap(new_shorter, new_longer);
    return {static_cast<int>(new_longer), static_cast<int>(new_shorter), input.channels};
  }

  void draw(Script& script, io::Random& random) const override {
    const Shape output = known_shape(script.shape);
    resize(script, output.width, output.height, settled(step.interpolation, random));
  }
};

}  // namespace

DefinitionPtr define(const Resize& step) { return std::make_shared<ResizeStep>(step); }

}  // namespace lumi_pack::transform
