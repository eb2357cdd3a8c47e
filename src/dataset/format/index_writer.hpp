#pragma once

#include <deque>

#include "dataset/format/manifest.hpp"
#include "dataset/format/pages.hpp"
#include "io/bytes/checksum.hpp"

namespace lumi_pack::dataset {

/// Writes one section of an index, front to back. It holds one chapter, and 8 bytes for each row.
class IndexWriter {
 public:
  /// `schema` must outlive it.
  IndexWriter(const sample::Schema& schema, io::Sink sink);

  /// Rows come in stored order: by shard, offset and id. In the end, each id below their number must have
  /// come once. Throws DataError past 4,294,967,295 rows.
  void add(const FileTable& table, std::size_t row, std::uint32_t id);

  /// The caller has yet to set `info.name`, `info.unusable`, and where the `part` is.
  [[nodiscard]] SplitIndex finish();

 private:
  void count(const FileTable& table, std::size_t row, const Record& record, std::uint32_t id);
  void end_page();
  void end_chapter();
  void put(io::ByteSpan content, Chunks& list);

  const sample::Schema& schema_;
  io::Sink sink_;
  SplitIndex index_;
  std::uint64_t sample_bytes_ = 0;
  io::Hasher identity_;
  io::Hasher written_;
  Directory directory_;
  std::deque<IdPage> id_pages_;

  Page page_;
  /// These four are of the chapter that has not been written yet.
  std::vector<std::uint32_t> page_ends_;
  std::vector<io::Bytes> records_;
  std::map<std::string, std::vector<io::Bytes>> fields_;
  std::size_t held_bytes_ = 0;
};

}  // namespace lumi_pack::dataset
