// Each blur draws its size from the list "sizes".

#include <algorithm>
#include <cmath>
#include <numbers>

#include "image/kernels/blur.hpp"
#include "image/kernels/opencv_filters.hpp"
#include "lumi_pack/error.hpp"
#include "transform/operations/colour.hpp"
#include "transform/operations/painting.hpp"
#include "transform/steps/albumentations/kinds.hpp"

namespace lumi_pack::transform::albumentations {
namespace {

using Pixel = std::array<int, 2>;

constexpr int half_of_largest_blur = image::max_gaussian_size / 2;
constexpr double gaussian_reach = 3.5;  // In sigmas, where no size is given.

std::vector<double> odd_sizes(const Settings& settings, int least = 3) {
  std::vector<double> sizes = settings.list("sizes", least, image::max_gaussian_size);
  if (std::ranges::any_of(sizes, [](double size) { return size != 0 && std::fmod(size, 2) != 1; }))
    throw UsageError("it has a size that is not odd");
  return sizes;
}

DefinitionPtr square_blur(std::string_view name, const Settings& settings,
                          Planes (*blur)(const Planes&, int, Scratch&)) {
  return recolouring(name, [blur, sizes = odd_sizes(settings)](Script& script, io::Random& random) {
    const int size = static_cast<int>(draw_one(sizes, random));
    add_filter(script, size / 2,
               [=](const Planes& from, Scratch& scratch) { return blur(from, size, scratch); });
  });
}

/// The pixels of a motion blur's line, in a square. Each release of Albumentations draws it in its own way.
struct Motion {
  enum class Line { between_pixels, stretched, one_sided };

  explicit Motion(const Settings& settings)
      : line(static_cast<Line>(settings.whole("line", 0, static_cast<int>(Line::one_sided)))),
        shifts(settings.flag("allow_shifted")),
        degrees(settings.range("angle")),
        direction(settings.range("direction", -1, 1)) {}

  [[nodiscard]] std::vector<Pixel> between_pixels(int size, io::Random& random) const {
    const auto any = [&](int count) { return static_cast<int>(random.below(count)); };
    Pixel from{any(size), any(size)};
    Pixel to{any(size), any(size)};
    if (from[0] == to[0]) to[1] = (from[1] + 1 + any(size - 1)) % size;
    for (int axis = 0; axis < 2 && !shifts; ++axis) {
      const int half = (to[axis] - from[axis]) / 2;
      from[axis] = size / 2 - half;
      to[axis] = size / 2 + half;
    }
    return image::line_pixels(from, to, size);
  }

  [[nodiscard]] std::vector<Pixel> at_an_angle(int size, io::Random& random) const {
    const double angle = draw_from(degrees, random) * std::numbers::pi / 180;
    const double bias = draw_from(direction, random);
    const int reach = size / 2;
    const double first = -reach * (line == Line::stretched ? 1 + std::abs(bias) : 1 - std::max(bias, 0.0));
    const double last = line == Line::stretched ? -first : reach * (1 + std::min(bias, 0.0));
    const int count = line == Line::stretched ? 2 * size : size;
    const double shift_x = shifts ? random.uniform(-1, 1) * reach / 2 : 0;
    const double shift_y = shifts ? random.uniform(-1, 1) * reach / 2 : 0;
    const auto pixel = [&](double place) { return std::clamp(round_even(place), 0, size - 1); };
    std::vector<Pixel> pixels;
    for (int i = 0; i < count; ++i) {
      const double along = first + i * ((last - first) / (count - 1));
      pixels.push_back({pixel(reach + std::cos(angle) * along + shift_x),
                        pixel(reach + std::sin(angle) * along + shift_y)});
    }
    pixels.erase(std::unique(pixels.begin(), pixels.end()), pixels.end());
    return pixels;
  }

  Line line;
  bool shifts;
  Range degrees;
  Range direction;
};

}  // namespace

DefinitionPtr blur(const Settings& settings) { return square_blur("Blur", settings, image::box_blur); }

DefinitionPtr median_blur(const Settings& settings) {
  return square_blur("MedianBlur", settings, image::median_blur);
}

// A size of 0 follows from the sigma. With "as_opencv", a sigma of 0 also follows from the size.
DefinitionPtr gaussian_blur(const Settings& settings) {
  const bool as_opencv = settings.flag("as_opencv");
  const std::vector<double> sizes = odd_sizes(settings, 0);
  const bool needs_sigma = !as_opencv || std::ranges::count(sizes, 0) > 0;
  const Range sigmas = settings.range("sigma", 0, 1.0 * half_of_largest_blur / gaussian_reach);
  if (needs_sigma && sigmas[1] == 0) throw UsageError("its sigma is 0");
  return recolouring("GaussianBlur", [=](Script& script, io::Random& random) {
    const int size = static_cast<int>(draw_one(sizes, random));
    const double sigma = draw_from(sigmas, random);
    const int reach = size > 0 ? size / 2 : static_cast<int>(sigma * gaussian_reach);
    if (!as_opencv) return transform::gaussian_blur(script, 2 * reach + 1, 2 * reach + 1, sigma);
    add_filter(script, reach + 1, [=](const Planes& from, Scratch& scratch) {
      return image::opencv_gaussian_blur(from, size, sigma, scratch);
    });
  });
}

DefinitionPtr motion_blur(const Settings& settings) {
  // A slanted line has up to twice as many pixels as the square's side.
  (void)settings.list("sizes", 3, half_of_largest_blur);
  return recolouring("MotionBlur", [motion = Motion(settings), sizes = odd_sizes(settings)](
                                       Script& script, io::Random& random) {
    const int size = static_cast<int>(draw_one(sizes, random));
    std::vector<Pixel> distances = motion.line == Motion::Line::between_pixels
                                       ? motion.between_pixels(size, random)
                                       : motion.at_an_angle(size, random);
    for (Pixel& pixel : distances) pixel = {pixel[0] - size / 2, pixel[1] - size / 2};
    add_filter(script, size / 2, [distances](const Planes& from, Scratch& scratch) {
      return image::mean_blur(from, distances, scratch);
    });
  });
}

}  // namespace lumi_pack::transform::albumentations
