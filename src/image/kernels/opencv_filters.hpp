#pragma once

#include "image/planes.hpp"

// Rare filters for which OpenCV's result is the reference. All planes are in scratch memory.
namespace lumi_pack::image {

/// `size` is odd.
[[nodiscard]] Planes box_blur(const Planes& from, int size, Scratch& scratch);
[[nodiscard]] Planes median_blur(const Planes& from, int size, Scratch& scratch);

/// Equalises the lightness in each of 8 x 8 tiles, and no more steeply than `clip_limit`.
[[nodiscard]] Planes clahe(const Planes& from, double clip_limit, Scratch& scratch);

}  // namespace lumi_pack::image
