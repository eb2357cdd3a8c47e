#pragma once

#include <span>
#include <vector>

#include "lumi_pack/fields.hpp"

// The rows of a YOLO label file, one after another: how many numbers a row has, and then those, class first.
// These throw DataError if the numbers are not such rows.
namespace lumi_pack::sample {

constexpr std::size_t box_numbers = 5;  ///< The class, the centre and the size.
constexpr int max_keypoints = 10'000;

/// Each row, class first.
[[nodiscard]] std::vector<std::span<const float>> split_rows(std::span<const float> rows);

/// The rows in the pixels of a picture of `shape`. Where the format has polygons, a box gets its corners as
/// one.
[[nodiscard]] Objects to_objects(std::span<const float> rows, const ObjectsFormat& format,
                                 const Shape& shape);

/// The rows of a YOLO label file for these objects, without crowds and without boxes that have no area.
[[nodiscard]] std::vector<std::vector<float>> to_yolo_rows(const Objects& objects, const Shape& shape);

}  // namespace lumi_pack::sample
