#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "image/kernels/opencv_filters.hpp"
#include "transform/operations/geometry.hpp"
#include "transform/steps/albumentations/kinds.hpp"

namespace lumi_pack::transform::albumentations {
namespace {

/// Cuts each side into cells, and stretches each cell by a factor of its own.
struct GridDistortion {
  explicit GridDistortion(const Settings& settings)
      : sampling(settings.sampling()),
        cells(settings.whole("num_steps", 1, Checker::max_side)),
        limits(settings.range("distort")),
        normalized(settings.flag("normalized")),
        ends_at_edge(settings.flag("ends_at_edge")) {}

  /// After the whole cells comes one that the side may cut short. Pixels after that show the first.
  [[nodiscard]] std::vector<float> draw_side(int side, io::Random& random) const {
    const int cell = side / cells;
    std::vector<double> factors(cells + 1);
    for (double& factor : factors) factor = 1 + draw_from(limits, random);
    if (normalized) {
      factors.back() *= 1.0 * std::min(side - cells * cell, cell) / cell;
      const double correction = 1.0 * side / cell / std::accumulate(factors.begin(), factors.end(), 0.0);
      for (double& factor : factors) factor *= correction;
    }
    std::vector<float> places(side);
    double from = 0;
    for (int i = 0; i <= cells; ++i) {
      const int count = std::min(cell, side - i * cell);
      const double to = ends_at_edge && count < cell ? side : from + cell * factors[i];
      for (int k = 0; k < count; ++k)
        places[i * cell + k] = static_cast<float>(from + (to - from) * k / std::max(count - 1, 1));
      from = to;
    }
    return places;
  }

  void operator()(Script& script, io::Random& random) const {
    if (std::min(script.shape.width, script.shape.height) < cells)
      too_small(script, "GridDistortion", cells, cells, "lower num_steps");
    const std::vector<float> across = draw_side(script.shape.width, random);
    const std::vector<float> down = draw_side(script.shape.height, random);
    const auto row = [=](int x, int y, std::span<float> xs, std::span<float> ys) {
      std::copy_n(&across[x], xs.size(), xs.data());
      std::ranges::fill(ys, down[y]);
    };
    opencv_remap(script, row, sampling);
  }

  OpencvSampling sampling;
  int cells;
  Range limits;
  bool normalized;
  bool ends_at_edge;
};

/// Shifts each pixel by blurred noise.
struct Elastic {
  explicit Elastic(const Settings& settings)
      : sampling(settings.sampling()),
        alpha(settings.number("alpha")),
        sigma(settings.number("sigma", 1 / Settings::most, Checker::max_side)),
        size(settings.whole("size", 0)),
        noise_border(static_cast<PaddingMode>(
            settings.whole("noise_border", 1, static_cast<int>(PaddingMode::symmetric)))),
        fields(settings.flag("same_dxdy") ? 1 : 2),
        gaussian(settings.flag("gaussian")),
        as_one(settings.flag("as_one")),
        jitter(settings.number("alpha_affine")) {}

  /// The shifts across, and after them those down, before they are multiplied by alpha.
  [[nodiscard]] std::vector<float> shifts(const Shape& shape, io::Random random) const {
    std::vector<float> values(std::size_t{1} * fields * shape.height * shape.width);
    float peak = 0;
    for (float& value : values) {
      const auto even = static_cast<float>(random.uniform(-1, 1));
      value = even;
      if (gaussian)
        value = std::sqrt(-2 * std::log(static_cast<float>(1 - random.uniform()))) *
                std::cos(std::numbers::pi_v<float> * even);
      peak = std::max(peak, std::abs(value));
    }
    if (gaussian && as_one && peak > 0) {
      for (float& value : values) value /= peak;
    }
    const Shape planes =
        as_one ? Shape{fields * shape.height, shape.width, 1} : Shape{shape.height, shape.width, fields};
    const auto grid = image::Grid::planar(values.data(), image::Number::float32, planes);
    for (int band = 0; band < grid.bands; ++band)
      image::opencv_gaussian_blur(grid.band(band), size, sigma, noise_border);
    return values;
  }

