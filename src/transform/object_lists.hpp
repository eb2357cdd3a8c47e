#pragma once

#include "image/kernels/warp.hpp"
#include "lumi_pack/image.hpp"

// What Mosaic and RandomWarp do to the objects of a picture.
namespace lumi_pack::transform {

/// Both are of one dataset. The picture keeps its id.
void append(Objects& objects, Objects more);

/// As `clip`, but without `cut_polygons` those stay whole.
void confine(Objects& objects, const Shape& shape, bool cut_polygons);

/// Maps the objects from one picture into another, and drops those that are too small, too thin or mostly out
/// of sight, as YOLO does. `scale` is by how much `map` enlarges. A box holds what lies inside both pictures,
/// even if its polygon stays whole.
void warp_objects(Objects& objects, const Shape& input, const image::Homography& map, double scale,
                  const Shape& output, bool cut_polygons);

}  // namespace lumi_pack::transform
