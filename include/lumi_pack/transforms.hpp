#pragma once

#include <array>
#include <variant>
#include <vector>

#include "lumi_pack/image.hpp"

// The steps have the names, defaults and meaning that torchvision gives them on Pillow images.
// Boxes, polygons and keypoints follow every step that moves the picture.
namespace lumi_pack {

/// Both are antialiased, as in Pillow.
enum class Interpolation { bilinear, bicubic };

enum class PaddingMode { constant, edge, reflect, symmetric };

/// `Resize{256}` scales the shorter side to 256. `Resize{224, 320}` gives that height and width.
struct Resize {
  int size = 0;
  int width = 0;
  Interpolation interpolation = Interpolation::bilinear;
  int max_size = 0;  ///< With one size only: the most that the longer side may become. 0 for no limit.
};

/// In this and the steps below, a width of 0 means a square. A smaller picture is padded with black.
struct CenterCrop {
  int height = 0;
  int width = 0;
};

struct RandomCrop {
  int height = 0;
  int width = 0;
  std::array<int, 4> padding{};  ///< Left, top, right, bottom.
  bool pad_if_needed = false;
  std::array<int, 3> fill{};
  PaddingMode padding_mode = PaddingMode::constant;
};

struct RandomResizedCrop {
  int height = 0;
  int width = 0;
  std::array<double, 2> scale{0.08, 1.0};
  std::array<double, 2> ratio{3.0 / 4.0, 4.0 / 3.0};
  Interpolation interpolation = Interpolation::bilinear;
};

/// Scales the picture to fit, keeping its proportions, and pads it evenly on both sides, as YOLO does.
struct Letterbox {
  int height = 0;
  int width = 0;
  std::array<int, 3> fill{114, 114, 114};
  bool scale_up = true;  ///< Whether a smaller picture is enlarged.
  Interpolation interpolation = Interpolation::bilinear;
};

struct RandomHorizontalFlip {
  double p = 0.5;
};

struct RandomVerticalFlip {
  double p = 0.5;
};

struct Grayscale {
  int num_output_channels = 1;
};

/// float32 from 0 to 1. This and the two below convert values, and only flips and crops without padding
/// may come after them.
struct ToTensor {};

struct ToDtype {
  DType dtype = DType::float32;
  bool scale = false;  ///< Whether uint8 values are divided by 255.
};

/// One value, or one for each channel. On uint8 pictures it implies ToTensor.
struct Normalize {
  std::vector<float> mean;
  std::vector<float> std;
};

using Step = std::variant<Resize, CenterCrop, RandomCrop, RandomResizedCrop, Letterbox, RandomHorizontalFlip,
                          RandomVerticalFlip, Grayscale, ToTensor, ToDtype, Normalize>;

/// Steps, applied in order.
using Transform = std::vector<Step>;

}  // namespace lumi_pack
