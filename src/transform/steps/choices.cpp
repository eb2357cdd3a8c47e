#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>

#include "transform/steps/list.hpp"

namespace lumi_pack::transform {
namespace {

/// Runs one of several lists of steps. RandomApply chooses between its steps and none.
class Choice final : public Definition {
 public:
  Choice(std::string_view name, const std::vector<Transform>& branches, std::vector<double> weights)
      : name_(name), weights_(std::move(weights)) {
    for (const Transform& branch : branches) {
      for (const DefinitionPtr& step : branches_.emplace_back(definitions_of(branch))) steps_.push_back(step);
    }
  }

  [[nodiscard]] Traits traits() const override {
    const bool moves = any_step(&Traits::effect, Effect::moves) || any_step(&Traits::effect, Effect::mirrors);
    return {name_, true, moves ? Effect::moves : Effect::colours, takes_of(steps_)};
  }

  void check(Checker& checker) const override {
    checker.require(!branches_.empty(), "needs transforms to choose from");
    checker.require(weights_.size() == branches_.size(), "p must have a weight for each transform");
    const bool usable = std::ranges::all_of(weights_, [](double weight) { return weight >= 0; }) &&
                        total() > 0 && std::isfinite(total());
    checker.require(usable, name_ == "RandomApply" ? "p must be from 0 to 1"
                                                   : "p must be weights of 0 or more, not all 0");
    const bool keeps_type = transform::dtype_after(steps_, DType::uint8) == DType::uint8;
    checker.require(keeps_type && !any_step(&Traits::effect, Effect::converts),
                    "no step in it may convert values; put those after it");
    for (const DefinitionPtr& step : steps_) Checker(checker).check(*step);
  }

  [[nodiscard]] Shape known_shape(const Shape& input) const override {
    std::optional<Shape> agreed;
    for (std::size_t i = 0; i < branches_.size(); ++i) {
      if (weights_[i] == 0) continue;
      Shape shape = input;
      for (const DefinitionPtr& step : branches_[i]) shape = step->known_shape(shape);
      if (!agreed) agreed = shape;
      if (agreed->width != shape.width || agreed->height != shape.height) agreed->width = agreed->height = 0;
      if (agreed->channels != shape.channels) agreed->channels = 0;
    }
    return *agreed;
  }

  void draw(Script& script, io::Random& random) const override {
    const double drawn = random.uniform() * total();
    std::size_t chosen = 0;
    for (double sum = weights_[0]; sum <= drawn && chosen + 1 < weights_.size();) sum += weights_[++chosen];
    for (const DefinitionPtr& step : branches_[chosen]) step->draw(script, random);
  }

 private:
  template <class Trait>
  [[nodiscard]] bool any_step(Trait Traits::* trait, Trait value) const {
    return std::ranges::any_of(steps_,
                               [&](const DefinitionPtr& step) { return step->traits().*trait == value; });
  }
  [[nodiscard]] double total() const { return std::accumulate(weights_.begin(), weights_.end(), 0.0); }

  std::string_view name_;
  std::vector<double> weights_;
  std::vector<Definitions> branches_;
  Definitions steps_;  // Of all branches.
};

}  // namespace

DefinitionPtr define(const RandomApply& step) {
  return std::make_shared<Choice>("RandomApply", std::vector{step.transforms, Transform()},
                                  std::vector{step.p, 1 - step.p});
}

DefinitionPtr define(const RandomChoice& step) {
  return std::make_shared<Choice>("RandomChoice", step.transforms,
                                  step.p.empty() ? std::vector(step.transforms.size(), 1.0) : step.p);
}

}  // namespace lumi_pack::transform
