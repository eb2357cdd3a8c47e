#include <algorithm>
#include <cmath>

#include "image/kernels/hsv.hpp"
#include "image/kernels/opencv_filters.hpp"
#include "transform/operations/colour.hpp"
#include "transform/operations/painting.hpp"
#include "transform/steps/albumentations/kinds.hpp"

namespace lumi_pack::transform::albumentations {

DefinitionPtr brightness_contrast(const Settings& settings) {
  return recolouring("RandomBrightnessContrast", [brightness = settings.range("brightness"),
                                                  contrast = settings.range("contrast")](Script& script,
                                                                                         io::Random& random) {
    const auto factor = static_cast<float>(1 + draw_from(contrast, random));
    const auto more = static_cast<float>(255 * draw_from(brightness, random));
    add_table(script, [=](float level) { return std::clamp(level * factor + more, 0.0F, 255.0F); });
  });
}

DefinitionPtr gamma(const Settings& settings) {
  return recolouring(
      "RandomGamma", [percent = settings.range("gamma", 0)](Script& script, io::Random& random) {
        const double power = draw_from(percent, random) / 100;
        add_table(script, [power](int level) { return std::pow(level * (1.0 / 255), power) * 255; });
      });
}

DefinitionPtr rgb_shift(const Settings& settings) {
  const std::array ranges{settings.range("red"), settings.range("green"), settings.range("blue")};
  return recolouring("RGBShift", [ranges](Script& script, io::Random& random) {
    std::array<int, 3> shifts{};
    for (int channel = 0; channel < 3; ++channel)
      shifts[channel] = static_cast<int>(draw_from(ranges[channel], random));
    add_painting(script, 0, [shifts, channels = script.shape.channels](Canvas& canvas) {
      if (canvas.plane_count() != channels) canvas.replace(all_planes(canvas, channels));
      for (int channel = 0; channel < channels; ++channel)
        canvas.look_up(channel, [&](int level) { return std::clamp(level + shifts[channel], 0, 255); });
    });
  });
}

DefinitionPtr hue_saturation_value(const Settings& settings) {
  constexpr int turn = 180;
  const std::array ranges{settings.range("hue"), settings.range("saturation"), settings.range("value")};
  return recolouring("HueSaturationValue", [ranges, colours_grey = settings.flag("colours_grey")](
                                               Script& script, io::Random& random) {
    const double hue = draw_from(ranges[0], random);
    const double saturation = draw_from(ranges[1], random);
    const double value = draw_from(ranges[2], random);
    if (hue == 0 && saturation == 0 && value == 0) return;  // The way there and back loses.
    const image::HsvChange change{.hue_steps = (static_cast<int>(std::floor(hue)) % turn + turn) % turn,
                                  .more_saturation = static_cast<int>(saturation),
                                  .more_value = static_cast<int>(value),
                                  .colours_grey = colours_grey};
    if (script.shape.channels == 1)
      return add_table(script, [change](int level) { return std::clamp(level + change.more_value, 0, 255); });
    add_filter(script, 0, [change](const Planes& from, Scratch& scratch) {
      const Planes to = scratch.planes(from.width, from.height, 3);
      image::change_hsv(from, change, false, to, scratch);
      return to;
    });
  });
}

DefinitionPtr to_gray(const Settings& /*settings*/) {
  return step_of(
      {"ToGray", false, Effect::colours, Takes::pixels},
      [](Script& script, io::Random& /*random*/) { rgb_to_grayscale(script, script.shape.channels); });
}

DefinitionPtr clahe(const Settings& settings) {
  constexpr int most_tiles = 1024;
  const std::array tiles{settings.whole("tiles_across", 1, most_tiles),
                         settings.whole("tiles_down", 1, most_tiles)};
  return recolouring(
      "CLAHE", [tiles, limits = settings.range("clip_limit", 0)](Script& script, io::Random& random) {
        add_painting(
            script, whole_picture,
            [tiles, limit = draw_from(limits, random), channels = script.shape.channels](Canvas& canvas) {
              canvas.replace(image::clahe(all_planes(canvas, channels), limit, tiles, canvas.scratch()));
            });
      });
}

DefinitionPtr image_compression(const Settings& settings) {
  return recolouring("ImageCompression", [qualities = settings.range("quality", 0, 100)](Script& script,
                                                                                         io::Random& random) {
    add_filter(script, whole_picture,
               [quality = draw_whole(qualities, random)](const Planes& from, Scratch& scratch) {
                 return image::through_jpeg(from, quality, scratch);
               });
  });
}

}  // namespace lumi_pack::transform::albumentations
