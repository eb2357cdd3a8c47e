#pragma once

#include "image/planes.hpp"
#include "lumi_pack/transforms.hpp"

namespace lumi_pack::image {

/// How one direction is scaled: the stretch from `start` to `start + length` of `input` pixels becomes
/// `output` pixels.
struct Axis {
  int input = 0;
  int output = 0;
  double start = 0;
  double length = input;
  /// Whether the filter is never widened, and the nearest pixel is that under the output pixel's corner.
  bool as_opencv = false;
};

/// Pillow's antialiased resize: across and then down, rounding to 8 bits after each.
struct Resample {
  Axis x;
  Axis y;
  Interpolation interpolation = Interpolation::bilinear;

  /// The part of the input that `part` of the output depends on.
  [[nodiscard]] Rect needs(const Rect& part) const;

  /// Fills `to` with `part` of the output. `from` is `needs(part)`, in scratch memory, with the channels of
  /// `to`.
  void run(const Planes& from, const Rect& part, bool mirror, const Planes& to, Scratch& scratch) const;
};

}  // namespace lumi_pack::image
