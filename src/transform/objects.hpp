#pragma once

#include <vector>

#include "image/kernels/warp.hpp"
#include "lumi_pack/image.hpp"

// What operations do to boxes, polygons and keypoints.
namespace lumi_pack::transform {

/// Maps one coordinate of everything, 0 for x and 1 for y. Absent keypoints have no place to move.
void map_axis(Objects& objects, int axis, double factor, double offset);

/// Maps every point. A box becomes the box around its four corners.
void map_points(Objects& objects, const image::Homography& map);

/// Calls `visit` with each list of `objects` that has an item for every object, and its twin in `other`.
template <class Visit>
void each_list(Objects& objects, Objects& other, Visit visit) {
  visit(objects.labels, other.labels);
  visit(objects.boxes, other.boxes);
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

/// Cuts everything to a picture of `shape`, and drops the objects that lie outside it. Returns the former
/// places of those that are left.
Places clip(Objects& objects, const Shape& shape);

/// Gives each keypoint its mirror's number.
void swap_sides(Objects& objects, const std::vector<int>& flip_idx);

}  // namespace lumi_pack::transform
