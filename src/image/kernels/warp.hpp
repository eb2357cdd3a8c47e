#pragma once

#include <array>

#include "image/planes.hpp"
#include "lumi_pack/transforms.hpp"

namespace lumi_pack::image {

/// Takes a point to another: a 3 x 3 matrix by rows, which acts on (x, y, 1).
struct Homography {
  std::array<double, 9> m{1, 0, 0, 0, 1, 0, 0, 0, 1};

  [[nodiscard]] bool affine() const { return m[6] == 0 && m[7] == 0 && m[8] == 1; }
  /// Whether it only scales and shifts.
  [[nodiscard]] bool upright() const { return affine() && m[1] == 0 && m[3] == 0; }
  [[nodiscard]] double depth(double x, double y) const { return m[6] * x + m[7] * y + m[8]; }
  [[nodiscard]] std::array<double, 2> operator()(double x, double y) const {
    return {(m[0] * x + m[1] * y + m[2]) / depth(x, y), (m[3] * x + m[4] * y + m[5]) / depth(x, y)};
  }
  /// Not finite if there is none.
  [[nodiscard]] Homography inverse() const;
  /// First `other`, then this.
  [[nodiscard]] Homography after(const Homography& other) const;
};

/// Pillow's `Image.transform`: each output pixel is sampled, with no antialiasing, where its middle comes
/// from.
struct Warp {
  Homography to_source;  ///< From the output's coordinates to the input's. A pixel's middle is at + 0.5.
  int width = 0;         ///< Of the input.
  int height = 0;
  Interpolation interpolation = Interpolation::nearest;
  std::array<int, 3> fill{};  ///< For what comes from outside the input.

  /// The part of the input that `part` of the output depends on: at least one pixel.
  [[nodiscard]] Rect needs(const Rect& part) const;

  /// Fills `to` with `part` of the output. `from` is `needs(part)`. Both are in scratch memory.
  void run(const Planes& from, const Rect& part, const Planes& to, Scratch& scratch) const;
};

}  // namespace lumi_pack::image
