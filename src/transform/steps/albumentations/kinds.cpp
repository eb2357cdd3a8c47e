#include "transform/steps/albumentations/kinds.hpp"

#include <algorithm>

#include "lumi_pack/error.hpp"
#include "transform/canvas.hpp"
#include "transform/steps/list.hpp"

namespace lumi_pack::transform::albumentations {
namespace {

class Translated final : public Definition {
 public:
  Translated(const Traits& traits, Draw draw, KnownShape known_shape)
      : traits_(traits), draw_(std::move(draw)), known_shape_(std::move(known_shape)) {}

  [[nodiscard]] Traits traits() const override { return traits_; }
  void check(Checker& /*checker*/) const override {}  // Reading the settings has checked them.
  [[nodiscard]] Shape known_shape(const Shape& input) const override {
    return known_shape_ ? known_shape_(input) : input;
  }
  void draw(Script& script, io::Random& random) const override { draw_(script, random); }

 private:
  Traits traits_;
  Draw draw_;
  KnownShape known_shape_;
};

struct NamedKind {
  std::string_view name;
  DefinitionPtr (*define)(const Settings&);
};

constexpr NamedKind named_kinds[] = {
    {"affine", affine},
    {"blur", blur},
    {"box_filter", box_filter},
    {"brightness_contrast", brightness_contrast},
    {"clahe", clahe},
    {"coarse_dropout", coarse_dropout},
    {"crop", crop},
    {"elastic_transform", elastic_transform},
    {"gamma", gamma},
    {"gauss_noise", gauss_noise},
    {"gaussian_blur", gaussian_blur},
    {"grid_distortion", grid_distortion},
    {"hue_saturation_value", hue_saturation_value},
    {"image_compression", image_compression},
    {"max_size", max_size},
    {"median_blur", median_blur},
    {"motion_blur", motion_blur},
    {"normalize", normalize},
    {"optical_distortion", optical_distortion},
    {"pad_if_needed", pad_if_needed},
    {"resize", resize},
    {"resized_crop", resized_crop},
    {"rgb_shift", rgb_shift},
    {"shift_keypoints", shift_keypoints},
    {"sized_crop", sized_crop},
    {"some_of", some_of},
    {"to_gray", to_gray},
};

}  // namespace

std::vector<double> Settings::list(const std::string& name, double low, double high,
                                   std::size_t count) const {
  const auto found = step_.settings.find(name);
  if (found == step_.settings.end() || found->second.empty() ||
      (count > 0 && found->second.size() != count) ||
      !std::ranges::all_of(found->second, [&](double value) { return value >= low && value <= high; }))
    throw UsageError("its setting of " + name + " is beyond what the native step takes");
  return found->second;
}

double Settings::number(const std::string& name, double low, double high) const {
  return list(name, low, high, 1)[0];
}

int Settings::whole(const std::string& name, double low, double high) const {
  return static_cast<int>(number(name, low, high));
}

Range Settings::range(const std::string& name, double low, double high) const {
  const auto [least, greatest] = std::ranges::minmax(list(name, low, high, 2));
  return {least, greatest};
}

Shape Settings::size() const {
  return {whole("height", 1, Checker::max_side), whole("width", 1, Checker::max_side)};
}

image::OpencvFilter Settings::filter() const {
  return static_cast<image::OpencvFilter>(
      whole("interpolation", 0, static_cast<int>(image::OpencvFilter::lanczos)));
}

PaddingMode Settings::border() const {
  return static_cast<PaddingMode>(whole("border", 0, static_cast<int>(PaddingMode::symmetric)));
}

std::array<int, 3> Settings::fill() const {
  const std::vector<double> levels = list("fill", 0, most, 3);
  return {static_cast<int>(levels[0]), static_cast<int>(levels[1]), static_cast<int>(levels[2])};
}

DefinitionPtr step_of(const Traits& traits, Draw draw, KnownShape known_shape) {
  return std::make_shared<Translated>(traits, std::move(draw), std::move(known_shape));
}

DefinitionPtr recolouring(std::string_view name, Draw draw) {
  return step_of({name, true, Effect::colours, Takes::pixels}, std::move(draw));
}

KnownShape always(const Shape& size) {
  return [size](const Shape& input) { return Shape{size.height, size.width, input.channels}; };
}

int draw_whole(const Range& range, io::Random& random) {
  const int low = static_cast<int>(range[0]);
  return low + static_cast<int>(random.below(std::max(static_cast<int>(range[1]) - low, 0) + 1));
}

double draw_one(const std::vector<double>& choices, io::Random& random) {
  return choices[random.below(choices.size())];
}

Planes all_planes(Canvas& canvas, int channels) {
  const Planes from = canvas.pixels();
  if (from.channels == channels) return from;
  const Planes to = canvas.scratch().planes(from.width, from.height, channels);
  canvas.write(to);
  return to;
}

}  // namespace lumi_pack::transform::albumentations

lumi_pack::transform::DefinitionPtr lumi_pack::transform::define(const detail::Albumentations& step) {
  for (const auto& kind : albumentations::named_kinds) {
    if (kind.name == step.kind) return kind.define(albumentations::Settings(step));
  }
  throw UsageError("no step of Albumentations is of the kind " + step.kind);
}
