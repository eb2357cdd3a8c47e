#pragma once

#include <functional>
#include <string>

#include "transform/definition.hpp"
#include "transform/operations/as_opencv.hpp"

// Albumentations' steps, which follow OpenCV where the others follow Pillow. The Python package reads a
// step's attributes, decides what its release means by them, and names a *kind* from here with plain numbers
// as its settings. A step here always runs: its chance is that of a RandomChoice around it. No step cuts
// boxes to the picture, since the `box_filter` after it must know how much that takes away.
namespace lumi_pack::transform::albumentations {

using Range = std::array<double, 2>;

/// Throws UsageError for a setting that is missing or out of bounds.
class Settings {
 public:
  static constexpr double most = Checker::max_number;

  explicit Settings(const detail::Albumentations& step) : step_(step) {}

  [[nodiscard]] bool has(const std::string& name) const { return step_.settings.contains(name); }
  /// It has `count` numbers or, if that is 0, any but none.
  [[nodiscard]] std::vector<double> list(const std::string& name, double low = -most, double high = most,
                                         std::size_t count = 0) const;
  [[nodiscard]] double number(const std::string& name, double low = -most, double high = most) const;
  [[nodiscard]] int whole(const std::string& name, double low = -most, double high = most) const;
  [[nodiscard]] bool flag(const std::string& name) const { return whole(name, 0, 1) == 1; }
  /// Its ends are put in order.
  [[nodiscard]] Range range(const std::string& name, double low = -most, double high = most) const;

  /// "height" and "width".
  [[nodiscard]] Shape size() const;
  [[nodiscard]] image::OpencvFilter filter() const;
  [[nodiscard]] PaddingMode border() const;
  [[nodiscard]] std::array<int, 3> fill() const;
  /// Those three, and "fill_mask".
  [[nodiscard]] OpencvSampling sampling() const { return {{filter(), border(), fill()}, whole("fill_mask")}; }

  [[nodiscard]] const std::vector<Transform>& transforms() const { return step_.transforms; }

 private:
  const detail::Albumentations& step_;
};

using Draw = std::function<void(Script&, io::Random&)>;
using KnownShape = std::function<Shape(const Shape&)>;

/// Without `known_shape`, its result has its input's shape.
[[nodiscard]] DefinitionPtr step_of(const Traits& traits, Draw draw, KnownShape known_shape = {});
/// A random step for 8-bit photos that leaves every pixel in its place.
[[nodiscard]] DefinitionPtr recolouring(std::string_view name, Draw draw);
/// For a step whose result always has this size, or with zeros, any size.
[[nodiscard]] KnownShape always(const Shape& size);

/// A whole number from one end to the other, both included.
[[nodiscard]] int draw_whole(const Range& range, io::Random& random);
[[nodiscard]] double draw_one(const std::vector<double>& choices, io::Random& random);

/// With a plane for each channel, also if the photo is grey.
[[nodiscard]] Planes all_planes(Canvas& canvas, int channels);

/// Adds an operation that scales and then shifts the keypoints, and nothing else.
void move_keypoints(Script& script, const Scale& scale, double shift);

// affine.cpp
DefinitionPtr affine(const Settings& settings);
// blurs.cpp
DefinitionPtr blur(const Settings& settings);
DefinitionPtr median_blur(const Settings& settings);
DefinitionPtr gaussian_blur(const Settings& settings);
DefinitionPtr motion_blur(const Settings& settings);
// colours.cpp
DefinitionPtr brightness_contrast(const Settings& settings);
DefinitionPtr gamma(const Settings& settings);
DefinitionPtr rgb_shift(const Settings& settings);
DefinitionPtr hue_saturation_value(const Settings& settings);
DefinitionPtr to_gray(const Settings& settings);
DefinitionPtr clahe(const Settings& settings);
DefinitionPtr image_compression(const Settings& settings);
// distortions.cpp
DefinitionPtr grid_distortion(const Settings& settings);
DefinitionPtr optical_distortion(const Settings& settings);
DefinitionPtr elastic_transform(const Settings& settings);
// dropout.cpp
DefinitionPtr coarse_dropout(const Settings& settings);
// noise.cpp
DefinitionPtr gauss_noise(const Settings& settings);
// normalize.cpp
DefinitionPtr normalize(const Settings& settings);
// objects.cpp
DefinitionPtr box_filter(const Settings& settings);
DefinitionPtr shift_keypoints(const Settings& settings);
// sizes.cpp
DefinitionPtr resize(const Settings& settings);
DefinitionPtr max_size(const Settings& settings);
DefinitionPtr crop(const Settings& settings);
DefinitionPtr resized_crop(const Settings& settings);
DefinitionPtr sized_crop(const Settings& settings);
DefinitionPtr pad_if_needed(const Settings& settings);
// some_of.cpp
DefinitionPtr some_of(const Settings& settings);

}  // namespace lumi_pack::transform::albumentations
