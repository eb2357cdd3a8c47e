#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "lumi_pack/image.hpp"

// A sample is a set of named, typed fields. Its picture is one, and so is its class, its mask or its caption.
namespace lumi_pack {

/// `npy` is an array, as the content of a NumPy .npy file, and `bytes` is the content of any other file.
enum class FieldType {
  boolean,
  int64,
  float32,
  float64,
  text,
  json,
  npy,
  bytes,
  picture,
  mask,
  objects,
  class_number,
};

/// What the objects of a field have besides a class and a box.
struct ObjectsFormat {
  bool polygons = false;       ///< Whether any object has an outline or an oriented box.
  bool polygon_parts = false;  ///< Whether an object's outline may be several polygons.
  int keypoint_count = 0;      ///< Keypoints for each object.
  int keypoint_dims = 0;       ///< Numbers for each keypoint in a label row: 2, or 3 with visibility.
  std::vector<int> flip_idx;   ///< Which keypoint each one becomes in a mirror; may be empty.
  std::vector<std::string> object_keys;    ///< The names in `Objects::keys`.
  std::vector<std::int64_t> category_ids;  ///< By class number, the id that a COCO file gives the class.
  bool run_lengths = false;  ///< Whether the source gave any object that is no crowd as run lengths.
  bool masks = false;        ///< These two are not stored. They are as in DatasetOptions.
  bool crowds = true;

  friend bool operator==(const ObjectsFormat&, const ObjectsFormat&) = default;
};

/// How the stored files of a mask field become numbers. By default they hold the numbers themselves.
struct MaskFormat {
  bool binary = false;       ///< Whether black and white are read as 0 and 1.
  std::vector<int> colours;  ///< By class number as 0xRRGGBB, if the files are in colour.
  /// Whether some number is below 0 or above 255. The masks are then int32, and -1 stands where others have
  /// 255: for no value.
  bool wide = false;

  friend bool operator==(const MaskFormat&, const MaskFormat&) = default;
};

/// Something that is known of each sample, such as its picture, a column of its table or its caption.
struct Field {
  std::string name;
  FieldType type = FieldType::text;
  int length = 0;       ///< How many numbers a value has, if it is a vector; else 0.
  bool beside = false;  ///< Whether a value is a file in a shard, and not in the index.
  /// Whether it is the pack's own picture or label, which the source gave no name. It answers to "image",
  /// "label", "objects" or "mask", unless another field has that name. The pack's classes name its numbers.
  bool own = false;

  Mode mode = Mode::rgb;  ///< Of a picture.
  ObjectsFormat objects;
  MaskFormat mask;
  PixelFormat pixels;  ///< Of a picture.
  /// The picture field whose next band this file is, if that is stacked from a file for each band.
  std::string band_of;

  friend bool operator==(const Field&, const Field&) = default;
};

/// The values of one field for several samples, in the list that fits its type. Vectors lie back to back.
/// A sample without a value has -1, false, NaN, an empty text, for JSON "null", no objects, a mask of 255 or
/// a black picture.
struct Column {
  Field field;
  std::vector<std::int64_t> integers;  ///< For boolean, int64 and class_number.
  std::vector<double> reals;           ///< For float32 and float64.
  std::vector<std::string> texts;      ///< For text, json, npy and bytes.
  std::vector<Image> images;           ///< For picture and mask.
  std::vector<Objects> objects;
};

}  // namespace lumi_pack
