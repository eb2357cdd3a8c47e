#pragma once

#include "transform/geometry.hpp"

// Instance masks: for each object, the pixels that it covers.
namespace lumi_pack::transform {

/// The float that stands for a polygon's coordinate. It is the nearest one that covers the same pixels.
[[nodiscard]] float polygon_coordinate(double exact);

/// Sets the masks, for a picture of `shape`. An object without an outline covers its box.
void draw_instances(Objects& objects, const Shape& shape);

/// As `Geometry::move`, but the objects come out with masks. Those that they have are moved, if they fit.
void move_instances(Objects& objects, const std::vector<int>& flip_idx, const Geometry& geometry);

}  // namespace lumi_pack::transform
