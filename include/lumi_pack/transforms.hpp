#pragma once

#include <array>
#include <functional>
#include <map>
#include <string>
#include <variant>
#include <vector>

#include "lumi_pack/detail/ultralytics.hpp"
#include "lumi_pack/image.hpp"

// The steps have the names, defaults and meaning that torchvision gives them on Pillow images.
// Boxes, polygons and keypoints follow every step that moves the picture.
namespace lumi_pack {

/// In a resize, all but `nearest` are antialiased, as in Pillow.
enum class Interpolation {
  bilinear,
  bicubic,
  nearest,
  random,   ///< `bilinear` or `bicubic`, drawn for each picture, as in timm.
  lanczos,  ///< Only for resizing.
};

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

/// Turns the picture anticlockwise by 0, 1, 2 or 3 quarter turns, with even odds, as Albumentations does.
struct RandomRotate90 {
  double p = 1;
};

/// Exchanges rows and columns.
struct Transpose {
  double p = 0.5;
};

struct Grayscale {
  int num_output_channels = 1;
};

/// float32, with whole numbers divided by their type's largest. This and the two below convert values. On
/// 8-bit photos, only flips, turns, crops without padding and RandomErasing may come after them.
struct ToTensor {};

struct ToDtype {
  DType dtype = DType::float32;  ///< uint8 or a type of floats.
  bool scale = false;            ///< Whether whole numbers are divided by their type's largest.
};

/// One value, or one for each channel. On uint8 pictures it implies ToTensor.
struct Normalize {
  std::vector<float> mean;
  std::vector<float> std;
};

/// float32, in which these percentiles of each band of each picture become 0 and 1. No-data values do not
/// count.
struct PercentileScale {
  double low = 1;
  double high = 99;
  bool clip = false;  ///< Whether values beyond them become 0 and 1 too.
};

/// Replaces NaN, the value that a GeoTIFF names as no data, and `nodata`. Later filters take `value` for no
/// data. If the picture's type cannot hold that, the result is float32.
struct FillNoData {
  float value = 0;
  std::vector<float> nodata;
};

/// Each is the range of a factor, so torchvision's `brightness=0.4` is `{0.6, 1.4}`. They apply in random
/// order.
struct ColorJitter {
  std::array<double, 2> brightness{1, 1};
  std::array<double, 2> contrast{1, 1};
  std::array<double, 2> saturation{1, 1};
  std::array<double, 2> hue{0, 0};  ///< In turns, from -0.5 to 0.5.
};

struct RandomGrayscale {
  double p = 0.1;
};

struct GaussianBlur {
  std::array<int, 2> kernel_size{};  ///< Width and height: odd, and at most 127.
  std::array<double, 2> sigma{0.1, 2.0};
};

/// Pillow's `ImageFilter.GaussianBlur`, which DINO, MoCo and DeiT III use.
struct PillowBlur {
  std::array<double, 2> radius{0.1, 2.0};  ///< At most 60.
};

struct RandomSolarize {
  double threshold = 128;
  double p = 0.5;
};

struct RandomPosterize {
  int bits = 8;
  double p = 0.5;
};

struct RandomInvert {
  double p = 0.5;
};

struct RandomAutocontrast {
  double p = 0.5;
};

struct RandomEqualize {
  double p = 0.5;
};

struct RandomAdjustSharpness {
  double sharpness_factor = 1;
  double p = 0.5;
};

struct RandomRotation {
  std::array<double, 2> degrees{};
  Interpolation interpolation = Interpolation::nearest;
  bool expand = false;
  std::vector<double> center;  ///< x and y, or empty for the middle.
  std::array<int, 3> fill{};
};

struct RandomAffine {
  std::array<double, 2> degrees{};
  std::array<double, 2> translate{};  ///< The most, as parts of the width and the height.
  std::array<double, 2> scale{1, 1};
  std::array<double, 4> shear{};  ///< A range of degrees along x, and one along y.
  Interpolation interpolation = Interpolation::nearest;
  std::array<int, 3> fill{};
  std::vector<double> center;
};

struct RandomPerspective {
  double distortion_scale = 0.5;
  double p = 0.5;
  Interpolation interpolation = Interpolation::bilinear;
  std::array<int, 3> fill{};
};

struct Pad {
  std::array<int, 4> padding{};  ///< Left, top, right, bottom.
  std::array<int, 3> fill{};
  PaddingMode padding_mode = PaddingMode::constant;
};

/// It may come before, between or after the conversions. Its values are those at its own place.
struct RandomErasing {
  /// Standard normal numbers in place of `value`. torchvision's "random" is `per_pixel`.
  enum class Noise { none, per_pixel, per_channel };

