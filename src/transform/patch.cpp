#include "transform/patch.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <vector>

namespace lumi_pack::transform {

Patch Patch::within(const image::Rect& part) const {
  const int left = std::max(rect.x, part.x);
  const int top = std::max(rect.y, part.y);
  Patch seen = *this;
  seen.rect = {left - part.x, top - part.y, std::min(rect.right(), part.right()) - left,
               std::min(rect.bottom(), part.bottom()) - top};
  return seen;
}

void Patch::rescale(double across, double down) {
  const auto scaled = [](int place, double factor) { return static_cast<int>(std::lround(place * factor)); };
  const int left = scaled(rect.x, across);
  const int top = scaled(rect.y, down);
  rect = {left, top, scaled(rect.right(), across) - left, scaled(rect.bottom(), down) - top};
}

const float* normal_quantiles() {
  static const std::vector<float> table = [] {
    constexpr int half = 1 << (noise_bits - 1);
    std::vector<float> quantiles(2 * half);
    double x = 0;
    for (int i = 0; i < half; ++i) {
      // Newton's method, from the quantile before.
      for (int round = 0; round < 6; ++round) {
        const double density = std::exp(-x * x / 2) * std::numbers::inv_sqrtpi / std::numbers::sqrt2;
        x -= (std::erf(x / std::numbers::sqrt2) - (i + 0.5) / half) / 2 / density;
      }
      quantiles[half + i] = static_cast<float>(x);
      quantiles[half - 1 - i] = static_cast<float>(-x);
    }
    return quantiles;
  }();
  return table.data();
}

double draw_normal(io::Random& random) { return normal_quantiles()[random.below(1 << noise_bits)]; }

}  // namespace lumi_pack::transform
