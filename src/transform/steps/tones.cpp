// The steps that make one fixed change of colour with probability `p`.

#include "transform/operations/colour.hpp"
#include "transform/steps/list.hpp"

namespace lumi_pack::transform {
namespace {

template <class Arguments>
struct Sometimes : DefinedInPlace<Arguments> {
  using DefinedInPlace<Arguments>::DefinedInPlace;

  [[nodiscard]] virtual std::string_view name() const = 0;
  virtual void apply(Script& script) const = 0;

  [[nodiscard]] Traits traits() const final { return {name(), true, Effect::colours, Takes::pixels}; }
  void check(Checker& checker) const override { checker.between("p", this->step.p, 0, 1); }
  void draw(Script& script, io::Random& random) const final {
    if (random.uniform() < this->step.p) apply(script);
  }
};

struct RandomGrayscaleStep final : Sometimes<RandomGrayscale> {
  using Sometimes::Sometimes;
  [[nodiscard]] std::string_view name() const override { return "RandomGrayscale"; }
  void apply(Script& script) const override { rgb_to_grayscale(script, script.shape.channels); }
};

struct RandomSolarizeStep final : Sometimes<RandomSolarize> {
  using Sometimes::Sometimes;
  [[nodiscard]] std::string_view name() const override { return "RandomSolarize"; }
  void check(Checker& checker) const override {
    Sometimes::check(checker);
    checker.between("threshold", step.threshold, 0, 256);
  }
  void apply(Script& script) const override { solarize(script, step.threshold); }
};

struct RandomPosterizeStep final : Sometimes<RandomPosterize> {
  using Sometimes::Sometimes;
  [[nodiscard]] std::string_view name() const override { return "RandomPosterize"; }
  void check(Checker& checker) const override {
    Sometimes::check(checker);
    checker.between("bits", step.bits, 0, 8);
  }
  void apply(Script& script) const override { posterize(script, step.bits); }
};

struct RandomInvertStep final : Sometimes<RandomInvert> {
  using Sometimes::Sometimes;
  [[nodiscard]] std::string_view name() const override { return "RandomInvert"; }
  void apply(Script& script) const override { invert(script); }
};

struct RandomAutocontrastStep final : Sometimes<RandomAutocontrast> {
  using Sometimes::Sometimes;
  [[nodiscard]] std::string_view name() const override { return "RandomAutocontrast"; }
  void apply(Script& script) const override { autocontrast(script); }
};

struct RandomEqualizeStep final : Sometimes<RandomEqualize> {
  using Sometimes::Sometimes;
  [[nodiscard]] std::string_view name() const override { return "RandomEqualize"; }
  void apply(Script& script) const override { equalize(script); }
};

struct RandomAdjustSharpnessStep final : Sometimes<RandomAdjustSharpness> {
  using Sometimes::Sometimes;
  [[nodiscard]] std::string_view name() const override { return "RandomAdjustSharpness"; }
  void check(Checker& checker) const override {
    Sometimes::check(checker);
    checker.between("sharpness_factor", step.sharpness_factor, 0, Checker::max_number);
  }
  void apply(Script& script) const override { adjust_sharpness(script, step.sharpness_factor); }
};

}  // namespace

DefinitionPtr define(const RandomGrayscale& step) { return std::make_shared<RandomGrayscaleStep>(step); }
DefinitionPtr define(const RandomSolarize& step) { return std::make_shared<RandomSolarizeStep>(step); }
DefinitionPtr define(const RandomPosterize& step) { return std::make_shared<RandomPosterizeStep>(step); }
DefinitionPtr define(const RandomInvert& step) { return std::make_shared<RandomInvertStep>(step); }
DefinitionPtr define(const RandomAutocontrast& step) {
  return std::make_shared<RandomAutocontrastStep>(step);
}
DefinitionPtr define(const RandomEqualize& step) { return std::make_shared<RandomEqualizeStep>(step); }
DefinitionPtr define(const RandomAdjustSharpness& step) {
  return std::make_shared<RandomAdjustSharpnessStep>(step);
}

}  // namespace lumi_pack::transform
