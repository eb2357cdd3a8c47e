// An index in pages, so that a reader fetches only the rows and fields that it needs.
//
// A *section* is one file. Its rows are in stored order, and a row's number in that order is its *position*.
// A *page* is a few hundred rows, and is stored as one *chunk* for their records and one for each field. A
// *chapter* is a run of pages, stored field by field and followed by the list of their chunks. *Id pages* say
// where the row of each id is. The *directory* at the end lists the chapters and the id pages.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "dataset/format/file_table.hpp"

namespace lumi_pack::dataset {

constexpr std::uint32_t ids_per_page = 8192;

/// A list of checksummed runs in a section. An empty one stands for a field that no row of its page has.
struct Chunks {
  std::vector<std::uint64_t> offsets;
  std::vector<std::uint64_t> sizes;
  std::vector<std::uint64_t> checksums;

  [[nodiscard]] std::size_t size() const { return offsets.size(); }
  void add(std::uint64_t offset, io::ByteSpan content);
};

/// The bytes of one shard in which samples lie.
struct Extent {
  std::uint32_t shard = 0;
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
};

/// For records that come in stored order.
void add_to_extents(const Record& record, std::vector<Extent>& extents);

// Each `decode` throws DataError, with the bare cause, unless all is in range.

struct Directory {
  std::vector<std::uint32_t> chapter_ends;  ///< The position after each one's last row.
  Chunks chapters;
  Chunks id_pages;
  std::vector<Extent> extents;

  [[nodiscard]] io::Bytes encode() const;
  [[nodiscard]] static Directory decode(io::ByteSpan bytes, std::uint32_t rows, std::size_t shard_count);
};

struct Chapter {
  std::vector<std::uint32_t> page_ends;  ///< The position after each one's last row.
  Chunks records;
  std::map<std::string, Chunks, std::less<>> fields;  ///< By the name of the column.

  [[nodiscard]] io::Bytes encode() const;
  [[nodiscard]] static Chapter decode(io::ByteSpan bytes, std::uint32_t begin, std::uint32_t end);
};

struct Page {
  FileTable files;
  std::vector<std::uint32_t> ids;

  /// Without the fields' columns.
  [[nodiscard]] io::Bytes encode() const;
  [[nodiscard]] static Page decode(io::ByteSpan bytes, std::uint32_t count, std::uint32_t rows,
                                   std::size_t shard_count);
};

struct IdPage {
  std::vector<std::uint32_t> positions;
  std::vector<std::int32_t> labels;  ///< As in the rows, so that all labels can be had without those.

  [[nodiscard]] io::Bytes encode() const;
  [[nodiscard]] static IdPage decode(io::ByteSpan bytes, std::uint32_t count, std::uint32_t rows);
};

}  // namespace lumi_pack::dataset
