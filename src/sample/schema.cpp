#include "sample/schema.hpp"

#include <algorithm>

#include "io/messages/text.hpp"
#include "lumi_pack/error.hpp"
#include "sample/kind.hpp"

namespace lumi_pack::sample {

std::size_t Schema::add(Field field) {
  fields.push_back(std::move(field));
  return fields.size() - 1;
}

std::size_t Schema::add_own(FieldType type) {
  const std::string name(type == FieldType::class_number ? "label" : type_name(type));
  const std::size_t added = add({.name = name, .type = type, .beside = type == FieldType::mask, .own = true});
  if (label == 0) label = added;
  return added;
}

std::size_t Schema::own_place() const {
  for (std::size_t i = 1; i < fields.size(); ++i) {
    if (fields[i].own) return i;
  }
  return 0;
}

bool Schema::is_in_stack(const Field& field) const {
  return !field.band_of.empty() || std::ranges::count(fields, field.name, &Field::band_of) > 0;
}

// A name from the source comes before one of the pack's own, and an exact spelling before another letter
// case.
std::size_t Schema::place(const std::string& name) const {
  for (const auto spell : {io::composed, io::lower}) {
    for (const bool is_own : {false, true}) {
      for (std::size_t i = 0; i < fields.size(); ++i) {
        if (fields[i].own == is_own && spell(fields[i].name) == spell(name)) return i;
      }
    }
  }
  if (name == "image" && fields[0].type == FieldType::picture) return 0;
  if ((name.empty() || name == "label") && label != 0) return label;
  std::vector<std::string> names;
  for (const Field& field : fields) {
    if (field.band_of.empty() && std::ranges::count(names, field.name) == 0) names.push_back(field.name);
  }
  throw UsageError(io::unknown_choice("field", name, names));
}

std::optional<std::size_t> Schema::find(const Field& field) const {
  for (std::size_t i = 0; i < fields.size(); ++i) {
    if (is_same_field(fields[i], field)) return i;
  }
  return std::nullopt;
}

lumi_pack::Schema summary(const Schema& schema, std::span<const Field> labels) {
  const Field& own = schema.own();
  const bool is_label = labels.size() == 1 && labels[0].own;
  lumi_pack::Schema brief{.layout = schema.layout,
                          .classes = schema.classes,
                          .class_names = schema.class_names,
                          .mode = schema.fields[0].mode,
                          .upright = schema.upright,
                          .detection = is_label && labels[0].type == FieldType::objects,
                          .polygons = own.objects.polygons,
                          .keypoint_count = own.objects.keypoint_count,
                          .keypoint_dims = own.objects.keypoint_dims,
                          .flip_idx = own.objects.flip_idx,
                          .polygon_parts = own.objects.polygon_parts,
                          .object_keys = own.objects.object_keys,
                          .category_ids = own.objects.category_ids,
                          .masks = is_label && labels[0].type == FieldType::mask,
                          .binary_masks = own.mask.binary,
                          .mask_colours = own.mask.colours,
                          .pixels = schema.fields[0].pixels};
  for (const Field& field : schema.fields) {
    if (!field.own && field.band_of.empty()) brief.fields.push_back(field);
  }
  if (schema.label != 0 && !schema.fields[schema.label].own)
    brief.label_field = schema.fields[schema.label].name;
  return brief;
}

lumi_pack::Schema summary(const Schema& schema) { return summary(schema, {&schema.fields[schema.label], 1}); }

}  // namespace lumi_pack::sample
