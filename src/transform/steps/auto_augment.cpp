#include <cmath>

#include "transform/operations/colour.hpp"
#include "transform/operations/warp.hpp"
#include "transform/steps/auto_augment_policies.hpp"
#include "transform/steps/list.hpp"

namespace lumi_pack::transform {
namespace {

using policies::Edit;

/// What the edits do at their strongest.
struct Limits {
  double shear;
  std::array<double, 2> pixels;
  double degrees;
  double enhancement;
  int dropped_bits;
};

Limits usual_limits(const Shape& shape) {
  return {0.3, {150.0 / 331 * shape.width, 150.0 / 331 * shape.height}, 30, 0.9, 4};
}

constexpr Limits wide_limits{0.99, {32, 32}, 135, 0.99, 6};

/// One of the numbers of `torch.linspace`, which counts in float32 from the nearer end. The last bit matters
/// where a number of pixels or a level is then cut to a whole one.
double spaced(double from, double to, int bins, int bin) {
  const auto start = static_cast<float>(from);
  const auto end = static_cast<float>(to);
  const double step = (end - start) / static_cast<float>(bins - 1);
  return static_cast<float>(bin < bins / 2 ? start + step * bin : end - step * (bins - 1 - bin));
}

/// At the strength of one of `bins`, which run evenly from none to the limit.
template <class Arguments>
void apply(Edit edit, int bin, int bins, const Limits& limits, const Arguments& step, Script& script,
           io::Random& random) {
  const auto either_way = [&](double limit) { return either_sign(spaced(0, limit, bins, bin), random); };
  const Sampling sampling{settled(step.interpolation, random), step.fill};
  switch (edit) {
    case Edit::identity:
      return;
    case Edit::shear_x:
      return warp(script, sheared(either_way(limits.shear), 0), sampling);
    case Edit::shear_y:
      return warp(script, sheared(0, either_way(limits.shear)), sampling);
    case Edit::translate_x:
      return warp(script, shifted(std::trunc(either_way(limits.pixels[0])), 0), sampling);
    case Edit::translate_y:
      return warp(script, shifted(0, std::trunc(either_way(limits.pixels[1]))), sampling);
    case Edit::rotate:
      return rotate(script, either_way(limits.degrees), sampling);
    case Edit::brightness:
      return adjust_brightness(script, 1 + either_way(limits.enhancement));
    case Edit::saturation:
      return adjust_saturation(script, 1 + either_way(limits.enhancement));
    case Edit::contrast:
      return adjust_contrast(script, 1 + either_way(limits.enhancement));
    case Edit::sharpness:
      return adjust_sharpness(script, 1 + either_way(limits.enhancement));
    case Edit::posterize:
      return posterize(script, 8 - round_even(1.0 * limits.dropped_bits * bin / (bins - 1)));
    case Edit::solarize:
      return solarize(script, spaced(255, 0, bins, bin));
    case Edit::autocontrast:
      return autocontrast(script);
    case Edit::equalize:
      return equalize(script);
    case Edit::invert:
      return invert(script);
  }
}

/// Only a policy inverts.
Edit any_edit(io::Random& random) { return static_cast<Edit>(random.below(static_cast<int>(Edit::invert))); }

struct RandAugmentStep final : DefinedInPlace<RandAugment> {
  using DefinedInPlace::DefinedInPlace;

  [[nodiscard]] Traits traits() const override { return {"RandAugment", true, Effect::moves, Takes::pixels}; }

  void check(Checker& checker) const override {
    checker.between("num_ops", step.num_ops, 0, 100);
    checker.between("num_magnitude_bins", step.num_magnitude_bins, 2, Checker::max_number);
    checker.between("magnitude", step.magnitude, 0, step.num_magnitude_bins - 1);
    checker.sampling(step.interpolation, step.fill);
  }

  void draw(Script& script, io::Random& random) const override {
    for (int i = 0; i < step.num_ops; ++i)
      apply(any_edit(random), step.magnitude, step.num_magnitude_bins, usual_limits(script.shape), step,
            script, random);
  }
};

struct TrivialAugmentWideStep final : DefinedInPlace<TrivialAugmentWide> {
  using DefinedInPlace::DefinedInPlace;

  [[nodiscard]] Traits traits() const override {
    return {"TrivialAugmentWide", true, Effect::moves, Takes::pixels};
  }

  void check(Checker& checker) const override {
    checker.between("num_magnitude_bins", step.num_magnitude_bins, 2, Checker::max_number);
    checker.sampling(step.interpolation, step.fill);
  }

  void draw(Script& script, io::Random& random) const override {
    const int bin = static_cast<int>(random.below(step.num_magnitude_bins));
    apply(any_edit(random), bin, step.num_magnitude_bins, wide_limits, step, script, random);
  }
};

struct AutoAugmentStep final : DefinedInPlace<AutoAugment> {
  using DefinedInPlace::DefinedInPlace;

  [[nodiscard]] Traits traits() const override { return {"AutoAugment", true, Effect::moves, Takes::pixels}; }

  void check(Checker& checker) const override {
    checker.require(policy() != nullptr, "policy must be imagenet, cifar10 or svhn");
    checker.sampling(step.interpolation, step.fill);
  }

  void draw(Script& script, io::Random& random) const override {
    const policies::Entry* pair = policy()->data() + 2 * random.below(policy()->size() / 2);
    for (const policies::Entry& entry : {pair[0], pair[1]})
      if (random.uniform() < entry.p)
        apply(entry.edit, entry.bin, 10, usual_limits(script.shape), step, script, random);
  }

  [[nodiscard]] const policies::Policy* policy() const {
    if (step.policy == "imagenet") return &policies::imagenet;
    if (step.policy == "cifar10") return &policies::cifar10;
    return step.policy == "svhn" ? &policies::svhn : nullptr;
  }
};

}  // namespace

DefinitionPtr define(const RandAugment& step) { return std::make_shared<RandAugmentStep>(step); }
DefinitionPtr define(const TrivialAugmentWide& step) {
  return std::make_shared<TrivialAugmentWideStep>(step);
}
DefinitionPtr define(const AutoAugment& step) { return std::make_shared<AutoAugmentStep>(step); }

}  // namespace lumi_pack::transform
