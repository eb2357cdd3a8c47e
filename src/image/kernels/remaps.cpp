// The taps of blurs, borders and warps on deep pictures. Those of a resize are in taps.cpp.

#include <algorithm>
#include <array>
#include <cmath>

#include "image/kernels/border.hpp"
#include "image/kernels/remap.hpp"

namespace lumi_pack::image {
namespace {

/// Along one axis of `size` pixels, of which those from `held` on are there.
Mix gaussian_mix(int size, int taps, double sigma, int held, int first, int count) {
  Mix mix;
  for (int i = 0; i < count; ++i) mix.nearest.push_back(first + i - held);
  mix.add_taps(taps);
  const int reach = taps / 2;
  const auto bell = [&](int tap) { return std::exp(-0.5 * std::pow((tap - reach) / sigma, 2)); };
  double total = 0;
  for (int tap = 0; tap < taps; ++tap) total += bell(tap);
  for (int tap = 0; tap < taps; ++tap) {
    const double weight = bell(tap) / total;
    for (int i = 0; i < count; ++i)
      mix.set(i, tap, border_source(first + i + tap - reach, size, PaddingMode::reflect) - held, weight);
  }
  return mix;
}

Mix border_mix(int size, PaddingMode mode, int held, int first, int count) {
  Mix mix;
  for (int i = 0; i < count; ++i) {
    const int source = border_source(first + i, size, mode);
    mix.nearest.push_back(source < 0 ? -1 : source - held);
  }
  return mix;
}

/// The weights of the pixels around a place that lies `t` past the middle of one. The cubic is Pillow's.
std::array<double, 4> warp_weights(double t, int taps) {
  if (taps == 2) return {1 - t, t};
  return {((2 - t) * t - 1) * t, (t - 2) * t * t + 1, ((1 - t) * t + 1) * t, (t - 1) * t * t};
}

}  // namespace

void Mix::add_taps(int taps) {
  sources.resize(taps * nearest.size());
  weights.resize(sources.size());
}

Remap blurring(const Shape& shape, const Shape& kernel, double sigma, const Rect& held, const Rect& part) {
  return {part.width, part.height, gaussian_mix(shape.width, kernel.width, sigma, held.x, part.x, part.width),
          gaussian_mix(shape.height, kernel.height, sigma, held.y, part.y, part.height)};
}

Remap bordering(const Shape& shape, PaddingMode mode, const Rect& held, const Rect& part) {
  return {part.width, part.height, border_mix(shape.width, mode, held.x, part.x, part.width),
          border_mix(shape.height, mode, held.y, part.y, part.height)};
}

Remap warping(const Warp& warp, const Rect& held, const Rect& part) {
  Remap remap{part.width, part.height};
  Mix& mix = remap.across;
  mix.nearest.assign(std::size_t{1} * part.width * part.height, -1);
  int taps = warp.interpolation == Interpolation::bicubic ? 4 : 2;
  if (warp.interpolation == Interpolation::nearest) taps = 0;
  mix.add_taps(taps * taps);
  const auto pixel = [&](int x, int y) {
    return std::clamp(y - held.y, 0, held.height - 1) * held.width +
           std::clamp(x - held.x, 0, held.width - 1);
  };
  std::size_t output = 0;
  for (int y = part.y; y < part.bottom(); ++y) {
    for (int x = part.x; x < part.right(); ++x, ++output) {
      const auto [u, v] = warp.to_source(x + 0.5, y + 0.5);
      if (!(u >= 0 && u < warp.width && v >= 0 && v < warp.height)) continue;
      mix.nearest[output] = pixel(static_cast<int>(u), static_cast<int>(v));
      if (taps == 0) continue;
      const int left = static_cast<int>(std::floor(u + 0.5)) - 1;
      const int top = static_cast<int>(std::floor(v + 0.5)) - 1;
      const std::array across = warp_weights(u - 0.5 - left, taps);
      const std::array down = warp_weights(v - 0.5 - top, taps);
      const int before = taps / 2 - 1;
      for (int j = 0; j < taps; ++j) {
        for (int i = 0; i < taps; ++i)
          mix.set(output, j * taps + i, pixel(left + i - before, top + j - before), across[i] * down[j]);
      }
    }
  }
  return remap;
}

}  // namespace lumi_pack::image
