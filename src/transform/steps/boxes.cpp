// Steps that look at the boxes of a picture.

#include <algorithm>
#include <optional>

#include "lumi_pack/error.hpp"
#include "transform/objects.hpp"
#include "transform/operations/geometry.hpp"
#include "transform/steps/list.hpp"

namespace lumi_pack::transform {
namespace {

// torchvision goes on for ever if no crop can be found. Here the picture then stays whole.
constexpr int most_crop_rounds = 100;

/// Drops objects, and leaves the picture alone.
struct Selecting final : Operation {
  explicit Selecting(std::function<bool(const Box&)> keeps) : keeps(std::move(keeps)) {}

  [[nodiscard]] Rect needs(const Rect& part) const override { return part; }
  void run(Canvas& /*canvas*/, const Rect& /*part*/) const override {}
  void run_deep(DeepCanvas& /*canvas*/, const Rect& /*part*/) const override {}
  void move(Objects& objects, const std::vector<int>& /*flip_idx*/) const override {
    keep_if(objects, [&](std::size_t i) { return keeps(objects.boxes[i]); });
  }
  [[nodiscard]] image::Homography map() const override { return {}; }
  [[nodiscard]] std::unique_ptr<Operation> for_mask() const override { return nullptr; }

  std::function<bool(const Box&)> keeps;
};

bool holds_middle(const Rect& rect, const Box& box) {
  const double x = (box[0] + box[2]) / 2;
  const double y = (box[1] + box[3]) / 2;
  return rect.x < x && x < rect.right() && rect.y < y && y < rect.bottom();
}

/// Intersection over union, for two that meet.
double overlap_of(const Rect& rect, const Box& box) {
  const double width = std::min<double>(box[2], rect.right()) - std::max<double>(box[0], rect.x);
  const double height = std::min<double>(box[3], rect.bottom()) - std::max<double>(box[1], rect.y);
  return width * height / (1.0 * rect.width * rect.height + area_of(box) - width * height);
}

/// As the operations so far leave them.
std::vector<Box> boxes_now(const Script& script) {
  if (script.setting == nullptr || !script.setting->objects)
    throw UsageError("RandomIoUCrop needs labels that are objects");
  Objects objects =
      script.setting->objects(script.operations.empty() ? script.shape : script.operations.front()->input);
  for (const auto& operation : script.operations) operation->move(objects, {});
  return std::move(objects.boxes);
}

struct RandomIoUCropStep final : DefinedAnySize<RandomIoUCrop> {
  using DefinedAnySize::DefinedAnySize;

  [[nodiscard]] Traits traits() const override {
    return {"RandomIoUCrop", true, Effect::moves, Takes::anything};
  }

  void check(Checker& checker) const override {
    checker.range("min_scale and max_scale", {step.min_scale, step.max_scale}, 0, 1);
    checker.range("min_aspect_ratio and max_aspect_ratio", {step.min_aspect_ratio, step.max_aspect_ratio}, 0);
    checker.require(!step.sampler_options.empty(), "sampler_options needs an overlap");
    checker.between("trials", step.trials, 1, 10'000);
  }

  void draw(Script& script, io::Random& random) const override {
    const std::vector<Box> boxes = boxes_now(script);
    for (int round = 0; round < most_crop_rounds && !boxes.empty(); ++round) {
      const double least = step.sampler_options[random.below(step.sampler_options.size())];
      if (least >= 1) return;
      for (int trial = 0; trial < step.trials; ++trial) {
        const std::optional<Rect> rect = draw_rect(script, random);
        const auto serves = [&](const Box& box) {
          return holds_middle(*rect, box) && overlap_of(*rect, box) >= least;
        };
        if (!rect || std::ranges::none_of(boxes, serves)) continue;
        script.add<Selecting>(script.shape,
                              [rect = *rect](const Box& box) { return holds_middle(rect, box); });
        return crop(script, *rect);
      }
    }
  }

 private:
  /// Nothing if it is too narrow.
  [[nodiscard]] std::optional<Rect> draw_rect(const Script& script, io::Random& random) const {
    const auto part_of = [grain = script.grain](int side, double share) {
      return static_cast<int>(side * share) / grain * grain;
    };
    const int width = part_of(script.shape.width, random.uniform(step.min_scale, step.max_scale));
    const int height = part_of(script.shape.height, random.uniform(step.min_scale, step.max_scale));
    if (width < step.min_aspect_ratio * height || width > step.max_aspect_ratio * height) return std::nullopt;
    return Rect{part_of(script.shape.width - width, random.uniform()),
                part_of(script.shape.height - height, random.uniform()), width, height};
  }
};

struct SanitizeBoundingBoxesStep final : DefinedInPlace<SanitizeBoundingBoxes> {
  using DefinedInPlace::DefinedInPlace;

  [[nodiscard]] Traits traits() const override {
    return {"SanitizeBoundingBoxes", false, Effect::labels, Takes::anything};
  }

  void check(Checker& checker) const override {
    checker.between("min_size", step.min_size, 0, Checker::max_number);
    checker.between("min_area", step.min_area, 0, Checker::max_number * Checker::max_number);
  }

  void draw(Script& script, io::Random& /*random*/) const override {
    script.add<Selecting>(script.shape, [this, shape = script.shape](const Box& box) {
      const auto [x1, y1, x2, y2] = box;
      const bool is_inside = x1 >= 0 && y1 >= 0 && x2 <= static_cast<float>(shape.width) &&
                             y2 <= static_cast<float>(shape.height);
      return is_inside && std::min(x2 - x1, y2 - y1) >= step.min_size && area_of(box) >= step.min_area;
    });
  }
};

struct ConvertBoundingBoxFormatStep final : DefinedInPlace<ConvertBoundingBoxFormat> {
  using DefinedInPlace::DefinedInPlace;

  [[nodiscard]] Traits traits() const override {
    return {"ConvertBoundingBoxFormat", false, Effect::labels, Takes::anything};
  }
  void check(Checker& /*checker*/) const override {}
  void draw(Script& script, io::Random& /*random*/) const override { script.box_format = step.format; }
};

}  // namespace

DefinitionPtr define(const RandomIoUCrop& step) { return std::make_shared<RandomIoUCropStep>(step); }
DefinitionPtr define(const SanitizeBoundingBoxes& step) {
  return std::make_shared<SanitizeBoundingBoxesStep>(step);
}
DefinitionPtr define(const ConvertBoundingBoxFormat& step) {
  return std::make_shared<ConvertBoundingBoxFormatStep>(step);
}

}  // namespace lumi_pack::transform
