#include "transform/objects.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>

#include "lumi_pack/detail/outlines.hpp"

namespace lumi_pack::transform {
namespace {

double enclosed_by(std::span<const Point> polygon) {
  double twice = 0;
  for (std::size_t i = 0, last = polygon.size() - 1; i < polygon.size(); last = i++)
    twice += 1.0 * polygon[last][0] * polygon[i][1] - 1.0 * polygon[i][0] * polygon[last][1];
  return std::abs(twice) / 2;
}

/// The area of an object's outline, or else of its box.
double extent_of(const Objects& objects, std::size_t i) {
  double sum = 0;
  for (const std::span<const Point> part : parts_of(objects, i)) sum += enclosed_by(part);
  return sum > 0 ? sum : area_of(objects.boxes[i]);
}

/// Some tools write one point several times for an object that has only a box.
bool has_outline(const Objects& objects, std::size_t i) {
  if (objects.polygons.empty()) return false;
  const Polygon& polygon = objects.polygons[i];
  return std::ranges::adjacent_find(polygon, std::ranges::not_equal_to()) != polygon.end();
}

/// The part of a polygon where `side * (coordinate - limit)` is not negative (Sutherland and Hodgman).
Polygon cut(const Polygon& polygon, int axis, float limit, float side) {
  Polygon kept;
  for (std::size_t i = 0; i < polygon.size(); ++i) {
    const Point& from = polygon[i];
    const Point& to = polygon[(i + 1) % polygon.size()];
    const float from_depth = side * (from[axis] - limit);
    const float to_depth = side * (to[axis] - limit);
    if (from_depth >= 0) kept.push_back(from);
    if (from_depth * to_depth < 0) {
      Point& crossing = kept.emplace_back();
      crossing[axis] = limit;
      crossing[1 - axis] = std::lerp(from[1 - axis], to[1 - axis], from_depth / (from_depth - to_depth));
    }
  }
  return kept;
}

/// The box around what is left of a clipped polygon. Where a concave outline left the picture, clipping
/// leaves edges along the border that enclose nothing, so a point counts only if one of its edges is off the
/// border.
Box bounds(const Polygon& polygon, const Point& size) {
  const auto on_border = [&](const Point& a, const Point& b, int axis) {
    return a[axis] == b[axis] && (a[axis] == 0 || a[axis] == size[axis]);
  };
  Box box{size[0], size[1], 0, 0};
  const auto include = [&](const Point& point) {
    box = {std::min(box[0], point[0]), std::min(box[1], point[1]), std::max(box[2], point[0]),
           std::max(box[3], point[1])};
  };
  // A corner of the picture counts if the outline winds around a point just inside it.
  for (const Point& corner : {Point{0, 0}, Point{size[0], 0}, Point{0, size[1]}, size}) {
    const Point probe{std::abs(corner[0] - 0.01F), std::abs(corner[1] - 0.01F)};
    bool inside = false;
    for (std::size_t i = 0; i < polygon.size(); ++i) {
      const Point& a = polygon[i];
      const Point& b = polygon[(i + 1) % polygon.size()];
      if ((a[1] > probe[1]) != (b[1] > probe[1]))
        inside ^= probe[0] < std::lerp(a[0], b[0], (probe[1] - a[1]) / (b[1] - a[1]));
    }
    if (inside) include(corner);
  }
  for (std::size_t i = 0; i < polygon.size(); ++i) {
    const Point& a = polygon[i];
    const Point& b = polygon[(i + 1) % polygon.size()];
    if (on_border(a, b, 0) || on_border(a, b, 1)) continue;
    include(a);
    include(b);
  }
  return box;
}

Polygon cut_to(Polygon polygon, const Point& size) {
  for (const int axis : {0, 1}) polygon = cut(cut(polygon, axis, 0, 1), axis, size[axis], -1);
  return polygon;
}

/// Cuts each polygon of an outline, drops those of which nothing is left, and gives the box around the rest.
Box cut_parts(Polygon& outline, std::vector<std::int64_t>& parts, const Point& size) {
  const Polygon whole = std::exchange(outline, {});
  Box all{size[0], size[1], 0, 0};
  auto next = whole.begin();
  for (const std::int64_t count : std::exchange(parts, {})) {
    const auto end = next + std::clamp<std::int64_t>(count, 0, whole.end() - next);
    const Polygon part = cut_to({std::exchange(next, end), end}, size);
    const Box box = bounds(part, size);
    if (box[0] >= box[2] || box[1] >= box[3]) continue;
    all = {std::min(all[0], box[0]), std::min(all[1], box[1]), std::max(all[2], box[2]),
           std::max(all[3], box[3])};
    outline.insert(outline.end(), part.begin(), part.end());
    parts.push_back(std::ssize(part));
  }
  return all;
}

}  // namespace

std::vector<std::span<const Point>> parts_of(const Objects& objects, std::size_t i) {
  if (objects.polygons.empty() || objects.polygons[i].empty()) return {};
  std::span<const Point> rest = objects.polygons[i];
  if (objects.polygon_parts.empty()) return {rest};
  std::vector<std::span<const Point>> parts;
  for (const std::int64_t count : objects.polygon_parts[i]) {
    parts.push_back(rest.first(std::clamp<std::int64_t>(count, 0, std::ssize(rest))));
    rest = rest.subspan(parts.back().size());
  }
  return parts;
}

void measure(Objects& objects) {
  if (objects.areas.size() != objects.boxes.size()) objects.areas.assign(objects.boxes.size(), 0);
  for (std::size_t i = 0; i < objects.areas.size(); ++i) {
    if (!(objects.areas[i] > 0)) objects.areas[i] = static_cast<float>(extent_of(objects, i));
  }
}

void map_axis(Objects& objects, int axis, double factor, double offset) {
  for (float& area : objects.areas) area *= static_cast<float>(std::abs(factor));
  const auto map = [&](float& value) { value = static_cast<float>(value * factor + offset); };
  for (Box& box : objects.boxes) {
    map(box[axis]);
    map(box[axis + 2]);
    if (factor < 0) std::swap(box[axis], box[axis + 2]);
  }
  for (Polygon& polygon : objects.polygons)
    for (Point& point : polygon) map(point[axis]);
  for (auto& keypoints : objects.keypoints)
    for (auto& keypoint : keypoints)
      if (keypoint[2] != 0) map(keypoint[axis]);
}

void map_points(Objects& objects, const image::Homography& map) {
  const auto mapped = [&](float x, float y) {
    const auto [u, v] = map(x, y);
    return Point{static_cast<float>(u), static_cast<float>(v)};
  };
  for (std::size_t i = 0; i < objects.boxes.size(); ++i) {
    Box& box = objects.boxes[i];
    const std::array corners{mapped(box[0], box[1]), mapped(box[2], box[1]), mapped(box[2], box[3]),
                             mapped(box[0], box[3])};
    if (!objects.areas.empty()) objects.areas[i] *= static_cast<float>(enclosed_by(corners) / area_of(box));
    for (const int axis : {0, 1})
      std::tie(box[axis], box[axis + 2]) =
          std::minmax({corners[0][axis], corners[1][axis], corners[2][axis], corners[3][axis]});
  }
  for (Polygon& polygon : objects.polygons)
    for (Point& point : polygon) point = mapped(point[0], point[1]);
  for (auto& keypoints : objects.keypoints)
    for (auto& keypoint : keypoints)
      if (keypoint[2] != 0) std::ranges::copy(mapped(keypoint[0], keypoint[1]), keypoint.begin());
}

void keep_only(Objects& objects, const Places& places) {
  Objects all = std::exchange(objects, {.image_id = objects.image_id, .text_id = objects.text_id});
  each_list(objects, all, [&](auto& to, auto& from) { to = chosen(std::move(from), places); });
}

void drop_flat(Objects& objects) {
  keep_if(objects, [&](std::size_t i) {
    const auto [x1, y1, x2, y2] = objects.boxes[i];
    return x1 < x2 && y1 < y2;
  });
}

void convert_boxes(Objects& objects, BoxFormat format) {
  for (Box& box : objects.boxes) {
    const auto [x1, y1, x2, y2] = box;
    if (format == BoxFormat::xywh) box = {x1, y1, x2 - x1, y2 - y1};
    if (format == BoxFormat::cxcywh) box = {(x1 + x2) / 2, (y1 + y2) / 2, x2 - x1, y2 - y1};
  }
}

Places clip(Objects& objects, const Shape& shape, Refit refit) {
  const Point size{static_cast<float>(shape.width), static_cast<float>(shape.height)};
  Places kept;
  for (std::size_t i = 0; i < objects.boxes.size(); ++i) {
    Box& box = objects.boxes[i];
    const bool sticks_out = box[0] < 0 || box[1] < 0 || box[2] > size[0] || box[3] > size[1];
    const double whole = sticks_out && !objects.areas.empty() ? extent_of(objects, i) : 0;
    for (int side = 0; side < 4; ++side) box[side] = std::clamp(box[side], 0.0F, size[side % 2]);
    if (has_outline(objects, i)) {
      Polygon& polygon = objects.polygons[i];
      const Box around = objects.polygon_parts.empty()
                             ? bounds(polygon = cut_to(std::move(polygon), size), size)
                             : cut_parts(polygon, objects.polygon_parts[i], size);
      if (sticks_out || refit == Refit::all) box = around;
    }
    if (whole > 0) objects.areas[i] *= static_cast<float>(std::min(extent_of(objects, i) / whole, 1.0));
    if (box[0] < box[2] && box[1] < box[3]) kept.push_back(i);
  }
  if (kept.size() < objects.boxes.size()) keep_only(objects, kept);
  for (auto& keypoints : objects.keypoints)
    for (auto& point : keypoints)
      if (point[0] < 0 || point[0] > size[0] || point[1] < 0 || point[1] > size[1]) point = {};
  return kept;
}

void swap_sides(Objects& objects, const std::vector<int>& flip_idx) {
  for (auto& keypoints : objects.keypoints) {
    if (keypoints.size() != flip_idx.size()) continue;
    const auto before = keypoints;
    for (std::size_t i = 0; i < before.size(); ++i) keypoints[i] = before[flip_idx[i]];
  }
}

}  // namespace lumi_pack::transform

lumi_pack::Objects lumi_pack::detail::cut_outlines(Objects objects, const Shape& shape) {
  constexpr float speck = 1e-6F;  // A box of this size is never cut, so no object is dropped.
  objects.boxes.assign(objects.polygons.size(), {0, 0, speck, speck});
  transform::clip(objects, shape, transform::Refit::cut);
  transform::measure(objects);
  return objects;
}
