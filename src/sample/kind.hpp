#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "image/source.hpp"
#include "sample/schema.hpp"

namespace lumi_pack::transform {
class Geometry;
}

// A *value* is what one sample has for one field, as bytes: the content of a file if the field lies `beside`,
// and else a run in the index. No bytes mean no value. A field's *kind* is all that knows what those bytes
// mean. Each kind is one file in kinds/. What a kind throws is a DataError with the bare cause.
namespace lumi_pack::sample {

/// Numbers are little-endian, and a boolean is one byte.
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

/// The size of the picture that a value was made for.
struct Frame {
  int width = 0;  ///< Both are 0 if the value does not say.
  int height = 0;
  bool checked = false;  ///< Whether it is right even if the stored picture has another size.
};

/// By a class's number in its own dataset, its number in a joined one.
using ClassNumbers = std::vector<std::int32_t>;

/// What a value is read for.
struct Reading {
  Shape picture;  ///< The sample's picture, or zeros if it has none.
  int label_offset = 0;
  bool is_final = false;          ///< Whether the value is handed out as it is, and no `move` follows.
  bool is_other_picture = false;  ///< Whether that is not the first field, and so may have any size.
};

class Kind {
 public:
  virtual ~Kind() = default;

  // Storing.

  /// Checks a value that is about to be packed; with `thorough`, all of it.
  [[nodiscard]] virtual Frame frame(const Field& /*field*/, const image::Source& /*value*/,
                                    bool /*thorough*/) const {
    return {};
  }
  /// What is stored for it, where the picture had the shape `before` and is stored with `after`. Nothing if
  /// that is the value as it is.
  [[nodiscard]] virtual std::optional<std::string> fitted(const Field& /*field*/,
                                                          const image::Source& /*value*/,
                                                          const Shape& /*before*/,
                                                          const Shape& /*after*/) const {
    return std::nullopt;
  }

  // Joining and appending.

  /// What its values are, in a few words. Two fields can be joined only if these are equal.
  [[nodiscard]] virtual std::string meaning(const Field& field) const;
  /// Makes `into` describe the values of both. Throws UsageError, with the bare cause, if it cannot.
  virtual void join(Field& /*into*/, const Field& /*added*/) const {}
  /// Whether `renumbered` works. If not, classes must keep their numbers.
  [[nodiscard]] virtual bool can_renumber() const { return true; }
  /// A value of the pack's own label with new class numbers.
  [[nodiscard]] virtual std::string renumbered(const Field& /*field*/, std::string_view value,
                                               const ClassNumbers& /*numbers*/) const {
    return std::string(value);
  }
  /// Whether `stored`, in an index, is what packing makes of `given`.
  [[nodiscard]] virtual bool stands_for(std::string_view stored, std::string_view given) const {
    return stored == given;
  }

  // Batching. Threads may work on different places of one column at once.

  virtual void make_room(Column& column, std::size_t count) const = 0;
  virtual void read(Column& column, std::size_t place, const image::Source& value,
                    const Reading& reading) const = 0;
  /// Whether `move` may change a value.
  [[nodiscard]] virtual bool moves() const { return false; }
  /// Does to a value that was read what was done to its picture.
  virtual void move(Column& /*column*/, std::size_t /*place*/,
                    const transform::Geometry& /*geometry*/) const {}

  // Showing.

  /// How many objects there are in a value that lies in the index. Nothing if it is of another kind.
  [[nodiscard]] virtual std::optional<std::size_t> count_objects(std::string_view /*value*/) const {
    return std::nullopt;
  }
  /// A column of one value, for people.
  [[nodiscard]] virtual std::string text(const Column& column, const lumi_pack::Schema& schema) const = 0;
};

[[nodiscard]] const Kind& kind_of(const Field& field);

/// As the manifest and Python name it.
[[nodiscard]] std::string_view type_name(FieldType type);
/// The reverse. A type that a later release adds counts as bytes.
[[nodiscard]] FieldType type_named(std::string_view name);
/// Such as "int64" or "float32[5]".
[[nodiscard]] std::string type_text(const Field& field);
/// Such as "13 bands of uint16", or "RGB".
[[nodiscard]] std::string pixels_text(Mode mode, const PixelFormat& format);
[[nodiscard]] inline bool is_numeric(FieldType type) { return type <= FieldType::float64; }

/// With room for `count` values.
[[nodiscard]] Column make_column(const Field& field, std::size_t count);

/// Such as "3 cat".
[[nodiscard]] std::string class_text(std::int64_t label, const lumi_pack::Schema& schema);
/// Throws DataError for a class that `numbers` lacks.
[[nodiscard]] std::int32_t renumbered(std::int64_t label, const ClassNumbers& numbers);

}  // namespace lumi_pack::sample
