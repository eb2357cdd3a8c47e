#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

// The shapes that annotation tools draw, each as the box and the outline that an object has in a pack. All
// are in pixels, with y downwards. The functions throw DataError with the bare cause.
namespace lumi_pack::layout {

using Spot = std::array<float, 2>;
using Corners = std::array<float, 4>;  ///< x1, y1, x2, y2.

struct Figure {
  Corners box{};
  /// Polygons without holes, which together cover the shape. None for an upright box.
  std::vector<std::vector<Spot>> outline;

  [[nodiscard]] bool has_area() const { return box[2] > box[0] && box[3] > box[1]; }
  /// Makes it cover `other` too.
  void add(Figure other);
};

/// A number that is fit to be a coordinate. `what` is for the message.
[[nodiscard]] float coordinate(std::optional<double> value, std::string_view what);

/// Whether a box is so small that its numbers may be shares of the picture's size, and not pixels.
[[nodiscard]] inline bool may_be_shares(const Corners& box) {
  return box[0] < 2 && box[1] < 2 && box[2] < 2 && box[3] < 2;
}

/// Between any two opposite corners.
[[nodiscard]] Figure box_figure(const Corners& corners);
/// That box, turned clockwise about `pivot`, which is by default its centre.
[[nodiscard]] Figure turned_box_figure(const Corners& corners, float degrees, std::optional<Spot> pivot = {});
[[nodiscard]] Figure polygon_figure(std::vector<Spot> points);
[[nodiscard]] Figure ellipse_figure(Spot centre, Spot radii, float degrees = 0);

/// These have no area of their own, so they get the 10 pixels of width that Labelme's masks give them.
[[nodiscard]] Figure dots_figure(std::span<const Spot> points);
[[nodiscard]] Figure line_figure(std::span<const Spot> points);

/// Exactly the painted pixels of a patch whose top left corner is at `origin`. `runs` go through it row by
/// row, and count by turns the pixels that are not painted and those that are.
[[nodiscard]] Figure painted_figure(std::span<const std::uint64_t> runs, Spot origin, int width, int height);

}  // namespace lumi_pack::layout
