#include "dataset/split.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include <cmath>
#include "dataset/format/field_columns.hpp"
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

}  // namespace

const Field* Chosen::label_of(FieldType type) const {
  const auto found = std::ranges::find(labels, type, &Field::type);
  return found == labels.end() ? nullptr : &*found;
}

void Split::choose(std::vector<Field> images, std::optional<std::vector<Field>> labels) {
  const Field& usual = schema.fields[schema.label];
  chosen = {std::move(images), labels.value_or(std::vector{usual}), !labels && usual.own};
  if (!chosen.own_label) chosen.columns = chosen.labels;
  for (const Field& field : chosen.images)
    (field.type == FieldType::picture ? chosen.pictures : chosen.columns).push_back(field);
  // Without a picture there is no `Images` to hold objects or masks.
  if (chosen.pictures.empty() && chosen.own_label && sample::kind_of(usual).moves())
    return choose(chosen.images, chosen.labels);
  chosen.summary = sample::summary(schema, chosen.labels);
}

void Split::settle_pixel_formats() {
  io::Bytes run;
  sample::settle_pixel_formats(schema, samples.size(), few_to_open, [&](std::size_t place, std::size_t id) {
    if (place == 0 &&
        (samples[id].encoding == image::Encoding::raw || samples[id].encoding == image::Encoding::zstd ||
         !sample::may_be_deep(samples.name(id))))
      return std::optional<image::Source>();
    run = read_run(id);
    return std::optional(value(id, schema.fields[place], run));
  });
}

std::size_t Split::part_of(std::size_t id) const {
  return std::ranges::upper_bound(parts, id, {}, &Part::end) - parts.begin();
}

io::Bytes Split::read_run(std::size_t id) const {
  const Record record = samples[id];
  io::Bytes run(record.run_bytes());
  store->read(record.shard, record.run_offset(), run);
  return run;
}

void Split::check(std::size_t id, io::ByteSpan bytes, std::uint64_t checksum, std::string_view field) const {
  if (!has_checksum(id) || io::checksum(bytes) == checksum) return;
  const Record record = samples[id];
  store->forget(record.shard, {record.run_offset(), record.run_bytes()});
  store->diagnose(record.shard);
  fail(id, fmt::format("{}fails its checksum; `lumi-pack verify` lists all damage",
                       field.empty() ? "" : fmt::format("has a {} that ", field)));
}

io::ByteSpan Split::content(std::size_t id, io::ByteSpan run) const {
  const Record record = samples[id];
  const io::ByteSpan bytes = run.subspan(record.prefix_bytes, record.size);
  check(id, bytes, record.checksum, "");
  return bytes;
}

image::Source Split::value(std::size_t id, const Field& field, io::ByteSpan run) const {
  image::Source source = file_of(id, field, run);
  if (field.type != FieldType::picture || source.bytes.empty()) return source;
  for (const Field& band : schema.fields) {
    if (band.band_of != field.name) continue;
    source.more_bands.push_back(file_of(id, band, run).bytes);
    source.shape = {};
  }
  return source;
}

image::Source Split::file_of(std::size_t id, const Field& field, io::ByteSpan run) const {
  if (!field.beside) return {io::as_bytes(naming(id, [&] { return stored_value(samples, id, field); }))};
  const Record record = samples[id];
  image::Source source{.upright = schema.upright != record.turned};
  if (!sample::is_same_field(field, schema.fields[0])) {
    const std::optional<Beside> found = naming(id, [&] { return find_beside(samples, id, field); });
    if (!found) return source;
    source.bytes = run.subspan(record.prefix_bytes + found->offset, found->size);
    check(id, source.bytes, found->checksum, field.name);
    return source;
  }
  source = {content(id, run), {}, record.encoding, record.shape, source.upright};
  if (const auto table = open_prefix(run.first(record.prefix_bytes), record.checksum)) {
    source.seek_table = *table;
  } else if (!warned_of_table_.test_and_set()) {
    io::warn(fmt::format("{}: {} is intact, but its seek table is not; `lumi-pack verify` lists all damage",
                         store->location(record.shard), samples.name(id)));
  }
  return source;
}

image::Source Split::picture(std::size_t id, const Field& field, io::ByteSpan run) const {
  image::Source source = value(id, field, run);
  if (source.bytes.empty() && !sample::is_same_field(field, schema.fields[0]))
    fail(id, "has no " + field.name);
  if (source.shape == Shape{}) source.shape = naming(id, [&] { return image::probe(source); });
  return source;
}

const Field& Split::chosen_picture(std::size_t number) const {
  if (number < chosen.pictures.size()) return chosen.pictures[number];
  throw UsageError(fmt::format("no image field of {} is a picture", name));
}

image::Source Split::source(std::size_t id, io::ByteSpan run, std::size_t number) const {
  return picture(id, chosen_picture(number), run);
}

Shape Split::shape_of(std::size_t id, const Field& field, io::ByteSpan run) const {
  Shape known = samples[id].shape;
  if (!sample::is_same_field(field, schema.fields[0])) {
    const Beside found = naming(id, [&] { return find_beside(samples, id, field); }).value_or(Beside{});
    known = {found.height, found.width};
  }
  for (const Field& band : schema.fields) {
    if (band.band_of != field.name || known.width == 0) continue;
    const Beside found = naming(id, [&] { return find_beside(samples, id, band); }).value_or(Beside{});
    known = {std::max(known.height, found.height), found.width > 0 ? std::max(known.width, found.width) : 0};
  }
  if (known.width > 0) return known;
  return run.empty() ? picture(id, field, read_run(id)).shape : picture(id, field, run).shape;
}

Shape Split::shape(std::size_t id, std::size_t number) const {
  return shape_of(id, chosen_picture(number), {});
}

Shape Split::labelled_shape(std::size_t id, io::ByteSpan run) const {
  const Field& field = chosen.pictures.empty() ? schema.fields[0] : chosen.pictures[0];
  return field.type == FieldType::picture ? shape_of(id, field, run) : Shape{};
}

Shape Split::original_size(std::size_t id, const Shape& stored) const {
  if (shrunk_to == 0) return stored;
  const Record record = samples[id];
  const auto [height, width] = record.source_size;
  if (height <= 0) return std::min(record.shape.height, record.shape.width) == shrunk_to ? Shape{} : stored;
  // The other pictures of a sample have shrunk as its first has.
  const auto scaled = [](int side, int before, int after) {
    return static_cast<int>(std::lround(1.0 * side * before / std::max(after, 1)));
  };
  return {scaled(stored.height, height, record.shape.height), scaled(stored.width, width, record.shape.width),
          stored.channels};
}

void Split::read(Column& column, std::size_t place, std::size_t id, io::ByteSpan run,
                 const sample::Reading& reading) const {
  const image::Source stored = value(id, column.field, run);
  sample::Reading own = reading;
  own.is_other_picture =
      !chosen.pictures.empty() && !sample::is_same_field(chosen.pictures[0], schema.fields[0]);
  naming(id, [&] { sample::kind_of(column.field).read(column, place, stored, own); });
}

Objects Split::objects(std::size_t id, const sample::Reading& reading) const {
  const Field* field = chosen.label_of(FieldType::objects);
  if (field == nullptr) return {};
  Column column = sample::make_column(*field, 1);
  read(column, 0, id, {}, reading);
  return std::move(column.objects[0]);
}

void Split::fail(std::size_t id, std::string_view cause) const {
  throw DataError(fmt::format("{}: {} {}", store->location(samples[id].shard), samples.name(id), cause));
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
