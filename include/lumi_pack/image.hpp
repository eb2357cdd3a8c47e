#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace lumi_pack {

/// `rgb` and `grey` convert pictures to 8 bits, as Pillow's `convert("RGB")` and `convert("L")` do. `stored`
/// gives their own bands and values.
enum class Mode { rgb, grey, stored };

/// A picture is stored as uint8, uint16, int16 or float32, and a mask as uint8 or int32.
enum class DType { uint8, float32, float16, bfloat16, uint16, int16, int32 };

[[nodiscard]] constexpr std::size_t element_bytes(DType dtype) {
  if (dtype == DType::uint8) return 1;
  return dtype == DType::float32 || dtype == DType::int32 ? 4 : 2;
}

/// The values that the pictures of a field hold.
struct PixelFormat {
  DType dtype = DType::uint8;
  int bands = 0;            ///< 0 for 8-bit photos, each of which may be grey or in colour.
  std::vector<int> chosen;  ///< The bands that are read, counted from 0, or none for all.

  friend bool operator==(const PixelFormat&, const PixelFormat&) = default;
};

struct Shape {
  int height = 0;
  int width = 0;
  int channels = 0;

  [[nodiscard]] constexpr std::size_t elements() const {
    return static_cast<std::size_t>(height) * width * channels;
  }
  friend bool operator==(const Shape&, const Shape&) = default;
};

/// One picture: rows from the top, channels interleaved, no gaps.
struct Image {
  Shape shape;
  std::vector<std::uint8_t> pixels;  ///< The bytes of its values.
  DType dtype = DType::uint8;
};

/// The labelled objects in one picture, in its pixels.
struct Objects {
  std::vector<std::int64_t> labels;
  std::vector<std::array<float, 4>> boxes;  ///< x1, y1, x2, y2 for each label.
  /// The outline of each object as x, y points, or empty where the dataset has only boxes.
  std::vector<std::vector<std::array<float, 2>>> polygons;
  /// x, y and visibility (0 for absent) of each object's keypoints, or empty where the dataset has none.
  std::vector<std::vector<std::array<float, 3>>> keypoints;
  /// Where the schema has `polygon_parts`, an object's outline is its polygons one after another, and this
  /// has the number of points in each. An object may have none.
  std::vector<std::vector<std::int64_t>> polygon_parts;
  /// More numbers for each object, such as "iscrowd". They stay in step when objects are dropped.
  std::map<std::string, std::vector<std::int64_t>> keys;
  std::int64_t image_id = -1;  ///< The picture's id in its COCO file.
  std::string text_id;         ///< That id, if the file's ids are texts.
  /// In pixels: as a COCO file states it, or else that of the outline or box. It follows the object's size.
  std::vector<float> areas;
  /// If the dataset has instance masks, a plane of 0 and 1 for each object, back to back. `mask_shape` has
  /// the picture's height and width.
  std::vector<std::uint8_t> masks;
  Shape mask_shape;
};

}  // namespace lumi_pack
