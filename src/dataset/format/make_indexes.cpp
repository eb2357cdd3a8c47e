#include "dataset/format/make_indexes.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

#include "dataset/format/index_writer.hpp"
#include "dataset/join/parts.hpp"
#include "io/bytes/checksum.hpp"
#include "io/local/output_file.hpp"

namespace lumi_pack::dataset {
namespace {

struct Placed {
  std::uint32_t place;
  std::uint32_t shard;
  std::uint32_t row;
};

SplitIndex store(std::span<const ShardContents> shards, std::vector<Placed> rows, const std::string& name,
                 const PartWriter& write) {
  std::ranges::stable_sort(rows, {}, &Placed::place);
  struct Key {
    std::uint64_t offset;
    std::uint32_t shard;
    std::uint32_t id;
    std::uint32_t row;
  };
  std::vector<Key> keys;
  keys.reserve(rows.size());
  for (const Placed& each : rows) {
    keys.push_back({shards[each.shard].table.files.offset(each.row), each.shard,
                    static_cast<std::uint32_t>(keys.size()), each.row});
  }
  std::ranges::sort(keys, {}, [](const Key& key) { return std::tuple(key.shard, key.offset, key.id); });

  io::ByteWriter content;
  IndexWriter writer(shards.front().description.header.schema,
                     [&](io::ByteSpan piece) { content.put_bytes(piece); });
  for (const Key& key : keys) writer.add(shards[key.shard].table.files, key.row, key.id);
  SplitIndex index = writer.finish();
  const Part stored = write(name, content.bytes());
  index.part.name = stored.name;
  index.part.offset = stored.offset;
  return index;
}

}  // namespace

std::string index_name(const Header& header, const std::string& split) {
  return (split + part_suffix(header)).append(index_extension);
}

std::string other_files_name(const Header& header) {
  return (std::string(other_files_stem) + part_suffix(header)).append(other_files_extension);
}

Indexes make_indexes(std::span<const ShardContents> shards, const PartWriter& write) {
  const Header& header = shards.front().description.header;
  std::vector<Placed> other_rows;
  std::vector<std::vector<Placed>> split_rows(header.splits.size());
  for (std::uint32_t shard = 0; shard < shards.size(); ++shard) {
    const ShardTable& table = shards[shard].table;
    for (std::uint32_t row = 0; row < table.files.size(); ++row) {
      const std::int32_t split = table.splits[row];
      (split == ShardTable::no_split ? other_rows : split_rows.at(split))
          .push_back({table.places[row], shard, row});
    }
  }

  Indexes indexes{.unstored_files = header.unlisted_files};
  for (const ShardContents& shard : shards) indexes.unstored_files += shard.description.unstored.size();
  for (std::size_t split = 0; split < header.splits.size(); ++split) {
    SplitIndex& index = indexes.splits.emplace_back(
        store(shards, std::move(split_rows[split]), index_name(header, header.splits[split]), write));
    index.info.name = header.splits[split];
    for (const ShardContents& shard : shards) index.info.unusable += shard.description.unusable.at(split);
  }
  indexes.other_files = other_rows.size();
  indexes.other_part = store(shards, std::move(other_rows), other_files_name(header), write).part;
  return indexes;
}

Manifest write_manifest(std::span<const ShardContents> shards, const std::filesystem::path& folder,
                        std::optional<Manifest> before) {
  Manifest manifest = std::move(before).value_or(Manifest{});
  while (!shards.empty()) {
    Manifest part{shards.front().description.header};
    const std::size_t count = part.header.shard_count - part.header.first_shard();
    if (part.header.first_shard() != manifest.shards.size() || count > shards.size())
      throw DataError(folder.string() + ": has shards that contradict each other");
    for (const ShardContents& contents : shards.first(count)) part.shards.push_back(contents.shard);
    part.indexes = make_indexes(shards.first(count), [&](const std::string& name, io::ByteSpan content) {
      io::publish_file(folder / name, content);
      return Part{name, 0, content.size(), io::checksum(content)};
    });
    manifest = manifest.shards.empty() ? std::move(part) : extended(std::move(manifest), part);
    shards = shards.subspan(count);
  }
  manifest.header.version = newest_format_version;
  io::publish_file(folder / manifest_name, io::as_bytes(to_json(manifest)));
  io::sync_folder(folder);
  return manifest;
}

}  // namespace lumi_pack::dataset
