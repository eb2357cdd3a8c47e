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

/// Cuts everything to a picture of `shape`, and drops the objects that lie outside it.
void clip(Objects& objects, const Shape& shape);

/// Gives each keypoint its mirror's number.
void swap_sides(Objects& objects, const std::vector<int>& flip_idx);

}  // namespace lumi_pack::transform
