#include "dataset/format/make_indexes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <tuple>
#include <utility>

#include "dataset/format/index_writer.hpp"
#include "dataset/join/parts.hpp"
#include "io/bytes/checksum.hpp"
#include "io/local/output_file.hpp"
#include "io/messages/text.hpp"
#include "io/storage/storage.hpp"

namespace lumi_pack::dataset {
namespace {

// What it gives holds until the next call. Without `as_indexed`, only the splits and places are needed.
using ShardAt = std::function<const ShardContents&(std::size_t number, bool as_indexed)>;

// Where the rows of one split are, or those of no split.
struct Whereabouts {
  std::vector<std::uint32_t> shards;
  std::vector<std::uint32_t> places;
};

// By place, the id of its first row. Pictures that turned out unusable have left gaps among the places.
std::vector<std::uint32_t> ids_by_place(const std::vector<std::uint32_t>& places, std::uint64_t limit) {
  const std::uint64_t count = places.empty() ? 0 : std::uint64_t{1} + std::ranges::max(places);
  if (count > limit) throw DataError("a shard's table has a place that is out of range");
  std::vector<std::uint32_t> ids(count);
  for (const std::uint32_t place : places) ++ids[place];
  std::exclusive_scan(ids.begin(), ids.end(), ids.begin(), std::uint32_t{0});
  return ids;
}

void add_rows(const ShardTable& table, std::int32_t split, std::vector<std::uint32_t>& next_ids,
              IndexWriter& writer) {
  std::vector<std::tuple<std::uint64_t, std::uint32_t, std::uint32_t>> rows;
  for (std::uint32_t row = 0; row < table.files.size(); ++row) {
    if (table.splits[row] == split)
      rows.emplace_back(table.files.offset(row), next_ids.at(table.places[row])++, row);
  }
  if (!std::ranges::is_sorted(rows)) std::ranges::sort(rows);
  for (const auto& [offset, id, row] : rows) writer.add(table.files, row, id);
}

Indexes indexes_of(const Header& header, const sample::Schema& schema, std::size_t shards,
                   const ShardAt& shard_at, const PartWriter& write) {
  Indexes indexes{.unstored_files = header.unlisted_files};
  std::vector<Whereabouts> all(header.splits.size() + 1);
  const auto whereabouts = [&](std::int32_t split) -> auto& { return all.at(split - ShardTable::no_split); };
  std::vector<std::uint64_t> unusable(header.splits.size());
  std::uint64_t rows = 0;
  for (std::uint32_t number = 0; number < shards; ++number) {
    const auto& [shard, description, table] = shard_at(number, false);
    for (std::size_t row = 0; row < table.splits.size(); ++row) {
      Whereabouts& found = whereabouts(table.splits[row]);
      if (found.shards.empty() || found.shards.back() != number) found.shards.push_back(number);
      found.places.push_back(table.places[row]);
    }
    rows += table.splits.size();
    indexes.unstored_files += description.unstored.size();
    for (std::size_t split = 0; split < unusable.size(); ++split)
      unusable[split] += description.unusable.at(split);
  }

  const std::uint64_t most_places =
      std::reduce(unusable.begin(), unusable.end(), rows + indexes.unstored_files);
  const auto store = [&](std::int32_t split, const std::string& name) {
    std::vector<std::uint32_t> next_ids =
        ids_by_place(std::exchange(whereabouts(split).places, {}), most_places);
    io::ByteWriter content;
    IndexWriter writer(schema, [&](io::ByteSpan bytes) { content.put_bytes(bytes); });
    for (const std::uint32_t number : whereabouts(split).shards)
      add_rows(shard_at(number, true).table, split, next_ids, writer);
    SplitIndex index = writer.finish();
    const Part stored = write(name, content.bytes());
    index.part.name = stored.name;
    index.part.offset = stored.offset;
    return index;
  };
  for (std::int32_t split = 0; split < std::ssize(header.splits); ++split) {
    SplitIndex& index = indexes.splits.emplace_back(store(split, index_name(header, header.splits[split])));
    index.info.name = header.splits[split];
    index.info.unusable = unusable[split];
  }
  indexes.other_files = whereabouts(ShardTable::no_split).places.size();
  indexes.other_part = store(ShardTable::no_split, other_files_name(header)).part;
  return indexes;
}

}  // namespace

std::string index_name(const Header& header, const std::string& split) {
  return (split + part_suffix(header)).append(index_extension);
}

std::string other_files_name(const Header& header) {
  return (std::string(other_files_stem) + part_suffix(header)).append(other_files_extension);
}

Indexes make_indexes(const ShardContents& shard, const PartWriter& write) {
  const Header& header = shard.description.header;
  return indexes_of(header, header.schema, 1, [&](std::size_t, bool) -> auto& { return shard; }, write);
}

Indexes write_indexes(const Manifest& part, const std::filesystem::path& folder,
                      const std::function<void()>& tick, const Change* change) {
  ShardContents held;
  const auto shard_at = [&](std::size_t number, bool as_indexed) -> const ShardContents& {
    tick();
    const auto file = io::Location(folder / part.shards[number].name).open();
    held = {};
    held = read_contents(*file, part.header);
    if (as_indexed && change != nullptr) held.table.files = change->apply(held.table, *file);
    return held;
  };
  const auto write = [&](std::string name, io::ByteSpan content) {
    if (change != nullptr) name.insert(name.rfind('.'), "-joined");
    io::publish_file(folder / name, content);
    return Part{name, 0, content.size(), io::checksum(content)};
  };
  return indexes_of(part.header, change != nullptr ? change->schema : part.header.schema, part.shards.size(),
                    shard_at, write);
}

void write_manifest(const Manifest& manifest, const std::filesystem::path& folder) {
  const std::string json = to_json(manifest);
  if (manifest.shards.size() > max_shards || json.size() > max_manifest_bytes) {
    throw DataError(fmt::format(
        "{}: would have {} and a manifest of {}, but the limits are {} and {}; use a larger --shard-size, "
        "fewer classes or several packs",
        folder.string(), io::count_text(manifest.shards.size(), "shard"), io::size_text(json.size()),
        io::count_text(max_shards, "shard"), io::size_text(max_manifest_bytes)));
  }
  io::publish_file(folder / manifest_name, io::as_bytes(json));
  io::sync_folder(folder);
}

}  // namespace lumi_pack::dataset
