#pragma once

#include <span>
#include <vector>

#include "image/grid.hpp"
#include "image/kernels/sampling.hpp"

// Rare filters for which OpenCV's result is the reference. All planes are in scratch memory.
namespace lumi_pack::image {

/// `size` is odd.
[[nodiscard]] Planes box_blur(const Planes& from, int size, Scratch& scratch);
[[nodiscard]] Planes median_blur(const Planes& from, int size, Scratch& scratch);
/// If either is 0, OpenCV works it out from the other.
[[nodiscard]] Planes opencv_gaussian_blur(const Planes& from, int size, double sigma, Scratch& scratch);

/// Equalises the lightness in each of so many tiles, across and down, and no more steeply than `clip_limit`.
[[nodiscard]] Planes clahe(const Planes& from, double clip_limit, const std::array<int, 2>& tiles,
                           Scratch& scratch);

/// Encodes and decodes it. OpenCV takes the first channel for blue.
[[nodiscard]] Planes through_jpeg(const Planes& from, int quality, Scratch& scratch);

/// The x and y of the pixels of a line in a square of `size`.
[[nodiscard]] std::vector<std::array<int, 2>> line_pixels(const std::array<int, 2>& from,
                                                          const std::array<int, 2>& to, int size);

/// OpenCV takes no planes whose rows run upwards, so those are copied.
[[nodiscard]] Planes with_rows_downwards(const Planes& from, Scratch& scratch);

// The rest is for one band of uint8 or float32, whose rows have no gaps in them. `nearest` also takes int32.

void opencv_gaussian_blur(const Grid& values, int size, double sigma, PaddingMode border);
void opencv_resize(const Grid& from, OpencvFilter filter, const Grid& to);

class OpencvRemap {
 public:
  OpencvRemap(const Places& places, const Sampler& sampler, Scratch& scratch);
  void run(const Grid& from, int fill, const Grid& to) const;

 private:
  Sampler sampler_;
  std::int16_t* pixels_;  // An x and a y for each place.
  std::uint16_t* fractions_;
};

}  // namespace lumi_pack::image
