#include "sample/kind.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include "image/picture.hpp"

namespace lumi_pack::sample {

const Kind& array_kind();
const Kind& class_kind();
const Kind& mask_kind();
const Kind& numbers_kind();
const Kind& objects_kind();
const Kind& picture_kind();
const Kind& text_kind();

namespace {

struct KnownType {
  std::string_view name;
  const Kind& (*kind)();
};

// In the order of FieldType.
constexpr auto known_types = std::to_array<KnownType>({
    {"bool", numbers_kind},
    {"int64", numbers_kind},
    {"float32", numbers_kind},
    {"float64", numbers_kind},
    {"text", text_kind},
    {"json", text_kind},
    {"npy", array_kind},
    {"bytes", text_kind},
    {"picture", picture_kind},
    {"mask", mask_kind},
    {"objects", objects_kind},
    {"class", class_kind},
});

}  // namespace

std::string Kind::meaning(const Field& field) const { return type_text(field); }

const Kind& kind_of(const Field& field) {
  return known_types.at(static_cast<std::size_t>(field.type)).kind();
}

std::string_view type_name(FieldType type) { return known_types.at(static_cast<std::size_t>(type)).name; }

FieldType type_named(std::string_view name) {
  const auto found = std::ranges::find(known_types, name, &KnownType::name);
  return found == known_types.end() ? FieldType::bytes : static_cast<FieldType>(found - known_types.begin());
}

std::string type_text(const Field& field) {
  return std::string(type_name(field.type)) + (field.length > 0 ? fmt::format("[{}]", field.length) : "");
}

std::string pixels_text(Mode mode, const PixelFormat& format) {
  if (mode != Mode::stored) return mode == Mode::rgb ? "RGB" : "grey";
  return image::bands_text(image::channels_of(mode, format), image::number_of(format.dtype));
}

Column make_column(const Field& field, std::size_t count) {
  Column column{field};
  kind_of(field).make_room(column, count);
  return column;
}

}  // namespace lumi_pack::sample
