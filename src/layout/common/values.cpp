#include "layout/common/values.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <limits>

#include "io/messages/text.hpp"
#include "layout/common/folder_view.hpp"

namespace lumi_pack::layout {
namespace {

constexpr std::array<std::string_view, 8> type_names{"bool", "int64", "float32", "float64",
                                                     "text", "json",  "npy",     "bytes"};

template <class Stored, class Wide>
void set_numbers(std::vector<Wide>& all, std::size_t place, std::size_t length, std::string_view value,
                 Wide missing) {
  if (!value.empty() && value.size() != length * sizeof(Stored)) throw DataError("has a damaged field");
  io::ByteReader in(io::as_bytes(value));
  for (Wide& number : std::span(all).subspan(place * length, length))
    number = value.empty() ? missing : in.get<Stored>();
}

}  // namespace

bool is_numeric(FieldType type) { return type <= FieldType::float64; }

std::string_view type_name(FieldType type) { return type_names.at(static_cast<std::size_t>(type)); }

FieldType type_named(std::string_view name) {
  return static_cast<FieldType>(std::find(type_names.begin(), type_names.end() - 1, name) -
                                type_names.begin());
}

FieldType type_of_file(std::string_view path) {
  const std::string ending = extension(path);
  if (ending == "txt") return FieldType::text;
  return ending == "json" ? FieldType::json : ending == "npy" ? FieldType::npy : FieldType::bytes;
}

std::string type_text(const Field& field) {
  return std::string(type_name(field.type)) + (field.length > 0 ? fmt::format("[{}]", field.length) : "");
}

std::size_t field_place(const Schema& schema, const std::string& name) {
  std::vector<std::string> names;
  for (const Field& field : schema.fields) {
    if (io::composed(field.name) == io::composed(name)) return names.size();
    names.push_back(field.name);
  }
  const auto in_any_case = std::ranges::find(names, io::lower(name), io::lower);
  if (in_any_case != names.end()) return in_any_case - names.begin();
  if (names.empty()) throw UsageError(fmt::format("unknown field \"{}\"; this dataset has no fields", name));
  throw UsageError(io::unknown_choice("field", name, names));
}

Column make_column(const Field& field, std::size_t count) {
  Column column{field};
  if (!is_numeric(field.type)) {
    column.texts.resize(count);
  } else if (field.type <= FieldType::int64) {
    column.integers.resize(count * std::max(field.length, 1));
  } else {
    column.reals.resize(count * std::max(field.length, 1));
  }
  return column;
}

void set_value(Column& column, std::size_t place, std::string_view value) {
  constexpr double nan = std::numeric_limits<double>::quiet_NaN();
  const std::size_t length = std::max(column.field.length, 1);
  switch (column.field.type) {
    case FieldType::boolean:
      return set_numbers<std::uint8_t, std::int64_t>(column.integers, place, length, value, 0);
    case FieldType::int64:
      return set_numbers<std::int64_t, std::int64_t>(column.integers, place, length, value, -1);
    case FieldType::float32:
      return set_numbers<float>(column.reals, place, length, value, nan);
    case FieldType::float64:
      return set_numbers<double>(column.reals, place, length, value, nan);
    default:
      column.texts[place] = value.empty() && column.field.type == FieldType::json ? "null" : value;
  }
}

std::string column_of(const Field& field) { return "field:" + field.name; }

std::vector<Companion> companions_of(const Sample& sample, const Schema& schema) {
  std::vector<Companion> found;
  if (!sample.extras) return found;
  if (sample.extras->mask) found.push_back({std::string(mask_column), *sample.extras->mask});
  const std::vector<std::string>& values = sample.extras->values;
  for (std::size_t i = 0; i < std::min(values.size(), schema.fields.size()); ++i) {
    if (!schema.fields[i].beside || values[i].empty()) continue;
    found.push_back(
        {column_of(schema.fields[i]), io::ByteReader(io::as_bytes(values[i])).get<std::uint32_t>()});
  }
  return found;
}

}  // namespace lumi_pack::layout
