#pragma once

#include <vector>

#include <span>
#include "image/kernels/warp.hpp"
#include "lumi_pack/image.hpp"

// What operations do to boxes, polygons and keypoints.
namespace lumi_pack::transform {

using Point = std::array<float, 2>;
using Polygon = std::vector<Point>;
using Box = std::array<float, 4>;

[[nodiscard]] inline float area_of(const Box& box) { return (box[2] - box[0]) * (box[3] - box[1]); }

/// The polygons of one object. None if it has only a box.
[[nodiscard]] std::vector<std::span<const Point>> parts_of(const Objects& objects, std::size_t i);

/// Gives each object that lacks an area that of its outline or box.
void measure(Objects& objects);

/// Maps one coordinate of everything, 0 for x and 1 for y. Absent keypoints have no place to move.
void map_axis(Objects& objects, int axis, double factor, double offset);

/// Maps every point. A box becomes the box around its four corners.
void map_points(Objects& objects, const image::Homography& map);

/// Calls `visit` with each list of `objects` that has an item for every object, and its twin in `other`.
template <class Visit>
void each_list(Objects& objects, Objects& other, Visit visit) {
  visit(objects.labels, other.labels);
  visit(objects.boxes, other.boxes);
  visit(objects.areas, other.areas);
  visit(objects.polygons, other.polygons);
  visit(objects.keypoints, other.keypoints);
  visit(objects.polygon_parts, other.polygon_parts);
  for (auto& [name, values] : other.keys) visit(objects.keys[name], values);
}

using Places = std::vector<std::size_t>;

/// The items at these places. An empty list stays empty.
template <class Item>
[[nodiscard]] std::vector<Item> chosen(std::vector<Item> items, const Places& places) {
  std::vector<Item> result;
  if (items.empty()) return result;
  result.reserve(places.size());
  for (const std::size_t place : places) result.push_back(std::move(items[place]));
  return result;
}
void keep_only(Objects& objects, const Places& places);
/// `keeps` gets an object's place.
template <class Keeps>
void keep_if(Objects& objects, Keeps keeps) {
  Places kept;
  for (std::size_t i = 0; i < objects.boxes.size(); ++i) {
    if (keeps(i)) kept.push_back(i);
  }
  if (kept.size() < objects.boxes.size()) keep_only(objects, kept);
}
/// Drops the objects whose box has no area.
void drop_flat(Objects& objects);

/// The boxes are corners until then.
void convert_boxes(Objects& objects, BoxFormat format);

/// Which boxes become the box around what is left of their outline.
enum class Refit { all, cut };

/// Cuts everything to a picture of `shape`, and drops the objects that lie outside it. Returns the former
/// places of those that are left.
Places clip(Objects& objects, const Shape& shape, Refit refit = Refit::all);

/// Gives each keypoint its mirror's number.
void swap_sides(Objects& objects, const std::vector<int>& flip_idx);

}  // namespace lumi_pack::transform
