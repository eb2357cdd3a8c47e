#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <span>

#include "image/kernels/warp.hpp"

// OpenCV's `warpAffine` and `remap`. Unlike Pillow, it has a pixel's middle at whole coordinates, rounds each
// place to a 32nd of a pixel, and blends the border into the picture's edge.
namespace lumi_pack::image {

/// With OpenCV's numbers.
enum class OpencvFilter { nearest, linear, cubic, area, lanczos };

struct Sampler {
  OpencvFilter filter = OpencvFilter::linear;
  PaddingMode border = PaddingMode::constant;
  std::array<int, 3> fill{};
};

/// Where each pixel of a result comes from: `xs[y * row_step + x] + row_xs[y]`, and the same for the ys. A
/// filter drops the bits that it has no use for, so what rounds them has been added.
struct Places {
  static constexpr int bits = 10;      ///< Of a fraction of a pixel.
  static constexpr int used_bits = 5;  ///< By all filters but `nearest`.

  int width = 0;
  int height = 0;
  std::ptrdiff_t row_step = 0;
  std::int32_t* xs = nullptr;
  std::int32_t* ys = nullptr;
  std::int32_t* row_xs = nullptr;
  std::int32_t* row_ys = nullptr;
};

/// The part of a picture that `part` of its warp depends on: at least one pixel.
[[nodiscard]] Rect affine_needs(const Homography& to_source, const Shape& input, const Rect& part,
                                PaddingMode border);
/// Those of `part` of the result, counted from the corner of `held`.
[[nodiscard]] Places affine_places(const Homography& to_source, const Rect& held, const Rect& part,
                                   OpencvFilter filter, Scratch& scratch);

/// Gives the places of the pixels of row `y` from column `x` on.
using RowOfPlaces = std::function<void(int x, int y, std::span<float> xs, std::span<float> ys)>;
[[nodiscard]] Places listed_places(const RowOfPlaces& row, const Rect& part, OpencvFilter filter,
                                   Scratch& scratch);

/// Fills `to` with OpenCV's very pixels. Both are in scratch memory.
void sample(const Planes& from, const Places& places, const Sampler& sampler, const Planes& to,
            Scratch& scratch);

}  // namespace lumi_pack::image
