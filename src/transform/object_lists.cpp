#include "transform/object_lists.hpp"

#include <algorithm>

#include "transform/objects.hpp"

namespace lumi_pack::transform {
namespace {

constexpr float least_side = 2;
constexpr float most_aspect = 100;
// Of the box's area. A polygon gives a tight box however little of it is left.
constexpr double least_share = 0.1;
constexpr double least_share_of_polygon = 0.01;

}  // namespace

void append(Objects& objects, Objects more) {
  each_list(objects, more, [](auto& to, auto& from) { std::ranges::move(from, std::back_inserter(to)); });
}

void confine(Objects& objects, const Shape& shape, bool cut_polygons) {
  Objects whole = cut_polygons ? Objects() : objects;
  const Places kept = clip(objects, shape);
  if (cut_polygons) return;
  objects.polygons = chosen(std::move(whole.polygons), kept);
  objects.polygon_parts = chosen(std::move(whole.polygon_parts), kept);
}

void warp_objects(Objects& objects, const Shape& input, const image::Homography& map, double scale,
                  const Shape& output, bool cut_polygons) {
  Objects whole = cut_polygons ? Objects() : objects;
  Places origins = clip(objects, input);
  const auto keep = [&](const Places& places) {
    keep_only(objects, places);
    origins = chosen(std::move(origins), places);
  };

  Places kept;
  for (std::size_t i = 0; i < objects.boxes.size(); ++i) {
    const auto [x1, y1, x2, y2] = objects.boxes[i];
    // What reaches past the horizon has no box.
    if (std::min({map.depth(x1, y1), map.depth(x2, y1), map.depth(x1, y2), map.depth(x2, y2)}) > 0)
      kept.push_back(i);
  }
  if (kept.size() < objects.boxes.size()) keep(kept);

  const auto before = objects.boxes;
  map_points(objects, map);
  const Places places = clip(objects, output);
  origins = chosen(std::move(origins), places);
  kept.clear();
  for (std::size_t i = 0; i < places.size(); ++i) {
    const auto& old = before[places[i]];
    const auto& box = objects.boxes[i];
    const auto [shorter, longer] = std::minmax({box[2] - box[0], box[3] - box[1]});
    const bool outlined = !objects.polygons.empty() && !objects.polygons[i].empty();
    const double least_area = (outlined ? least_share_of_polygon : least_share) * (old[2] - old[0]) *
                              (old[3] - old[1]) * scale * scale;
    if (shorter > least_side && longer < most_aspect * shorter && shorter * longer > least_area)
      kept.push_back(i);
  }
  keep(kept);
  if (cut_polygons) return;

  keep_only(whole, origins);
  map_points(whole, map);
  objects.polygons = std::move(whole.polygons);
  objects.polygon_parts = std::move(whole.polygon_parts);
}

}  // namespace lumi_pack::transform
