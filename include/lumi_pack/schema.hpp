#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "lumi_pack/fields.hpp"
#include "lumi_pack/image.hpp"

namespace lumi_pack {

/// What a dataset's pictures and labels mean, in brief. All of its splits share one.
struct Schema {
  std::string layout;                    ///< How the source was read, by its `--layout` name.
  std::vector<std::string> classes;      ///< By class number: the folder name, wnid or YOLO name.
  std::vector<std::string> class_names;  ///< Readable names where the source has such besides, else empty.
  Mode mode = Mode::rgb;                 ///< The default mode.
  bool upright = false;                  ///< Whether EXIF rotation is applied.
  bool detection = false;                ///< Whether labels are objects, not one class a picture.
  bool polygons = false;                 ///< Whether any object has an outline or an oriented box.
  int keypoint_count = 0;                ///< Keypoints for each object.
  int keypoint_dims = 0;      ///< Numbers for each keypoint in a label row: 2, or 3 with visibility.
  std::vector<int> flip_idx;  ///< Which keypoint each one becomes in a mirror; may be empty.

  bool polygon_parts = false;              ///< Whether an object's outline may be several polygons.
  std::vector<std::string> object_keys;    ///< The names in `Objects::keys`.
  std::vector<std::int64_t> category_ids;  ///< By class number, the id that a COCO file gives the class.

  bool masks = false;             ///< Whether labels are masks, with a class number for each pixel.
  bool binary_masks = false;      ///< Whether their black and white are read as 0 and 1.
  std::vector<int> mask_colours;  ///< By class number as 0xRRGGBB, if the stored masks are in colour.

  std::vector<Field> fields;  ///< All but the pack's `own` ones, which the members above describe.
  std::string label_field;    ///< Which of them is the label, if any is.

  PixelFormat pixels;  ///< Of the first picture.

  friend bool operator==(const Schema&, const Schema&) = default;
};

}  // namespace lumi_pack
