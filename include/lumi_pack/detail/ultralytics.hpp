#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

// What lumi_pack.ultralytics needs beside the public steps. Not part of the API.
namespace lumi_pack::detail {

/// One of the filters that Ultralytics takes from Albumentations. They see blue as red, as they do there.
struct AlbumentationsFilter {
  enum class Kind { blur, median_blur, to_grey, clahe };

  Kind kind = Kind::blur;
  std::array<double, 2> range{3, 7};  ///< Of a blur's odd size, or of CLAHE's clip limit.
  double p = 0.01;
};

/// As the first step, it applies EXIF rotation even where the dataset's layout does not. What follows must
/// give one size, or keep the picture's in a `ragged` loader.
struct ExifRotation {};

/// One closed outline of an object, which may have several.
struct Outline {
  std::span<const std::array<float, 2>> points;
  std::size_t object = 0;
};

/// Draws `count` objects of a square picture of `side` pixels as masks of `mask_side`. Returns the objects by
/// falling area. `ranks` is one mask, and gets for each pixel the last of them that covers it, counted from 1
/// in that order. `planes`, unless null, is a mask of 0 and 1 for each object. Both must hold zeros.
std::vector<std::int64_t> draw_masks(std::span<const Outline> outlines, std::size_t count, int side,
                                     int mask_side, std::int32_t* ranks, std::uint8_t* planes);

}  // namespace lumi_pack::detail
