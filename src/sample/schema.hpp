#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "lumi_pack/schema.hpp"

namespace lumi_pack::sample {

/// The fields of a dataset's samples. A field's *place* is its number in `fields`.
struct Schema {
  std::string layout;  ///< These four are as in the public Schema.
  std::vector<std::string> classes;
  std::vector<std::string> class_names;
  bool upright = false;
  /// The first is a file that every sample has, and after which it is named: a picture, or else an array.
  std::vector<Field> fields{{.name = "image", .type = FieldType::picture, .beside = true, .own = true}};
  std::size_t label = 0;  ///< The place of the field that is the label by default, or 0 if none is.

  /// Returns the place.
  std::size_t add(Field field);
  /// Adds the pack's own label, which is a class, objects or a mask. It becomes the label unless there is
  /// one.
  std::size_t add_own(FieldType type);

  /// The place of the pack's own label, or 0 if there is none.
  [[nodiscard]] std::size_t own_place() const;
  [[nodiscard]] const Field& own() const { return fields[own_place()]; }
  [[nodiscard]] Field& own() { return fields[own_place()]; }
  [[nodiscard]] bool label_is(FieldType type) const { return label != 0 && fields[label].type == type; }
  /// Whether the field's file holds only some of a picture's bands.
  [[nodiscard]] bool is_in_stack(const Field& field) const;

  /// The place of the field that a user means by `name`. Throws UsageError if there is none.
  [[nodiscard]] std::size_t place(const std::string& name) const;
  /// The place of the field that is the same one as `field` of another schema, whatever its type.
  [[nodiscard]] std::optional<std::size_t> find(const Field& field) const;

  friend bool operator==(const Schema&, const Schema&) = default;
};

/// Whether both are one field, as their names say.
[[nodiscard]] inline bool is_same_field(const Field& a, const Field& b) {
  return a.own == b.own && a.name == b.name;
}

/// What the public API says of a dataset whose label is these fields.
[[nodiscard]] lumi_pack::Schema summary(const Schema& schema, std::span<const Field> labels);
/// The same with its default label.
[[nodiscard]] lumi_pack::Schema summary(const Schema& schema);

}  // namespace lumi_pack::sample
