// What Albumentations does to boxes and keypoints apart from the picture.

#include <algorithm>

#include "transform/objects.hpp"
#include "transform/steps/albumentations/kinds.hpp"

namespace lumi_pack::transform::albumentations {
namespace {

struct ChangingObjects final : Operation {
  using Change = std::function<void(Objects&)>;
  explicit ChangingObjects(Change change) : change(std::move(change)) {}

  [[nodiscard]] Rect needs(const Rect& part) const override { return part; }
  void run(Canvas& /*canvas*/, const Rect& /*part*/) const override {}
  void run_deep(DeepCanvas& /*canvas*/, const Rect& /*part*/) const override {}
  void move(Objects& objects, const std::vector<int>& /*flip_idx*/) const override { change(objects); }
  [[nodiscard]] image::Homography map() const override { return {}; }
  [[nodiscard]] std::unique_ptr<Operation> for_mask() const override { return nullptr; }

  Change change;
};

/// Albumentations knows no outlines, so what is left of one changes neither its box nor whether that is kept.
void cut_outline(Objects& objects, std::size_t i, const Shape& shape) {
  Objects one{.labels = {0}, .boxes = {objects.boxes[i]}, .polygons = {std::move(objects.polygons[i])}};
  if (!objects.polygon_parts.empty()) one.polygon_parts = {std::exchange(objects.polygon_parts[i], {})};
  objects.polygons[i].clear();
  if (clip(one, shape).empty()) return;
  objects.polygons[i] = std::move(one.polygons[0]);
  if (!one.polygon_parts.empty()) objects.polygon_parts[i] = std::move(one.polygon_parts[0]);
}

/// BboxParams and KeypointParams. It cuts the boxes to the picture, and drops those of which too little is
/// left.
struct BoxFilter {
  // Albumentations keeps boxes as float32 parts of the picture, and forgives what that loses.
  static constexpr double slack = 1 - 1e-6;

  explicit BoxFilter(const Settings& settings)
      : area(settings.number("min_area", 0, Settings::most * Settings::most)),
        visibility(settings.number("min_visibility")),
        least_width(settings.number("min_width")),
        least_height(settings.number("min_height")),
        ratio(settings.number("max_accept_ratio")),
        hides_edge(settings.flag("remove_invisible")) {}

  [[nodiscard]] bool keeps(const Box& cut, const Box& whole) const {
    const double width = cut[2] - cut[0];
    const double height = cut[3] - cut[1];
    if (!(width > 0 && height > 0)) return false;
    const bool is_large =
        width >= least_width * slack && height >= least_height * slack && width * height >= area * slack;
    const bool is_thin = ratio > 0 && std::max(width / height, height / width) > ratio;
    return is_large && !is_thin && width * height >= visibility * slack * area_of(whole);
  }

  void run(Objects& objects, const Shape& shape) const {
    const Point size{static_cast<float>(shape.width), static_cast<float>(shape.height)};
    const std::vector<Box> whole = objects.boxes;
    for (std::size_t i = 0; i < whole.size(); ++i) {
      Box& box = objects.boxes[i];
      for (int side = 0; side < 4; ++side) box[side] = std::clamp(box[side], 0.0F, size[side % 2]);
      if (box == whole[i]) continue;
      if (!objects.areas.empty()) objects.areas[i] *= area_of(box) / area_of(whole[i]);
      if (!objects.polygons.empty()) cut_outline(objects, i, shape);
    }
    keep_if(objects, [&](std::size_t i) { return keeps(objects.boxes[i], whole[i]); });
    for (auto& keypoints : objects.keypoints) {
      for (auto& point : keypoints) {
        const auto is_outside = [&](int axis) {
          return point[axis] < 0 || point[axis] > size[axis] || (hides_edge && point[axis] == size[axis]);
        };
        if (is_outside(0) || is_outside(1)) point = {};
      }
    }
  }

  double area;
  double visibility;
  double least_width;
  double least_height;
  double ratio;     ///< The most for the longer side over the shorter, or 0 for any.
  bool hides_edge;  ///< Whether a keypoint on the right or lower edge is outside.
};

}  // namespace

void move_keypoints(Script& script, const Scale& scale, double shift) {
  script.add<ChangingObjects>(script.shape, [scale, shift](Objects& objects) {
    for (auto& keypoints : objects.keypoints) {
      for (auto& [x, y, visibility] : keypoints) {
        if (visibility == 0) continue;
        x = static_cast<float>(x * scale.x + shift);
        y = static_cast<float>(y * scale.y + shift);
      }
    }
  });
}

DefinitionPtr shift_keypoints(const Settings& settings) {
  return step_of({"KeypointParams", false, Effect::labels, Takes::anything},
                 [by = settings.number("by")](Script& script, io::Random& /*random*/) {
                   move_keypoints(script, {}, by);
                 });
}

DefinitionPtr box_filter(const Settings& settings) {
  return step_of({"BboxParams", false, Effect::labels, Takes::anything},
                 [filter = BoxFilter(settings)](Script& script, io::Random& /*random*/) {
                   script.add<ChangingObjects>(
                       script.shape,
                       [filter, shape = script.shape](Objects& objects) { filter.run(objects, shape); });
                 });
}

}  // namespace lumi_pack::transform::albumentations
