#include "dataset/format/migration.hpp"

#include <algorithm>

#include "sample/kinds/objects.hpp"

namespace lumi_pack::dataset {

std::array<std::int32_t, 2> migrate_source_size(const Record& record, int resize) {
  const bool may_be_shrunk = resize > 0 && std::min(record.shape.height, record.shape.width) == resize;
  return record.source_size[0] == 0 && may_be_shrunk ? std::array{-1, -1} : record.source_size;
}

// The named fields come first, so each has its old place plus one.
sample::Schema migrate_schema(const Schema& flags) {
  sample::Schema schema{flags.layout, flags.classes, flags.class_names, flags.upright};
  schema.fields[0].mode = flags.mode;
  for (const Field& field : flags.fields) {
    const std::size_t place = schema.add(field);
    if (field.name == flags.label_field) schema.label = place;
  }
  if (flags.detection) {
    schema.add_own(FieldType::objects);
    schema.own().objects = {flags.polygons, flags.polygon_parts, flags.keypoint_count, flags.keypoint_dims,
                            flags.flip_idx, flags.object_keys,   flags.category_ids};
  } else if (flags.masks) {
    schema.add_own(FieldType::mask);
    schema.own().mask = {flags.binary_masks, flags.mask_colours};
  } else if (schema.label == 0) {
    schema.add_own(FieldType::class_number);
  }
  return schema;
}

FileTable migrate_index(io::ByteSpan bytes, std::size_t shard_count) {
  ColumnReader in(bytes);
  FileTable table = FileTable::read(in, shard_count);
  table.named.read(in);
  return table;
}

void migrate_rows(const Runs<std::vector<float>>& rows, NamedColumns& columns) {
  if (!rows.well_formed()) throw DataError("has a field that is out of range");
  for (std::size_t row = 0; row < rows.size() && !rows.values.empty(); ++row)
    columns.set("objects", row, sample::encode_rows(rows[row]));
}

void migrate_rows(io::ByteReader& in, const sample::Schema& schema, layout::Sample& sample) {
  std::vector<float> rows;
  for (auto left = in.get<std::uint64_t>(); left > 0; --left) rows.push_back(in.get<float>());
  if (schema.own().type == FieldType::objects) sample.set(schema.own_place(), sample::encode_rows(rows));
}

void migrate_values(io::ByteReader& in, layout::Catalog& catalog) {
  if (in.remaining() == 0) return;
  const FieldType own = catalog.schema.own().type;
  for (layout::Split& split : catalog.splits) {
    for (layout::Sample& sample : split.samples) {
      if (in.get<std::uint8_t>() == 0) continue;
      const auto count = in.get<std::uint64_t>();
      for (std::size_t field = 1; field <= count; ++field) sample.set(field, in.get_string());
      const std::string objects = in.get_string();
      if (own == FieldType::objects) sample.set(catalog.schema.own_place(), objects);
      if (in.get<std::uint8_t>() == 0) continue;
      const auto mask = in.get<std::uint32_t>();
      if (own == FieldType::mask) sample.set_file(catalog.schema.own_place(), mask);
    }
  }
}

}  // namespace lumi_pack::dataset
