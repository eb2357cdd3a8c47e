// A class is its number, as an i32.
#include <fmt/format.h>

#include "sample/kind.hpp"

namespace lumi_pack::sample {
namespace {

std::int32_t class_in(io::ByteSpan value) {
  return value.empty() ? -1 : io::ByteReader(value).get<std::int32_t>();
}

class ClassKind final : public Kind {
 public:
  [[nodiscard]] std::string meaning(const Field& /*field*/) const override { return "classes"; }
  [[nodiscard]] std::string renumbered(const Field& /*field*/, std::string_view value,
                                       const ClassNumbers& numbers) const override {
    return number_value(sample::renumbered(class_in(io::as_bytes(value)), numbers));
  }

  void make_room(Column& column, std::size_t count) const override { column.integers.resize(count); }
  void read(Column& column, std::size_t place, const image::Source& value,
            const Reading& reading) const override {
    const std::int64_t label = class_in(value.bytes);
    column.integers[place] = label < 0 ? label : label + reading.label_offset;
  }

  [[nodiscard]] std::string text(const Column& column, const lumi_pack::Schema& schema) const override {
    return class_text(column.integers[0], schema);
  }
};

}  // namespace

const Kind& class_kind() {
  static const ClassKind kind;
  return kind;
}

std::string class_text(std::int64_t label, const lumi_pack::Schema& schema) {
  if (label < 0) return "(no label)";
  const std::vector<std::string>& names = schema.class_names.empty() ? schema.classes : schema.class_names;
  return std::to_string(label) + (label < std::ssize(names) ? ' ' + names[label] : "");
}

std::int32_t renumbered(std::int64_t label, const ClassNumbers& numbers) {
  if (label >= std::ssize(numbers))
    throw DataError(fmt::format("has the class {}, which has no name", label));
  return label < 0 ? -1 : numbers[label];
}

}  // namespace lumi_pack::sample
