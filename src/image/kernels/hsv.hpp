#pragma once

#include "image/planes.hpp"

namespace lumi_pack::image {

/// A change in OpenCV's 8-bit HSV, in which a turn of hue has 180 steps.
struct HsvChange {
  int hue_steps = 0;     ///< Added, from 0 to 179.
  float saturation = 1;  ///< Factors from 0 to 2. The products are clipped and truncated.
  float value = 1;
  int more_saturation = 0;  ///< If either of these is not 0, they are added, and the factors are not used.
  int more_value = 0;
  bool colours_grey = false;  ///< Whether a pixel without saturation gets `more_saturation` too.
};

/// Gives OpenCV's pixels to within a level. `from` has 3 channels and is in scratch memory. The rows of `to`
/// are written up to the next multiple of 32 pixels.
void change_hsv(const Planes& from, const HsvChange& change, bool mirror, const Planes& to, Scratch& scratch);

}  // namespace lumi_pack::image
