// A number, or a vector of `length` numbers, in the field's type.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <limits>

#include "sample/kind.hpp"

namespace lumi_pack::sample {
namespace {

template <class Stored, class Wide>
void read_numbers(std::vector<Wide>& all, std::size_t place, std::size_t length, io::ByteSpan value,
                  Wide missing) {
  if (!value.empty() && value.size() != length * sizeof(Stored)) throw DataError("has a damaged field");
  io::ByteReader in(value);
  for (Wide& number : std::span(all).subspan(place * length, length))
    number = value.empty() ? missing : in.get<Stored>();
}

class NumbersKind final : public Kind {
 public:
  void make_room(Column& column, std::size_t count) const override {
    const std::size_t numbers = count * std::max(column.field.length, 1);
    if (column.field.type <= FieldType::int64) return column.integers.resize(numbers);
    column.reals.resize(numbers);
  }

  void read(Column& column, std::size_t place, const image::Source& value,
            const Reading& /*reading*/) const override {
    constexpr double nan = std::numeric_limits<double>::quiet_NaN();
    const std::size_t length = std::max(column.field.length, 1);
    switch (column.field.type) {
      case FieldType::boolean:
        return read_numbers<std::uint8_t, std::int64_t>(column.integers, place, length, value.bytes, 0);
      case FieldType::int64:
        return read_numbers<std::int64_t, std::int64_t>(column.integers, place, length, value.bytes, -1);
      case FieldType::float32:
        return read_numbers<float>(column.reals, place, length, value.bytes, nan);
      default:
        return read_numbers<double>(column.reals, place, length, value.bytes, nan);
    }
  }

  // A vector with a number for each class shows the classes that it marks.
  [[nodiscard]] std::string text(const Column& column, const lumi_pack::Schema& schema) const override {
    std::vector<std::string> parts;
    const bool is_multi_hot = column.field.length > 0 && column.reals.size() == schema.classes.size();
    for (std::size_t i = 0; i < column.reals.size(); ++i) {
      if (!is_multi_hot) parts.push_back(fmt::format("{:g}", column.reals[i]));
      if (is_multi_hot && column.reals[i] > 0) parts.push_back(class_text(i, schema));
    }
    return fmt::format("{}{}", fmt::join(parts, ", "), fmt::join(column.integers, ", "));
  }
};

}  // namespace

const Kind& numbers_kind() {
  static const NumbersKind kind;
  return kind;
}

}  // namespace lumi_pack::sample
