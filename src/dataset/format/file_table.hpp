#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include <array>
#include "dataset/format/named_columns.hpp"
#include "image/source.hpp"

namespace lumi_pack::dataset {

/// Where one stored file is and what it holds.
struct Record {
  std::uint32_t shard = 0;
  std::uint64_t offset = 0;        ///< Of the content.
  std::uint64_t size = 0;          ///< Of the content.
  std::uint16_t prefix_bytes = 0;  ///< The seek table and its checksum, which end at `offset`.
  std::uint64_t checksum = 0;      ///< Of the content.
  std::int32_t label = -1;
  image::Encoding encoding = image::Encoding::file;
  Shape shape;                   ///< Zeros if it is no sample, or has not been looked at.
  std::uint32_t tail_bytes = 0;  ///< From the content's end to that of the last file that lies beside it.
  bool turned = false;           ///< Whether it is an exception to the schema's `upright`.
  std::uint32_t file_bytes = 0;  ///< For tiles, the size of the ordinary file that they stand for.
  std::array<std::int32_t, 2>
      source_size{};  ///< In a pack with `--resize`, its height and width before that.

  /// The run that one read fetches: the prefix, the content, and what lies beside it.
  [[nodiscard]] std::uint64_t run_offset() const { return offset - prefix_bytes; }
  [[nodiscard]] std::uint64_t run_bytes() const { return size + prefix_bytes + tail_bytes; }
};

/// Files in flat arrays: 52 bytes and the last part of the name for each. Reading never writes to them, so a
/// forked child shares the memory.
class FileTable {
 public:
  /// Whoever writes or reads a table does so for these too, after any columns of their own.
  NamedColumns named;

  [[nodiscard]] std::size_t size() const { return entries_.size(); }
  [[nodiscard]] Record operator[](std::size_t i) const {
    const Entry& entry = entries_[i];
    Record record{entry.shard,
                  entry.offset,
                  entry.size,
                  entry.prefix_bytes,
                  entry.checksum,
                  entry.label,
                  static_cast<image::Encoding>(entry.encoding),
                  {entry.height, entry.width, entry.channels}};
    if (!named.empty()) complete(record, i);
    return record;
  }
  [[nodiscard]] std::string name(std::size_t i) const;
  [[nodiscard]] std::uint64_t offset(std::size_t i) const { return entries_[i].offset; }
  [[nodiscard]] std::int32_t label(std::size_t i) const { return entries_[i].label; }
  /// The record's `label` as a value: its bytes, or none if it is -1.
  [[nodiscard]] std::string_view class_value(std::size_t i) const {
    const std::int32_t& label = entries_[i].label;
    return {reinterpret_cast<const char*>(&label), label < 0 ? 0 : sizeof label};
  }

  /// Starts to fetch a file's fields into the processor's cache, for a loop that goes through them in a
  /// random order. Its name can be found only once those are there, so `prefetch_name` comes some rounds
  /// later.
  void prefetch(std::size_t i) const;
  void prefetch_name(std::size_t i) const;

  /// Roughly what it takes in memory.
  [[nodiscard]] std::size_t bytes() const;
  /// Whether a named column holds a part of the Record, and no field.
  [[nodiscard]] static bool is_of_record(std::string_view column);

  void shift_shards(std::uint32_t first_shard);
  void add(std::string_view name, const Record& record);
  void add_from(const FileTable& other, std::size_t i);

  /// The numbers of the files, in the order in which they lie in the shards.
  [[nodiscard]] std::vector<std::uint32_t> stored_order() const;

  void write(ColumnWriter& out) const;
  /// Throws DataError, with the bare cause, unless every field is in range for a pack of `shard_count`
  /// shards.
  [[nodiscard]] static FileTable read(ColumnReader& in, std::size_t shard_count);

 private:
  /// Side by side, since files are looked up in a random order. They are stored column by column.
  struct Entry {
    std::uint64_t offset;
    std::uint64_t size;
    std::uint64_t checksum;
    std::uint32_t shard;
    std::int32_t label;
    std::int32_t height;
    std::int32_t width;
    std::uint32_t folder;
    std::uint16_t prefix_bytes;
    std::uint8_t encoding;
    std::uint8_t channels;
  };

  void complete(Record& record, std::size_t i) const;
  template <class Visit>
  static void for_each_column(const Visit& visit);

  std::vector<Entry> entries_;
  Strings base_names_;
  Strings folders_;                                           ///< Each with its last slash.
  std::unordered_map<std::string, std::uint32_t> folder_of_;  ///< Used only by `add`.
};

}  // namespace lumi_pack::dataset
