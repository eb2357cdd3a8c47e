#include "dataset/format/make_indexes.hpp"

#include <algorithm>
#include <utility>

#include "dataset/format/field_columns.hpp"
#include "dataset/join/parts.hpp"
#include "io/bytes/checksum.hpp"
#include "io/local/output_file.hpp"
#include "sample/kinds/objects.hpp"

namespace lumi_pack::dataset {
namespace {

struct Row {
  std::uint32_t place;
  std::uint32_t shard;
  std::uint32_t row;
};

// The order of the ids and the stored order have nothing to do with each other, so going through either
// misses the processor's caches on every field. Asking for a row this many rounds ahead hides the wait.
constexpr std::size_t rows_ahead = 8;

FileTable gather(std::span<const ShardContents> shards, std::vector<Row> rows) {
  std::ranges::stable_sort(rows, {}, &Row::place);
  FileTable table;
  const auto files = [&](std::size_t i) -> auto& { return shards[rows[i].shard].table.files; };
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (i + 2 * rows_ahead < rows.size()) {
      files(i + 2 * rows_ahead).prefetch(rows[i + 2 * rows_ahead].row);
      files(i + rows_ahead).prefetch_name(rows[i + rows_ahead].row);
    }
    table.add_from(files(i), rows[i].row);
  }
  return table;
}

Part store(const FileTable& table, const std::string& name, const PartWriter& write) {
  ColumnWriter out;
  table.write(out);
  table.named.write(out);
  return write(name, out.take());
}

SplitIndex summarise(const FileTable& table, const sample::Schema& schema) {
  const Field& label = schema.fields[schema.label];
  SplitIndex index;
  SplitInfo& info = index.info;
  io::Hasher identity;
  std::optional<std::uint32_t> last_shard;
  const std::vector<std::uint32_t> order = table.stored_order();
  for (std::size_t i = 0; i < order.size(); ++i) {
    if (i + rows_ahead < order.size()) table.prefetch(order[i + rows_ahead]);
    const std::uint32_t id = order[i];
    const Record record = table[id];
    ++info.samples;
    info.bytes += record.size;
    info.shards += std::exchange(last_shard, record.shard) != record.shard;
    const std::string_view value = stored_value(table, id, label);
    const std::optional<std::size_t> objects = sample::kind_of(label).count_objects(value);
    info.unlabelled += value.empty() || objects == 0;
    info.objects += objects.value_or(0);
    const std::uint64_t rows_checksum = io::checksum(io::as_bytes(objects ? sample::stored_rows(value) : ""));
    for (const std::uint64_t number :
         {std::uint64_t{id}, record.checksum, static_cast<std::uint64_t>(record.label), rows_checksum}) {
      identity.add_number(number);
    }
    hash_values(table, id, schema, identity);
  }
  index.identity = identity.value();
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
  std::vector<Row> other_rows;
  std::vector<std::vector<Row>> split_rows(header.splits.size());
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
    const FileTable table = gather(shards, std::move(split_rows[split]));
    SplitIndex& index = indexes.splits.emplace_back(summarise(table, header.schema));
    index.info.name = header.splits[split];
    for (const ShardContents& shard : shards) index.info.unusable += shard.description.unusable.at(split);
    index.part = store(table, index_name(header, index.info.name), write);
  }
  indexes.other_files = other_rows.size();
  indexes.other_part = store(gather(shards, std::move(other_rows)), other_files_name(header), write);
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
