#pragma once

#include <array>
#include <span>
#include <vector>

#include "image/planes.hpp"

// All planes are in scratch memory, and no input is changed.
namespace lumi_pack::image {

/// With more taps, their rounding errors could add up to more than a level.
constexpr int max_gaussian_size = 127;

/// Half of a Gaussian of `size` taps, from the middle outwards, without the taps that weigh nothing.
[[nodiscard]] std::vector<std::int16_t> gaussian_weights(int size, double sigma);

/// As torchvision's `gaussian_blur`, to within one level: the picture is reflected at its borders.
[[nodiscard]] Planes gaussian_blur(const Planes& from, std::span<const std::int16_t> across,
                                   std::span<const std::int16_t> down, Scratch& scratch);

/// Pillow's `GaussianBlur`, which is three box blurs in each direction.
class BoxBlurs {
 public:
  static constexpr int max_sigma = 60;  ///< The sum of a box must fit 16 bits.

  explicit BoxBlurs(float sigma);

  /// How far a pixel spreads.
  [[nodiscard]] int reach() const { return passes * (radius + 1); }
  [[nodiscard]] Planes run(const Planes& from, Scratch& scratch) const;

  static constexpr int passes = 3;
  int radius;        ///< The pixels up to this far have `inner_weight`, and the next one has `outer_weight`.
  int inner_weight;  ///< Both are parts of 1 << 24.
  int outer_weight;
};

/// The mean of the pixels at these distances, across and down, to within one level. There are at most
/// `max_gaussian_size`, and the picture is reflected at its borders.
[[nodiscard]] Planes mean_blur(const Planes& from, std::span<const std::array<int, 2>> distances,
                               Scratch& scratch);

/// Pillow's `SMOOTH` filter, which leaves the outermost pixels as they are.
[[nodiscard]] Planes smooth(const Planes& from, Scratch& scratch);

}  // namespace lumi_pack::image
