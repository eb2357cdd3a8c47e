#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sample/kind.hpp"
#include "sample/kinds/run_lengths.hpp"

// One picture's objects as a value. They are kept as the source has them: as YOLO's rows, or in pixels with
// the size of the picture that they were drawn on. So a picture that was shrunk scales them when they are
// read.
namespace lumi_pack::sample {

/// Lists that `objects` lacks count as empty or 0. With a `polygons` it needs `polygon_parts`.
/// `masks` is empty, or has one for each object. One that has counts is given in place of an outline.
[[nodiscard]] std::string encode_objects(const Objects& objects, const Frame& frame,
                                         const ObjectsFormat& format, std::span<const RunLengths> masks = {});
/// From the rows of yolo_rows.hpp.
[[nodiscard]] std::string encode_rows(std::span<const float> rows);
/// The bytes of those rows, or none if the value is in pixels.
[[nodiscard]] std::string_view stored_rows(std::string_view value);

/// In the pixels of a picture of `shape`, or as they were drawn if that is zeros. Run lengths become
/// outlines. Throws DataError, with the bare cause, if an unchecked frame has another size.
[[nodiscard]] Objects decode_objects(std::string_view value, const ObjectsFormat& format, const Shape& shape);

/// Throws DataError, with the bare cause, for a box that lies far outside a picture of that size.
void require_near(const Objects& objects, const Frame& frame);

/// As `Dataset::label_rows`. `shape` is asked only for objects in pixels.
[[nodiscard]] std::vector<std::vector<float>> label_rows(std::string_view value, const ObjectsFormat& format,
                                                         const std::function<Shape()>& shape);

}  // namespace lumi_pack::sample
