#pragma once

#include "transform/script.hpp"

// What torchvision's functions of the same names do to a Pillow image. Each adds an operation to a script.
namespace lumi_pack::transform {

/// A `factor` of 1 changes nothing.
void adjust_brightness(Script& script, double factor);
void adjust_contrast(Script& script, double factor);
void adjust_saturation(Script& script, double factor);
void adjust_sharpness(Script& script, double factor);
/// `turn` is from -0.5 to 0.5. Even 0 changes the pixels a little.
void adjust_hue(Script& script, double turn);

void autocontrast(Script& script);
void equalize(Script& script);
void invert(Script& script);
void posterize(Script& script, int bits);
void solarize(Script& script, double threshold);
/// timm's: adds `amount` to the levels below 128.
void solarize_add(Script& script, int amount);
void rgb_to_grayscale(Script& script, int channels);

void gaussian_blur(Script& script, int width, int height, double sigma);
/// Pillow's own `GaussianBlur`.
void pillow_blur(Script& script, double radius);

}  // namespace lumi_pack::transform
