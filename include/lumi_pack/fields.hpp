#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace lumi_pack {

/// `npy` is the content of a NumPy .npy file, and `bytes` that of any other file.
enum class FieldType { boolean, int64, float32, float64, text, json, npy, bytes };

/// Something that is known of each sample, such as a column of its table or its caption.
struct Field {
  std::string name;
  FieldType type = FieldType::text;
  int length = 0;       ///< How many numbers a value has, if it is a vector; else 0.
  bool beside = false;  ///< Whether a value is a file beside its picture, and not in the index.

  friend bool operator==(const Field&, const Field&) = default;
};

/// The values of one field for several samples, in the list that fits its type. Vectors lie back to back.
/// A sample without a value has -1, false, NaN, an empty text, or for JSON "null".
struct Column {
  Field field;
  std::vector<std::int64_t> integers;  ///< For boolean and int64.
  std::vector<double> reals;           ///< For float32 and float64.
  std::vector<std::string> texts;      ///< For the others.
};

}  // namespace lumi_pack