  /// Moves three corners of a square. Albumentations takes half the height for its middle's x.
  void add_jitter(Script& script, io::Random& random) const {
    const int x = script.shape.height / 2;
    const int y = script.shape.width / 2;
    const double half = std::max(std::min(script.shape.width, script.shape.height) / 3, 1);
    const image::Homography corners{{x + half, x + half, x - half, y + half, y - half, y - half, 1, 1, 1}};
    image::Homography moved = corners;
    for (int i = 0; i < 6; ++i) moved.m[i] += random.uniform(-jitter, jitter);
    const std::array m = moved.after(corners.inverse()).m;
    opencv_warp(script, {{m[0], m[1], m[2], m[3], m[4], m[5], 0, 0, 1}}, sampling);
  }

  void operator()(Script& script, io::Random& random) const {
    if (jitter != 0) add_jitter(script, random);
    // The shifts are costly, so they are made only once they are needed, and once for a picture and its
    // masks.
    const auto made = std::make_shared<std::vector<float>>();
    const auto row = [*this, made, shape = script.shape, seed = random.next()](
                         int x, int y, std::span<float> xs, std::span<float> ys) {
      if (made->empty()) *made = shifts(shape, {seed});
      const float* across = made->data() + std::ptrdiff_t{y} * shape.width + x;
      const float* down = across + (fields - 1) * made->size() / 2;
      for (int i = 0; i < std::ssize(xs); ++i) {
        xs[i] = static_cast<float>(x + i + alpha * across[i]);
        ys[i] = static_cast<float>(y + alpha * down[i]);
      }
    };
    opencv_remap(script, row, sampling);
  }

  OpencvSampling sampling;
  double alpha;
  double sigma;
  int size;  ///< Of the blur, or 0 to follow from the sigma.
  PaddingMode noise_border;
  int fields;
  bool gaussian;
  bool as_one;  ///< Whether both fields are blurred as one tall picture, and Gaussian noise is scaled to a
                ///< peak of 1.
  double jitter;
};

}  // namespace

DefinitionPtr grid_distortion(const Settings& settings) {
  return step_of({"GridDistortion", true, Effect::moves, Takes::planes}, GridDistortion(settings));
}

// A lens whose first two radial coefficients are the same. Its axis lies "shift" whole pixels and "offset"
// off the picture's middle.
DefinitionPtr optical_distortion(const Settings& settings) {
  const auto draw = [sampling = settings.sampling(), limits = settings.range("distort"),
                     shifts = settings.range("shift"),
                     offset = settings.number("offset")](Script& script, io::Random& random) {
    const double strength = static_cast<float>(draw_from(limits, random));
    const double shift_x = round_even(draw_from(shifts, random)) + offset;
    const double shift_y = round_even(draw_from(shifts, random)) + offset;
    const double width = script.shape.width;
    const double height = script.shape.height;
    const auto row = [=](int x, int y, std::span<float> xs, std::span<float> ys) {
      const double down = y - (height - 1) / 2;
      for (int i = 0; i < std::ssize(xs); ++i) {
        const double across = x + i - (width - 1) / 2;
        const double square = across * across / (width * width) + down * down / (height * height);
        const double factor = 1 + strength * square * (1 + square);
        xs[i] = static_cast<float>(across * factor + (width - 1) / 2 + shift_x);
        ys[i] = static_cast<float>(down * factor + (height - 1) / 2 + shift_y);
      }
    };
    opencv_remap(script, row, sampling);
  };
  return step_of({"OpticalDistortion", true, Effect::moves, Takes::planes}, draw);
}

DefinitionPtr elastic_transform(const Settings& settings) {
  return step_of({"ElasticTransform", true, Effect::moves, Takes::planes}, Elastic(settings));
}

}  // namespace lumi_pack::transform::albumentations
