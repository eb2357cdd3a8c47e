#include "layout/read/drawings/shapes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "lumi_pack/error.hpp"
#include "sample/kinds/run_lengths.hpp"

namespace lumi_pack::layout {
namespace {

constexpr double max_coordinate = 1e9;
constexpr int ellipse_points = 64;
constexpr float pen_radius = 5;

Spot turned_about(Spot point, Spot pivot, float degrees) {
  const double angle = degrees * std::numbers::pi / 180;
  const double x = point[0] - pivot[0];
  const double y = point[1] - pivot[1];
  return {static_cast<float>(pivot[0] + x * std::cos(angle) - y * std::sin(angle)),
          static_cast<float>(pivot[1] + x * std::sin(angle) + y * std::cos(angle))};
}

}  // namespace

void Figure::add(Figure other) {
  if (outline.empty() && box == Corners{}) box = other.box;
  box = {std::min(box[0], other.box[0]), std::min(box[1], other.box[1]), std::max(box[2], other.box[2]),
         std::max(box[3], other.box[3])};
  std::ranges::move(other.outline, std::back_inserter(outline));
}

float coordinate(std::optional<double> value, std::string_view what) {
  if (!value || !(std::abs(*value) < max_coordinate))
    throw DataError(fmt::format("expected a number for {}", what));
  return static_cast<float>(*value);
}

Figure box_figure(const Corners& corners) {
  return {{std::min(corners[0], corners[2]), std::min(corners[1], corners[3]),
           std::max(corners[0], corners[2]), std::max(corners[1], corners[3])}};
}

Figure turned_box_figure(const Corners& corners, float degrees, std::optional<Spot> pivot) {
  const auto [x1, y1, x2, y2] = corners;
  if (std::fmod(degrees, 360.0F) == 0 || x1 == x2 || y1 == y2) return box_figure(corners);
  std::vector<Spot> points{{x1, y1}, {x2, y1}, {x2, y2}, {x1, y2}};
  for (Spot& point : points)
    point = turned_about(point, pivot.value_or(Spot{(x1 + x2) / 2, (y1 + y2) / 2}), degrees);
  return polygon_figure(std::move(points));
}

Figure polygon_figure(std::vector<Spot> points) {
  // A click that began a polygon by mistake. Like a box without area, it is left out and counted.
  if (points.size() < 3) return {};
  Figure figure{{points[0][0], points[0][1], points[0][0], points[0][1]}};
  for (const auto [x, y] : points) {
    const auto [x1, y1, x2, y2] = figure.box;
    figure.box = {std::min(x1, x), std::min(y1, y), std::max(x2, x), std::max(y2, y)};
  }
  figure.outline.push_back(std::move(points));
  return figure;
}

Figure ellipse_figure(Spot centre, Spot radii, float degrees) {
  std::vector<Spot> points;
  points.reserve(ellipse_points);
  for (int i = 0; i < ellipse_points; ++i) {
    const double angle = 2 * std::numbers::pi * i / ellipse_points;
    const Spot point{static_cast<float>(centre[0] + radii[0] * std::cos(angle)),
                     static_cast<float>(centre[1] + radii[1] * std::sin(angle))};
    points.push_back(turned_about(point, centre, degrees));
  }
  return polygon_figure(std::move(points));
}

Figure dots_figure(std::span<const Spot> points) {
  Figure figure;
  for (const Spot& point : points) figure.add(ellipse_figure(point, {pen_radius, pen_radius}));
  return figure;
}

Figure line_figure(std::span<const Spot> points) {
  Figure figure;
  for (std::size_t i = 1; i < points.size(); ++i) {
    const auto [x1, y1] = points[i - 1];
    const auto [x2, y2] = points[i];
    const float length = std::hypot(x2 - x1, y2 - y1);
    if (length == 0) continue;
    const float dx = (y2 - y1) / length * pen_radius;
    const float dy = (x1 - x2) / length * pen_radius;
    figure.add(
        polygon_figure({{x1 + dx, y1 + dy}, {x2 + dx, y2 + dy}, {x2 - dx, y2 - dy}, {x1 - dx, y1 - dy}}));
  }
  return figure;
}

Figure painted_figure(std::span<const std::uint64_t> runs, Spot origin, int width, int height) {
  Figure figure;
  for (std::vector<Spot>& strip : sample::outline_of(runs, width, height)) {
    for (Spot& point : strip) point = {origin[0] + point[0], origin[1] + point[1]};
    figure.add(polygon_figure(std::move(strip)));
  }
  return figure;
}

}  // namespace lumi_pack::layout
