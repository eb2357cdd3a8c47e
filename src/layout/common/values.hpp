#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "layout/catalog.hpp"
#include "lumi_pack/detail/field_types.hpp"

// A field's value as bytes, which is how catalogs and indexes hold it. No bytes mean no value. Numbers are
// little-endian and a boolean is one byte. In a catalog, a field that lies beside its picture has the file's
// place in the listing instead.
namespace lumi_pack::layout {

template <class T>
void append_number(T number, std::string& value) {
  value.append(reinterpret_cast<const char*>(&number), sizeof number);
}

template <class T>
[[nodiscard]] std::string number_value(T number) {
  std::string value;
  append_number(number, value);
  return value;
}

/// The reverse of `type_name`. A type that a later release adds counts as bytes.
[[nodiscard]] FieldType type_named(std::string_view name);
/// That of a field whose values are files of this name.
[[nodiscard]] FieldType type_of_file(std::string_view path);

/// The place of a field in the schema. Throws UsageError if it has none of that name.
[[nodiscard]] std::size_t field_place(const Schema& schema, const std::string& name);

/// With room for `count` values.
[[nodiscard]] Column make_column(const Field& field, std::size_t count);
/// Threads may set different places at once. Throws DataError, with the bare cause, if the size is wrong.
void set_value(Column& column, std::size_t place, std::string_view value);

/// A file that is stored right after a picture.
struct Companion {
  std::string column;  ///< The index's column that says where it is.
  std::uint32_t entry = 0;
};

inline constexpr std::string_view mask_column = "mask";
inline constexpr std::string_view objects_column = "objects";
[[nodiscard]] std::string column_of(const Field& field);

/// A sample's mask, and the files of its fields.
[[nodiscard]] std::vector<Companion> companions_of(const Sample& sample, const Schema& schema);

}  // namespace lumi_pack::layout