  double p = 0.5;
  std::array<double, 2> scale{0.02, 0.33};
  std::array<double, 2> ratio{0.3, 3.3};
  std::vector<float> value{0};  ///< One, or one for each channel.
  Noise noise = Noise::none;
  std::array<int, 2> count{1, 1};  ///< As in timm: a range of how many rectangles share the area.
};

struct RandAugment {
  int num_ops = 2;
  int magnitude = 9;
  int num_magnitude_bins = 31;
  Interpolation interpolation = Interpolation::nearest;
  std::array<int, 3> fill{};
};

struct TrivialAugmentWide {
  int num_magnitude_bins = 31;
  Interpolation interpolation = Interpolation::nearest;
  std::array<int, 3> fill{};
};

struct AutoAugment {
  std::string policy = "imagenet";  ///< Or "cifar10" or "svhn".
  Interpolation interpolation = Interpolation::nearest;
  std::array<int, 3> fill{};
};

/// timm's `rand_augment_transform`. `config` may set `m`, `n`, `p`, `mstd`, `mmax` and `inc`.
struct TimmRandAugment {
  std::string config = "rand-m9-mstd0.5-inc1";
  Interpolation interpolation = Interpolation::random;
  std::array<int, 3> fill{124, 116, 104};
  std::vector<std::string> operations;  ///< timm's names of those to choose from, in place of its usual 15.
};

/// YOLO's mosaic: the picture and three of its neighbours in the loader's order, each with its longer side
/// scaled to `size`, meet at a random point of a square of twice that. It must be the first step of a
/// Loader, on a dataset of objects. If RandomWarp follows, only what that shows is ever made.
struct Mosaic {
  int size = 0;
  double p = 1;      ///< Otherwise the picture lies alone in the middle.
  double mixup = 0;  ///< The chance that a second one is blended in. RandomWarp moves each on its own.
  std::array<int, 3> fill{114, 114, 114};
  bool cut_polygons = true;  ///< Otherwise they stay whole, and only their boxes end at the border.
};

/// YOLO's random perspective, about the picture's middle and into a square of `size`. It drops the objects of
/// which little is left. Each single number is the most in either direction.
struct RandomWarp {
  int size = 0;
  double degrees = 0;
  double translate = 0.1;  ///< As a part of `size`.
  std::array<double, 2> scale{0.5, 1.5};
  double shear = 0;  ///< In degrees.
  double perspective = 0;
  std::array<int, 3> fill{114, 114, 114};
  bool cut_polygons = true;
};

/// YOLO's colour change. Each is the most in either direction: in turns, and as parts of the level.
struct RandomHSV {
  double hue = 0.015;
  double saturation = 0.7;
  double value = 0.4;
};

/// Scales the picture to cover its batch's bucket, and crops it to that. It needs a Loader with `buckets`.
struct BucketCrop {
  bool random = false;  ///< Whether the crop lies anywhere, and not in the middle.
  Interpolation interpolation = Interpolation::bilinear;
};

/// Scales the shorter side to one of `min_size`, or to less if the longer would pass `max_size`.
struct RandomShortestSize {
  std::vector<int> min_size;
  int max_size = 0;  ///< 0 for no limit.
  Interpolation interpolation = Interpolation::bilinear;
};

/// Scales the shorter side to a size from `min_size` up to, but without, `max_size`.
struct RandomResize {
  int min_size = 0;
  int max_size = 0;
  Interpolation interpolation = Interpolation::bilinear;
};

/// Scales the picture to fit `target_size`, and then by a factor from `scale_range`.
struct ScaleJitter {
  std::array<int, 2> target_size{};  ///< Width and height, which is how torchvision uses them.
  std::array<double, 2> scale_range{0.1, 2.0};
  Interpolation interpolation = Interpolation::bilinear;
};

/// DETR's crop. Its width and its height are each drawn from `min_size` to `max_size` or the picture's own.
struct RandomSizeCrop {
  int min_size = 0;
  int max_size = 0;
};

/// SSD's crop, which overlaps some object by at least one of `sampler_options`. An option of 1 means no crop.
/// It drops the objects whose middle it leaves out.
struct RandomIoUCrop {
  double min_scale = 0.3;
  double max_scale = 1;
  double min_aspect_ratio = 0.5;
  double max_aspect_ratio = 2;
  std::vector<double> sampler_options{0, 0.1, 0.3, 0.5, 0.7, 0.9, 1};
  int trials = 40;
};

struct RandomZoomOut {
  std::array<int, 3> fill{};
  std::array<double, 2> side_range{1, 4};
  double p = 0.5;
};

/// Each of the four changes, and a shuffle of the channels, happens with the chance `p`.
struct RandomPhotometricDistort {
  std::array<double, 2> brightness{0.875, 1.125};
  std::array<double, 2> contrast{0.5, 1.5};
  std::array<double, 2> saturation{0.5, 1.5};
  std::array<double, 2> hue{-0.05, 0.05};
  double p = 0.5;
};

/// Gives a grey picture three channels.
struct RGB {};

/// Drops the objects whose box is smaller than this, or reaches out of the picture.
struct SanitizeBoundingBoxes {
  double min_size = 1;
  double min_area = 1;
};

/// Two corners; a corner, the width and the height; or the middle, the width and the height.
enum class BoxFormat { xyxy, xywh, cxcywh };

/// The form of the boxes in the result, wherever in the transform it stands.
struct ConvertBoundingBoxFormat {
  BoxFormat format = BoxFormat::xyxy;
};

struct Pixels;
class Draws;

/// A step of your own, which changes a photo in place. custom.hpp says how to write one.
struct Custom {
  std::function<void(Pixels, Draws&)> change;
};

struct Step;

/// Steps, applied in order.
using Transform = std::vector<Step>;

/// No step in this or in RandomChoice may convert values.
struct RandomApply {
  Transform transforms;
  double p = 0.5;
};

struct RandomChoice {
  std::vector<Transform> transforms;
  std::vector<double> p;  ///< A weight for each, or empty for even odds.
};

/// Steps for only these image fields. None of them may move the picture.
struct On {
  std::vector<std::string> fields;
  Transform transforms;
};

namespace detail {

/// What the Python package makes of one of Albumentations' steps. Not part of the API.
struct Albumentations {
  std::string kind;
  std::map<std::string, std::vector<double>> settings;
  std::vector<Transform> transforms;  ///< Those that it chooses from.
};

/// Throws a UsageError with this message for a picture whose file names a no-data value.
struct RefuseNoData {
  std::string message;
};

}  // namespace detail

/// Any one of the steps above.
struct Step
    : std::variant<Resize, CenterCrop, RandomCrop, RandomResizedCrop, Letterbox, RandomHorizontalFlip,
                   RandomVerticalFlip, Grayscale, ToTensor, ToDtype, Normalize, ColorJitter, RandomGrayscale,
                   GaussianBlur, PillowBlur, RandomSolarize, RandomPosterize, RandomInvert,
                   RandomAutocontrast, RandomEqualize, RandomAdjustSharpness, RandomRotation, RandomAffine,
                   RandomPerspective, Pad, RandomErasing, RandAugment, TrivialAugmentWide, AutoAugment,
                   TimmRandAugment, BucketCrop, RandomShortestSize, RandomResize, ScaleJitter, RandomSizeCrop,
                   RandomIoUCrop, RandomZoomOut, RandomPhotometricDistort, RGB, SanitizeBoundingBoxes,
                   ConvertBoundingBoxFormat, RandomApply, RandomChoice, Mosaic, RandomWarp, RandomHSV,
                   detail::AlbumentationsFilter, detail::ExifRotation, RandomRotate90, Transpose,
                   PercentileScale, FillNoData, On, detail::Albumentations, detail::RefuseNoData, Custom> {
  using variant::variant;

  // These are in the library, because each file that had its own would take seconds longer to compile.
  Step();
  Step(const Step&);
  Step(Step&&) noexcept;
  Step& operator=(const Step&);
  Step& operator=(Step&&) noexcept;
  ~Step();
};

}  // namespace lumi_pack
