#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>

#include "lumi_pack/writer.hpp"

// Between what a Writer is given and the values of sample/kind.hpp. These throw UsageError with the bare
// cause.
namespace lumi_pack::packing {

/// A value, and the field that it would make on its own.
struct Given {
  Field field;
  std::string value;
};

/// For anything but std::monostate and NamedObjects.
[[nodiscard]] Given encode_given(const std::string& name, const Value& value);

/// The narrowest field that holds the values of both: integers and floats make floats, and vectors of two
/// lengths make JSON.
[[nodiscard]] Field widest(const Field& known, const Field& given);

/// A value of the field `from` as one of `to`, which is wider. It never rounds a whole number.
[[nodiscard]] std::string converted(std::string_view value, const Field& from, const Field& to);

/// Objects that note their picture's size, and so follow it if it is shrunk. Throws DataError unless they
/// fit.
[[nodiscard]] std::string drawn_on(const Shape& picture, const std::string& objects, const Field& field);

/// A value that lies in the index, as JSON. An infinity is the string "inf" or "-inf".
[[nodiscard]] std::string json_of(std::string_view value, const Field& field);
/// The reverse. It may also throw nlohmann's exceptions.
[[nodiscard]] std::string value_of(const nlohmann::ordered_json& json, const Field& field);

/// Such as "jpg".
[[nodiscard]] std::string_view file_ending(const Field& field, std::string_view content);

}  // namespace lumi_pack::packing
