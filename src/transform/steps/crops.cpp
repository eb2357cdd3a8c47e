#include <algorithm>

#include "lumi_pack/error.hpp"
#include "transform/operations/geometry.hpp"
#include "transform/operations/padding.hpp"
#include "transform/steps/list.hpp"

namespace lumi_pack::transform {
namespace {

struct CenterCropStep final : Defined<CenterCrop> {
  using Defined::Defined;

  [[nodiscard]] Traits traits() const override {
    return {"CenterCrop", false, Effect::moves, Takes::anything};
  }
  void check(Checker& checker) const override { checker.sizes(step.height, step.width); }
  [[nodiscard]] Shape known_shape(const Shape& input) const override {
    return {step.height, width_of(step), input.channels};
  }

  void draw(Script& script, io::Random& /*random*/) const override {
    const int width = width_of(step);
    const int more_x = std::max(width - script.shape.width, 0);
    const int more_y = std::max(step.height - script.shape.height, 0);
    if (script.converted && more_x + more_y > 0)
      too_small(script, "CenterCrop", width, step.height, "crop before converting values");
    pad(script, {more_x / 2, more_y / 2}, more_x, more_y);
    crop(script, {round_even((script.shape.width - width) / 2.0),
                  round_even((script.shape.height - step.height) / 2.0), width, step.height});
  }
};

struct RandomCropStep final : Defined<RandomCrop> {
  using Defined::Defined;

  [[nodiscard]] Traits traits() const override {
    if (step.pad_if_needed || step.padding != std::array<int, 4>{})
      return {"RandomCrop with padding", true, Effect::moves, Takes::planes};
    return {"RandomCrop", true, Effect::moves, Takes::anything};
  }

  void check(Checker& checker) const override {
    checker.sizes(step.height, step.width);
    for (const int side : step.padding) checker.between("padding", side, 0, Checker::max_side);
    checker.fill(step.fill);
  }

  [[nodiscard]] Shape known_shape(const Shape& input) const override {
    return {step.height, width_of(step), input.channels};
  }

  void draw(Script& script, io::Random& random) const override {
    const int width = width_of(step);
    const auto [left, top, right, bottom] = step.padding;
    const int lack_x = std::max(width - (script.shape.width + left + right), 0);
    const int lack_y = std::max(step.height - (script.shape.height + top + bottom), 0);
    if (!step.pad_if_needed && lack_x + lack_y > 0)
      too_small(script, "RandomCrop", width, step.height, "resize first or set pad_if_needed");
    pad(script, {left + lack_x, top + lack_y, step.padding_mode, step.fill}, left + right + 2 * lack_x,
        top + bottom + 2 * lack_y);
    crop_anywhere(script, width, step.height, random);
  }
};

struct RandomSizeCropStep final : DefinedAnySize<RandomSizeCrop> {
  using DefinedAnySize::DefinedAnySize;

  [[nodiscard]] Traits traits() const override {
    return {"RandomSizeCrop", true, Effect::moves, Takes::anything};
  }

  void check(Checker& checker) const override {
    checker.between("min_size", step.min_size, 1, Checker::max_side);
    checker.between("max_size", step.max_size, step.min_size, Checker::max_side);
  }

  void draw(Script& script, io::Random& random) const override {
    const auto draw_side = [&](int whole) {
      const int least = std::min(step.min_size, whole);
      const int side = least + static_cast<int>(random.below(std::min(step.max_size, whole) - least + 1));
      return image::divide_up(side, script.grain) * script.grain;
    };
    const int width = draw_side(script.shape.width);
    const int height = draw_side(script.shape.height);
    crop_anywhere(script, width, height, random);
  }
};

struct BucketCropStep final : DefinedAnySize<BucketCrop> {
  using DefinedAnySize::DefinedAnySize;

  [[nodiscard]] Traits traits() const override {
    return {"BucketCrop", step.random || step.interpolation == Interpolation::random, Effect::moves,
            Takes::planes};
  }
  void check(Checker& /*checker*/) const override {}

  void draw(Script& script, io::Random& random) const override {
    if (script.setting == nullptr || script.setting->bucket.width == 0)
      throw UsageError(
          "BucketCrop needs a Loader with buckets, and must come before any step that is not native");
    const Shape& bucket = script.setting->bucket;
    const Shape input = script.shape;
    const double ratio = std::max(1.0 * bucket.width / input.width, 1.0 * bucket.height / input.height);
    const auto scaled = [&](int side) {
      return image::divide_up(round_even(side * ratio), script.grain) * script.grain;
    };
    resize(script, scaled(input.width), scaled(input.height), settled(step.interpolation, random));
    if (step.random) return crop_anywhere(script, bucket.width, bucket.height, random);
    define(CenterCrop{bucket.height, bucket.width})->draw(script, random);
  }
};

}  // namespace

DefinitionPtr define(const RandomSizeCrop& step) { return std::make_shared<RandomSizeCropStep>(step); }
DefinitionPtr define(const BucketCrop& step) { return std::make_shared<BucketCropStep>(step); }
DefinitionPtr define(const CenterCrop& step) { return std::make_shared<CenterCropStep>(step); }
DefinitionPtr define(const RandomCrop& step) { return std::make_shared<RandomCropStep>(step); }

}  // namespace lumi_pack::transform
