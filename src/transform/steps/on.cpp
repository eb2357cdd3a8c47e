#include <algorithm>

#include "transform/steps/list.hpp"

namespace lumi_pack::transform {
namespace {

/// By now `for_field` has taken its steps away if they are for other fields.
class OnStep final : public Definition {
 public:
  explicit OnStep(const On& step) : steps_(definitions_of(step.transforms)) {}

  [[nodiscard]] Traits traits() const override { return {"On", true, Effect::colours, takes_of(steps_)}; }
  [[nodiscard]] std::span<const DefinitionPtr> steps() const override { return steps_; }

  void check(Checker& checker) const override {
    const auto moves = [](const DefinitionPtr& step) {
      return step->traits().effect == Effect::moves || step->traits().effect == Effect::mirrors;
    };
    checker.require(std::ranges::none_of(steps_, moves),
                    "no step in it may move a picture away from the others; put those before or after it");
    for (const DefinitionPtr& step : steps_) checker.check(*step);
  }

  [[nodiscard]] Shape known_shape(const Shape& input) const override {
    Shape shape = input;
    for (const DefinitionPtr& step : steps_) shape = step->known_shape(shape);
    return shape;
  }

  [[nodiscard]] DType dtype_after(DType dtype) const override {
    return transform::dtype_after(steps_, dtype);
  }

  // It draws one number for every field, so that the later steps choose alike for all.
  void draw(Script& script, io::Random& random) const override {
    io::Random own{random.next()};
    for (const DefinitionPtr& step : steps_) step->draw(script, own);
  }

 private:
  Definitions steps_;
};

template <class Visit>
void each_on(Transform& transform, const Visit& visit) {
  for (Step& step : transform) {
    if (auto* on = std::get_if<On>(&step)) {
      visit(*on);
      each_on(on->transforms, visit);
    } else if (auto* apply = std::get_if<RandomApply>(&step)) {
      each_on(apply->transforms, visit);
    } else if (auto* choice = std::get_if<RandomChoice>(&step)) {
      for (Transform& branch : choice->transforms) each_on(branch, visit);
    }
  }
}

}  // namespace

DefinitionPtr define(const On& step) { return std::make_shared<OnStep>(step); }

Transform for_field(Transform transform, const std::function<bool(const std::string&)>& is_meant) {
  each_on(transform, [&](On& on) {
    if (std::ranges::count_if(on.fields, is_meant) == 0) on.transforms.clear();
  });
  return transform;
}

}  // namespace lumi_pack::transform
