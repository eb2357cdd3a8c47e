#include "dataset/split.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "dataset/format/extras.hpp"
#include "dataset/format/shard_file.hpp"
#include "image/codecs/decode.hpp"
#include "image/codecs/mask.hpp"
#include "io/bytes/checksum.hpp"
#include "io/messages/log.hpp"
#include "io/messages/text.hpp"
#include "layout/catalog.hpp"
#include "layout/common/pixel_objects.hpp"
#include "layout/common/rows.hpp"

namespace lumi_pack::dataset {

std::size_t Split::part_of(std::size_t id) const {
  return std::ranges::upper_bound(parts, id, {}, &Part::end) - parts.begin();
}

io::Bytes Split::read_run(std::size_t id) const {
  const Record record = samples[id];
  io::Bytes run(record.run_bytes());
  store->read(record.shard, record.run_offset(), run);
  return run;
}

io::ByteSpan Split::content(std::size_t id, io::ByteSpan run) const {
  const Record record = samples[id];
  const io::ByteSpan bytes = run.subspan(record.prefix_bytes, record.size);
  if (has_checksum(id) && io::checksum(bytes) != record.checksum) {
    store->forget(record.shard, {record.run_offset(), record.run_bytes()});
    store->diagnose(record.shard);
    fail(id, "fails its checksum; `lumi-pack verify` lists all damage");
  }
  return bytes;
}

image::Source Split::source(std::size_t id, io::ByteSpan run) const {
  const Record record = samples[id];
  image::Source source{content(id, run), {}, record.encoding, record.shape, schema.upright != record.turned};
  if (const auto table = open_prefix(run.first(record.prefix_bytes), record.checksum)) {
    source.seek_table = *table;
  } else if (!warned_of_table_.test_and_set()) {
    io::warn(fmt::format("{}: {} is intact, but its seek table is not; `lumi-pack verify` lists all damage",
                         store->location(record.shard), samples.name(id)));
  }
  if (source.shape == Shape{})
    source.shape = naming(id, [&] { return image::probe(source.bytes, source.upright); });
  return source;
}

Shape Split::shape(std::size_t id) const {
  const Shape known = samples[id].shape;
  return known != Shape{} ? known : source(id, read_run(id)).shape;
}

Objects Split::objects(std::size_t id, const Shape& shape, int label_offset) const {
  if (!schema.detection) return {};
  Objects objects = naming(id, [&] {
    const std::string_view encoded = samples.named.get(layout::objects_column, id);
    return encoded.empty() ? layout::to_objects(samples.rows(id), schema, shape)
                           : layout::decode_objects(encoded, schema, shape);
  });
  for (const std::string& key : schema.object_keys) objects.keys.try_emplace(key);
  for (std::int64_t& label : objects.labels) label += label_offset;
  return objects;
}

std::optional<io::ByteSpan> Split::companion(std::size_t id, std::string_view column,
                                             io::ByteSpan run) const {
  const std::optional<Beside> found = naming(id, [&] { return find_beside(samples, id, column); });
  if (!found) return std::nullopt;
  const Record record = samples[id];
  const io::ByteSpan bytes = run.subspan(record.prefix_bytes + found->offset, found->size);
  if (has_checksum(id) && io::checksum(bytes) != found->checksum) {
    store->forget(record.shard, {record.run_offset(), record.run_bytes()});
    store->diagnose(record.shard);
    fail(id, fmt::format("has a {} that fails its checksum; `lumi-pack verify` lists all damage", column));
  }
  return bytes;
}

Image Split::mask(std::size_t id, io::ByteSpan run, const Shape& shape) const {
  const Shape wanted{shape.height, shape.width, 1};
  const std::optional<io::ByteSpan> file = companion(id, layout::mask_column, run);
  if (!file) return {wanted, io::Bytes(wanted.elements(), image::no_class)};
  Image mask;
  try {
    mask = image::decode_mask(*file, schema);
  } catch (const DataError& error) {
    fail(id, fmt::format("has a mask that {}", error.what()));
  }
  if (mask.shape == wanted) return mask;
  fail(id, fmt::format("is {} x {}, but its mask is {} x {}", shape.width, shape.height, mask.shape.width,
                       mask.shape.height));
}

void Split::set_value(Column& column, std::size_t place, std::size_t id, io::ByteSpan run) const {
  const std::string name = layout::column_of(column.field);
  std::string_view value = naming(id, [&] { return samples.named.get(name, id); });
  io::Bytes own_run;
  if (column.field.beside && !value.empty()) {
    if (run.empty()) run = own_run = read_run(id);
    value = io::as_text(companion(id, name, run).value_or(io::ByteSpan()));
  }
  naming(id, [&] { layout::set_value(column, place, value); });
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
  if (wanted.empty()) {
    throw UsageError(fmt::format("{}: has no train split; choose one of {}", path, fmt::join(names, ", ")));
  }
  throw UsageError(fmt::format("{}: {}", path, io::unknown_choice("split", wanted, names)));
}

}  // namespace lumi_pack::dataset
