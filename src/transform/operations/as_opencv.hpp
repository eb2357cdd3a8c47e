#pragma once

#include "image/kernels/sampling.hpp"
#include "transform/script.hpp"

// Each adds an operation that moves a picture as OpenCV does, and a mask by OpenCV's nearest neighbour. None
// cuts objects to the result. A value that stands for no data is blended like any other.
namespace lumi_pack::transform {

struct OpencvSampling {
  image::Sampler picture;
  int fill_of_masks = 0;
};

void opencv_resize(Script& script, int width, int height, image::OpencvFilter filter);

/// `to_result` is affine, and has a pixel's middle at whole coordinates.
void opencv_warp(Script& script, const image::Homography& to_result, const OpencvSampling& sampling);

/// Objects cannot follow it.
void opencv_remap(Script& script, image::RowOfPlaces places, const OpencvSampling& sampling);

}  // namespace lumi_pack::transform
