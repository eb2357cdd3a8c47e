#include "dataset/format/file_table.hpp"

#include <algorithm>
#include <optional>
#include <tuple>

#include "dataset/format/manifest.hpp"
#include "dataset/format/migration.hpp"
#include "sample/kind.hpp"

namespace lumi_pack::dataset {
namespace {

// Far above any file system's limit, and low enough that sums cannot overflow.
constexpr std::uint64_t max_offset = std::uint64_t{1} << 60;
constexpr std::uint32_t max_tail_bytes = 3 << 29;

constexpr std::string_view tail_column = "tail";
constexpr std::string_view turned_column = "turned";
constexpr std::string_view file_bytes_column = "file_bytes";
constexpr std::string_view source_size_column = "source_size";

bool in_range(const Record& record, std::size_t shard_count) {
  const Shape& shape = record.shape;
  const bool has_shape = shape.height > 0 && shape.width > 0 && (shape.channels == 1 || shape.channels == 3);
  return record.shard < shard_count && record.offset < max_offset && record.size < max_offset &&
         record.prefix_bytes <= record.offset && record.label >= -1 &&
         record.encoding <= image::Encoding::tiles &&
         (has_shape ? record.size <= image::max_file_bytes
                    : shape == Shape{} && record.encoding == image::Encoding::file);
}

}  // namespace

template <class Visit>
void FileTable::for_each_column(const Visit& visit) {
  std::apply([&](auto... member) { (visit(member), ...); },
             std::tuple(&Entry::shard, &Entry::offset, &Entry::size, &Entry::prefix_bytes, &Entry::checksum,
                        &Entry::label, &Entry::encoding, &Entry::height, &Entry::width, &Entry::channels,
                        &Entry::folder));
}

std::string FileTable::name(std::size_t i) const {
  const std::string_view folder = folders_.text(entries_[i].folder);
  std::string name(folder.size() + base_names_[i].size(), 0);
  std::ranges::copy(base_names_[i], std::ranges::copy(folder, name.begin()).out);
  return name;
}

void FileTable::prefetch(std::size_t i) const {
  __builtin_prefetch(&entries_[i].offset);
  __builtin_prefetch(&entries_[i].channels);
  __builtin_prefetch(&base_names_.ends[i]);
  asm volatile("");  // Or GCC takes the function for one without effect, and drops the calls.
}

void FileTable::prefetch_name(std::size_t i) const { __builtin_prefetch(base_names_.text(i).data()); }

std::size_t FileTable::bytes() const {
  return std::span(entries_).size_bytes() + base_names_.bytes() + folders_.bytes() + named.bytes();
}

bool FileTable::is_of_record(std::string_view column) {
  return column == tail_column || column == turned_column || column == file_bytes_column ||
         column == source_size_column;
}

void FileTable::shift_shards(std::uint32_t first_shard) {
  for (Entry& entry : entries_) entry.shard += first_shard;
}

void FileTable::add(std::string_view name, const Record& record) {
  const std::string_view folder = name.substr(0, name.rfind('/') + 1);
  const auto [known, is_new] = folder_of_.try_emplace(std::string(folder), folders_.size());
  if (is_new) folders_.add(folder);
  base_names_.add(name.substr(folder.size()));
  entries_.push_back({record.offset, record.size, record.checksum, record.shard, record.label,
                      record.shape.height, record.shape.width, known->second, record.prefix_bytes,
                      static_cast<std::uint8_t>(record.encoding),
                      static_cast<std::uint8_t>(record.shape.channels)});
  if (record.tail_bytes > 0) named.set(tail_column, size() - 1, sample::number_value(record.tail_bytes));
  if (record.turned) named.set(turned_column, size() - 1, "\1");
  if (record.file_bytes > 0)
    named.set(file_bytes_column, size() - 1, sample::number_value(record.file_bytes));
  if (record.source_size[0] != 0)
    named.set(source_size_column, size() - 1, sample::number_value(record.source_size));
}

void FileTable::add_from(const FileTable& other, std::size_t i) {
  add(other.name(i), other[i]);
  other.named.for_each(i, [&](std::string_view column, std::string_view value) {
    if (!is_of_record(column)) named.set(column, size() - 1, value);
  });
}

void FileTable::complete(Record& record, std::size_t i) const {
  if (const std::string_view tail = named.get(tail_column, i); !tail.empty())
    record.tail_bytes = io::ByteReader(io::as_bytes(tail)).get<std::uint32_t>();
  if (record.tail_bytes > max_tail_bytes) throw DataError("has a field that is out of range");
  record.turned = !named.get(turned_column, i).empty();
  if (const std::string_view size = named.get(source_size_column, i); !size.empty()) {
    io::ByteReader in(io::as_bytes(size));
    record.source_size = {in.get<std::int32_t>(), in.get<std::int32_t>()};
  }
  if (record.encoding == image::Encoding::tiles)
    record.file_bytes = io::ByteReader(io::as_bytes(named.get(file_bytes_column, i))).get<std::uint32_t>();
}

std::vector<std::uint32_t> FileTable::stored_order() const {
  // Sorting the keys themselves spares a cache miss for each comparison.
  struct Key {
    std::uint64_t offset;
    std::uint32_t shard;
    std::uint32_t file;
  };
  std::vector<Key> keys(size());
  for (std::uint32_t i = 0; i < size(); ++i) keys[i] = {entries_[i].offset, entries_[i].shard, i};
  std::ranges::sort(keys, {}, [](const Key& key) { return std::tuple(key.shard, key.offset, key.file); });
  std::vector<std::uint32_t> order(size());
  std::ranges::transform(keys, order.begin(), &Key::file);
  return order;
}

void FileTable::write(ColumnWriter& out) const {
  out(std::string(1, newest_format_version));
  for_each_column([&]<class Value>(Value Entry::* member) {
    std::vector<Value> column(size());
    std::ranges::transform(entries_, column.begin(), member);
    out(column);
  });
  out(base_names_.ends);
  out(base_names_.values);
  out(folders_.ends);
  out(folders_.values);
}

FileTable FileTable::read(ColumnReader& in, std::size_t shard_count) {
  FileTable table;
  // Older tables begin with the shards' numbers, of four bytes each, and have a column of rows.
  const bool has_version = in.next_bytes() == 1;
  std::string version;
  Runs<std::vector<float>> rows;
  if (has_version) in(version);
  if (has_version) require_known_version(version[0]);
  std::optional<std::size_t> count;
  for_each_column([&]<class Value>(Value Entry::* member) {
    std::vector<Value> column;
    in(column);
    if (count && column.size() != count) throw DataError("has a field that is out of range");
    count = column.size();
    table.entries_.resize(*count);
    for (std::size_t i = 0; i < column.size(); ++i) table.entries_[i].*member = column[i];
  });
  in(table.base_names_.ends);
  if (!has_version) in(rows.ends);
  in(table.base_names_.values);
  if (!has_version) in(rows.values);
  in(table.folders_.ends);
  in(table.folders_.values);
  bool good =
      table.base_names_.well_formed() && table.folders_.well_formed() && table.base_names_.size() == count;
  for (std::size_t i = 0; good && i < table.size(); ++i) {
    good = in_range(table[i], shard_count) && table.entries_[i].folder < table.folders_.size();
  }
  if (!good) throw DataError("has a field that is out of range");
  migrate_rows(rows, table.named);
  return table;
}

}  // namespace lumi_pack::dataset
