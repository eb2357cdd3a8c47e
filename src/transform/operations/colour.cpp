#include "transform/operations/colour.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "image/kernels/blur.hpp"
#include "image/kernels/channels.hpp"
#include "transform/canvas.hpp"
#include "transform/deep_canvas.hpp"
#include "transform/operations/painting.hpp"

namespace lumi_pack::transform {
namespace {

struct DeepBlurring final : Recolouring {
  DeepBlurring(const Shape& kernel, double sigma) : kernel(kernel), sigma(sigma) {}

  [[nodiscard]] Rect needs(const Rect& part) const override {
    return within_reach(part, std::max(kernel.width, kernel.height) / 2, input);
  }
  void run(Canvas& /*canvas*/, const Rect& /*part*/) const override {}
  void run_deep(DeepCanvas& canvas, const Rect& part) const override {
    canvas.remap(image::blurring(input, kernel, sigma, needs(part), part));
  }

  Shape kernel;
  double sigma;
};

/// `stretch(canvas, plane, histogram, lowest, highest)` is called for each plane that has two levels or more.
template <class Stretch>
void add_stretch(Script& script, Stretch stretch) {
  add_painting(script, whole_picture, [stretch](Canvas& canvas) {
    for (int plane = 0; plane < canvas.plane_count(); ++plane) {
      const image::Histogram counts = canvas.histogram(plane);
      int lowest = 0;
      int highest = 255;
      while (counts[lowest] == 0) ++lowest;
      while (counts[highest] == 0) --highest;
      if (lowest < highest) stretch(canvas, plane, counts, lowest, highest);
    }
  });
}

}  // namespace

void adjust_brightness(Script& script, double factor) {
  add_filter(script, 0, [factor](const Planes& from, Scratch& scratch) {
    return image::blend(0, from, static_cast<float>(factor), scratch);
  });
}

void adjust_contrast(Script& script, double factor) {
  add_filter(script, whole_picture, [factor](const Planes& from, Scratch& scratch) {
    const auto mean =
        static_cast<std::uint8_t>(std::lround(image::mean_level(image::to_grey(from, scratch))));
    return image::blend(mean, from, static_cast<float>(factor), scratch);
  });
}

void adjust_saturation(Script& script, double factor) {
  add_filter(script, 0, [factor](const Planes& from, Scratch& scratch) {
    if (from.channels == 1) return from;
    return image::blend(image::to_grey(from, scratch), from, static_cast<float>(factor), scratch);
  });
}

void adjust_sharpness(Script& script, double factor) {
  add_filter(script, 1, [factor](const Planes& from, Scratch& scratch) {
    return image::blend(image::smooth(from, scratch), from, static_cast<float>(factor), scratch);
  });
}

void adjust_hue(Script& script, double turn) {
  add_filter(script, 0, [turn](const Planes& from, Scratch& scratch) {
    return from.channels == 1 ? from : image::turn_hue(from, static_cast<int>(turn * 255), scratch);
  });
}

void autocontrast(Script& script) {
  add_stretch(script, [](Canvas& canvas, int plane, const image::Histogram& /*counts*/, int lowest,
                         int highest) {
    const double scale = 255.0 / (highest - lowest);
    canvas.look_up(plane, [&](int level) { return std::clamp(level * scale - lowest * scale, 0.0, 255.0); });
  });
}

void equalize(Script& script) {
  add_stretch(
      script, [](Canvas& canvas, int plane, const image::Histogram& counts, int /*lowest*/, int highest) {
        image::Histogram darker{};
        std::exclusive_scan(counts.begin(), counts.end(), darker.begin(), 0U);
        const std::uint32_t step = darker[highest] / 255;
        if (step != 0)
          canvas.look_up(plane, [&](int level) { return std::min((darker[level] + step / 2) / step, 255U); });
      });
}

void invert(Script& script) { solarize(script, 0); }

void posterize(Script& script, int bits) {
  add_table(script, [bits](int level) { return level & (0xff00 >> bits); });
}

void solarize(Script& script, double threshold) {
  add_table(script, [threshold](int level) { return level < threshold ? level : 255 - level; });
}

void solarize_add(Script& script, int amount) {
  add_table(script, [amount](int level) { return level < 128 ? std::min(level + amount, 255) : level; });
}

void rgb_to_grayscale(Script& script, int channels) {
  script.shape.channels = channels;
  add_filter(script, 0, &image::to_grey);
}

void gaussian_blur(Script& script, int width, int height, double sigma) {
  if (script.deep) return script.add<DeepBlurring>(script.shape, Shape{height, width}, sigma);
  const auto across = image::gaussian_weights(width, sigma);
  const auto down = image::gaussian_weights(height, sigma);
  const int reach = static_cast<int>(std::max(across.size(), down.size())) - 1;
  if (reach == 0) return;
  add_filter(script, reach, [=](const Planes& from, Scratch& scratch) {
    return image::gaussian_blur(from, across, down, scratch);
  });
}

void pillow_blur(Script& script, double radius) {
  const image::BoxBlurs blurs(static_cast<float>(radius));
  add_filter(script, blurs.reach(),
             [blurs](const Planes& from, Scratch& scratch) { return blurs.run(from, scratch); });
}

}  // namespace lumi_pack::transform
