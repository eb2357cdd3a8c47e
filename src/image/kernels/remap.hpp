#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "image/kernels/resample.hpp"
#include "image/kernels/warp.hpp"

// The kernels for deep pictures. Each works on one *plane*: a band as floats, row by row, with no gaps.
namespace lumi_pack::image {

/// For each of several outputs, the inputs that it is made from.
struct Mix {
  std::vector<std::int32_t> nearest;  ///< The input under each output, or -1 where that is filled.
  /// The first tap of every output, then the second, and so on. Without taps, an output is its nearest input.
  std::vector<std::int32_t> sources;
  std::vector<float> weights;

  /// Makes room for taps that weigh nothing.
  void add_taps(int taps);
  void set(std::size_t output, int tap, int source, double weight) {
    sources[tap * nearest.size() + output] = source;
    weights[tap * nearest.size() + output] = static_cast<float>(weight);
  }
};

/// How one plane becomes another, worked out once for all bands. It is a resize, a blur, a border or a warp.
/// In the functions that make one, `held` is the part of the input that the plane is, and `part` is the part
/// of the output that is wanted.
struct Remap {
  int width = 0;  ///< Of the output.
  int height = 0;
  Mix across;
  Mix down;  ///< Empty for a warp, whose `across` takes the whole plane for one row.

  [[nodiscard]] bool blends() const { return !across.weights.empty(); }

  /// Inputs that are not finite or equal `nodata` are holes. An output over a hole is that hole, and all
  /// others are blended from the inputs that are none. If nothing blends, any 32 bits are copied as they are.
  void run(std::span<const float> from, int from_width, float fill, float nodata, float* to,
           Scratch& scratch) const;
};

/// It holds `resample.needs(part)`.
[[nodiscard]] Remap resizing(const Resample& resample, const Rect& part);
/// As torchvision's `gaussian_blur` of a picture of that shape.
[[nodiscard]] Remap blurring(const Shape& shape, const Shape& kernel, double sigma, const Rect& held,
                             const Rect& part);
/// `part` is in the input's coordinates, and reaches past it.
[[nodiscard]] Remap bordering(const Shape& shape, PaddingMode mode, const Rect& held, const Rect& part);
[[nodiscard]] Remap warping(const Warp& warp, const Rect& held, const Rect& part);

}  // namespace lumi_pack::image
