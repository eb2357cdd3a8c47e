#pragma once

#include <array>
#include <vector>

#include "image/kernels/warp.hpp"
#include "transform/script.hpp"

// Each adds an operation to a script, which does what Pillow's `Image.transform` or `Image.rotate` does.
namespace lumi_pack::transform {

using image::Homography;

struct Sampling {
  Interpolation interpolation;  ///< Not `random`.
  std::array<int, 3> fill;
};

/// `to_source` takes the result's coordinates to the picture's.
void warp(Script& script, const Homography& to_source, const Sampling& sampling);

/// Anticlockwise, about `center` or, if that is empty, the middle. With `expand` the result holds it all.
void rotate(Script& script, double degrees, const Sampling& sampling, bool expand = false,
            const std::vector<double>& center = {});

/// Each pixel shows what was so far to the right of it and below it.
[[nodiscard]] inline Homography shifted(double x, double y) { return {{1, 0, x, 0, 1, y, 0, 0, 1}}; }
/// The same, for a shift across that grows downwards, and one downwards that grows across.
[[nodiscard]] inline Homography sheared(double x, double y) { return {{1, x, 0, y, 1, 0, 0, 0, 1}}; }

/// A map between two pictures, once its own coordinates are scaled by `from` and its results by `to`.
[[nodiscard]] inline Homography rescaled(const Homography& map, const Scale& from, const Scale& to) {
  return Homography{{to.x, 0, 0, 0, to.y, 0, 0, 0, 1}}.after(map).after(
      {{1 / from.x, 0, 0, 0, 1 / from.y, 0, 0, 0, 1}});
}

}  // namespace lumi_pack::transform
