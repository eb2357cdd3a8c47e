#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "lumi_pack/schema.hpp"

// One picture's objects as bytes, for the layouts that give them in pixels. They are kept as the source has
// them, with the size of the picture that they were drawn on, so a picture that was shrunk scales them when
// they are read. The readers throw DataError with the bare cause.
namespace lumi_pack::layout {

/// The picture that objects were drawn on.
struct Frame {
  int width = 0;  ///< Both are 0 if the annotation does not say.
  int height = 0;
  bool checked = false;  ///< Whether packing has measured the picture itself.
};

/// Lists that `objects` lacks count as empty or 0. With a `polygons` it needs `polygon_parts`.
[[nodiscard]] std::string encode_objects(const Objects& objects, const Frame& frame, const Schema& schema);

[[nodiscard]] Frame frame_of(std::string_view encoded);
[[nodiscard]] std::string with_frame(std::string_view encoded, const Frame& frame);
[[nodiscard]] std::size_t count_objects(std::string_view encoded);

/// In the pixels of a picture of `shape`. Throws if an unchecked frame has another size.
[[nodiscard]] Objects decode_objects(std::string_view encoded, const Schema& schema, const Shape& shape);

/// The rows of a YOLO label file for these objects, without crowds and without boxes that have no area.
[[nodiscard]] std::vector<std::vector<float>> to_yolo_rows(const Objects& objects, const Shape& shape);

}  // namespace lumi_pack::layout
