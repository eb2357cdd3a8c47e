#include "dataset/split.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include <cmath>
#include "dataset/format/field_columns.hpp"
#include "dataset/format/migration.hpp"
#include "dataset/format/shard_file.hpp"
#include "image/codecs/decode.hpp"
#include "io/bytes/checksum.hpp"
#include "io/messages/log.hpp"
#include "io/messages/text.hpp"
#include "layout/catalog.hpp"
#include "layout/common/name_words.hpp"
#include "sample/pixel_formats.hpp"

namespace lumi_pack::dataset {
namespace {

// Every rank that opens the split reads so many.
constexpr std::size_t few_to_open = 5;
// Less than this is quicker to read than to leave out.
constexpr std::uint64_t least_skipped_bytes = 64 << 10;

// The first field's are among them, since its size may be asked for.
void add_bands(const sample::Schema& schema, std::vector<Field>& fields) {
  for (const Field& band : schema.fields) {
    if (band.band_of.empty()) continue;
    if (band.band_of == schema.fields[0].name || std::ranges::count(fields, band.band_of, &Field::name) > 0)
      fields.push_back(band);
  }
}

}  // namespace

const Field* Chosen::label_of(FieldType type) const {
  const auto found = std::ranges::find(labels, type, &Field::type);
  return found == labels.end() ? nullptr : &*found;
}

void Split::choose(std::vector<Field> images, const std::optional<std::vector<Field>>& labels) {
  const Field& usual = schema.fields[schema.label];
  chosen = {std::move(images), labels.value_or(std::vector{usual}), !labels && usual.own};
  if (!chosen.own_label) chosen.columns = chosen.labels;
  for (const Field& field : chosen.images)
    (field.type == FieldType::picture ? chosen.pictures : chosen.columns).push_back(field);
  // Without a picture there is no `Images` to hold objects or masks.
  if (chosen.pictures.empty() && chosen.own_label && sample::kind_of(usual).moves())
    return choose(chosen.images, chosen.labels);
  chosen.summary = sample::summary(schema, chosen.labels);
  chosen.stored = chosen.images;
  chosen.stored.insert(chosen.stored.end(), chosen.labels.begin(), chosen.labels.end());
  add_bands(schema, chosen.stored);
  chosen.needed = columns_of(chosen.stored);
}

void Split::require(std::uint64_t id) const {
  if (id >= size())
    throw UsageError(fmt::format("there is no sample {} among the {} of {}", id, size(), name));
}

Row Split::row_of(std::uint64_t id, const Columns& columns) const {
  require(id);
  return std::move(samples->rows_of({&id, 1}, columns)[0]);
}

Columns Split::columns_for(const Field& field) const {
  std::vector<Field> fields = chosen.pictures;  // Labels are scaled to their size.
  fields.push_back(field);
  add_bands(schema, fields);
  return columns_of(fields);
}

std::uint64_t Split::wanted_bytes(const Row& row) const {
  const Record record = row.record();
  if (record.tail_bytes < least_skipped_bytes || !has_checksum(row.id)) return record.run_bytes();
  std::uint64_t end = record.size;
  try {
    for (const Field& field : chosen.stored) {
      if (!field.beside || sample::is_same_field(field, schema.fields[0])) continue;
      const Beside file = find_beside(*row.table, row.at, field).value_or(Beside{});
      end = std::max(end, std::uint64_t{file.offset} + file.size);
    }
  } catch (const DataError&) {
    return record.run_bytes();  // It is reported when the field is read.
  }
  end += record.prefix_bytes;
  return end + least_skipped_bytes <= record.run_bytes() ? end : record.run_bytes();
}

void Split::settle_pixel_formats() {
  io::Bytes run;
  sample::settle_pixel_formats(schema, size(), few_to_open, [&](std::size_t place, std::size_t id) {
    const Row row = row_of(id, columns_of(schema.fields));
    if (place == 0 && (row.record().encoding == image::Encoding::raw ||
                       row.record().encoding == image::Encoding::zstd || !sample::may_be_deep(row.name())))
      return std::optional<image::Source>();
    run = read_run(row);
    return std::optional(value(row, schema.fields[place], run));
  });
}

std::size_t Split::part_of(std::size_t id) const {
  return std::ranges::upper_bound(parts, id, {}, &Part::end) - parts.begin();
}

io::Bytes Split::read_run(const Row& row) const {
  const Record record = row.record();
  io::Bytes run(record.run_bytes());
  store->read(record.shard, record.run_offset(), run);
  return run;
}

void Split::check(const Row& row, io::ByteSpan bytes, std::uint64_t checksum, std::string_view field) const {
  if (!has_checksum(row.id) || io::checksum(bytes) == checksum) return;
  const Record record = row.record();
  store->forget(record.shard, {record.run_offset(), record.run_bytes()});
  store->diagnose(record.shard);
  fail(row, fmt::format("{}fails its checksum; `lumi-pack verify` lists all damage",
                        field.empty() ? "" : fmt::format("has a {} that ", field)));
}

io::ByteSpan Split::content(const Row& row, io::ByteSpan run) const {
  const Record record = row.record();
  const io::ByteSpan bytes = run.subspan(record.prefix_bytes, record.size);
  check(row, bytes, record.checksum, "");
  return bytes;
}

image::Source Split::value(const Row& row, const Field& field, io::ByteSpan run) const {
  image::Source source = file_of(row, field, run);
  if (field.type != FieldType::picture || source.bytes.empty()) return source;
  for (const Field& band : schema.fields) {
    if (band.band_of != field.name) continue;
    source.more_bands.push_back(file_of(row, band, run).bytes);
    source.shape = {};
  }
  return source;
}

image::Source Split::file_of(const Row& row, const Field& field, io::ByteSpan run) const {
  if (!field.beside)
    return {io::as_bytes(naming(row, [&] { return stored_value(*row.table, row.at, field); }))};
  const Record record = row.record();
  image::Source source{.upright = schema.upright != record.turned};
  if (!sample::is_same_field(field, schema.fields[0])) {
    const std::optional<Beside> found = naming(row, [&] { return find_beside(*row.table, row.at, field); });
    if (!found) return source;
    source.bytes = run.subspan(record.prefix_bytes + found->offset, found->size);
    check(row, source.bytes, found->checksum, field.name);
    return source;
  }
  source = {content(row, run), {}, record.encoding, record.shape, source.upright};
  if (const auto table = open_prefix(run.first(record.prefix_bytes), record.checksum)) {
    source.seek_table = *table;
    return source;
  }
  store->forget(record.shard, {record.run_offset(), record.run_bytes()});
  if (!warned_of_table_.test_and_set()) {
    io::warn(fmt::format("{}: {} is intact, but its seek table is not; `lumi-pack verify` lists all damage",
                         store->location(record.shard), row.name()));
  }
  return source;
}

image::Source Split::picture(const Row& row, const Field& field, io::ByteSpan run) const {
  image::Source source = value(row, field, run);
  if (source.bytes.empty() && !sample::is_same_field(field, schema.fields[0]))
    fail(row, "has no " + field.name);
  if (source.shape == Shape{}) source.shape = naming(row, [&] { return image::probe(source); });
  return source;
}

const Field& Split::chosen_picture(std::size_t number) const {
  if (number < chosen.pictures.size()) return chosen.pictures[number];
  throw UsageError(fmt::format("no image field of {} is a picture", name));
}

image::Source Split::source(const Row& row, io::ByteSpan run, std::size_t number) const {
  return picture(row, chosen_picture(number), run);
}

Shape Split::shape_of(const Row& row, const Field& field, io::ByteSpan run) const {
  Shape known = row.record().shape;
  if (!sample::is_same_field(field, schema.fields[0])) {
    const Beside found =
        naming(row, [&] { return find_beside(*row.table, row.at, field); }).value_or(Beside{});
    known = {found.height, found.width};
  }
  for (const Field& band : schema.fields) {
    if (band.band_of != field.name || known.width == 0) continue;
    const Beside found =
        naming(row, [&] { return find_beside(*row.table, row.at, band); }).value_or(Beside{});
    known = {std::max(known.height, found.height), found.width > 0 ? std::max(known.width, found.width) : 0};
  }
  if (known.width > 0) return known;
  return run.empty() ? picture(row, field, read_run(row)).shape : picture(row, field, run).shape;
}

Shape Split::shape(const Row& row, std::size_t number) const {
  return shape_of(row, chosen_picture(number), {});
}

Shape Split::labelled_shape(const Row& row, io::ByteSpan run) const {
  const Field& field = chosen.pictures.empty() ? schema.fields[0] : chosen.pictures[0];
  return field.type == FieldType::picture ? shape_of(row, field, run) : Shape{};
}

Shape Split::original_size(const Row& row, const Shape& stored) const {
  const Record record = row.record();
  const auto [height, width] = migrate_source_size(record, shrunk_to);
  if (height <= 0) return height < 0 ? Shape{} : stored;
  // The other pictures of a sample have shrunk as its first has.
  const auto scaled = [](int side, int before, int after) {
    return static_cast<int>(std::lround(1.0 * side * before / std::max(after, 1)));
  };
  return {scaled(stored.height, height, record.shape.height), scaled(stored.width, width, record.shape.width),
          stored.channels};
}

void Split::read(Column& column, std::size_t place, const Row& row, io::ByteSpan run,
                 const sample::Reading& reading) const {
  const image::Source stored = value(row, column.field, run);
  sample::Reading own = reading;
  own.is_other_picture =
      !chosen.pictures.empty() && !sample::is_same_field(chosen.pictures[0], schema.fields[0]);
  naming(row, [&] { sample::kind_of(column.field).read(column, place, stored, own); });
}

Objects Split::objects(const Row& row, const sample::Reading& reading) const {
  const Field* field = chosen.label_of(FieldType::objects);
  if (field == nullptr) return {};
  Column column = sample::make_column(*field, 1);
  read(column, 0, row, {}, reading);
  return std::move(column.objects[0]);
}

void Split::fail(const Row& row, std::string_view cause) const {
  throw DataError(fmt::format("{}: {} {}", store->location(row.record().shard), row.name(), cause));
}

std::size_t choose_split(const std::string& path, const std::vector<std::string>& names,
                         const std::string& wanted) {
  if (wanted.empty() && names.size() == 1) return 0;
  for (const std::string& name : {wanted, wanted.empty() ? "train" : layout::split_name(wanted)}) {
    if (const auto found = std::ranges::find(names, name); found != names.end()) return found - names.begin();
  }
  // "train" finds "seg_train", if that is the only one of its kind.
  const std::string kind = wanted.empty() ? "train" : layout::split_name(wanted);
  const auto is_of_kind = [&](const std::string& name) { return layout::split_of_name(name) == kind; };
  if (std::ranges::count_if(names, is_of_kind) == 1)
    return std::ranges::find_if(names, is_of_kind) - names.begin();
  if (wanted.empty()) {
    throw UsageError(fmt::format("{}: has no train split; choose one of {}", path, fmt::join(names, ", ")));
  }
  throw UsageError(fmt::format("{}: {}", path, io::unknown_choice("split", wanted, names)));
}

}  // namespace lumi_pack::dataset
