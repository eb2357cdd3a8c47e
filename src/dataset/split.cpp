#include "dataset/split.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "dataset/shard_file.hpp"
#include "image/codecs/decode.hpp"
#include "io/checksum.hpp"
#include "io/log.hpp"
#include "io/text.hpp"
#include "layout/catalog.hpp"
#include "layout/common/rows.hpp"

namespace lumi_pack::dataset {

io::Bytes Split::read_run(std::size_t id) const {
  const Record record = samples[id];
  io::Bytes run(record.run_bytes());
  store->read(record.shard, record.run_offset(), run);
  return run;
}

io::ByteSpan Split::content(std::size_t id, io::ByteSpan run) const {
  const Record record = samples[id];
  const io::ByteSpan bytes = run.subspan(record.prefix_bytes);
  if (!in_place && io::checksum(bytes) != record.checksum) {
    store->diagnose(record.shard);
    fail(id, "fails its checksum; `lumi-pack verify` lists all damage");
  }
  return bytes;
}

image::Source Split::source(std::size_t id, io::ByteSpan run) const {
  const Record record = samples[id];
  image::Source source{content(id, run), {}, record.encoding, record.shape, schema.upright};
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
  Objects objects = naming(id, [&] { return layout::to_objects(samples.rows(id), schema, shape); });
  for (std::int64_t& label : objects.labels) label += label_offset;
  return objects;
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
