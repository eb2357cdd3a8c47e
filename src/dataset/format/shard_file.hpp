#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "dataset/format/file_table.hpp"
#include "dataset/format/manifest.hpp"
#include "io/storage/file.hpp"

// What a shard has besides the source's files. It is found from the footer, with no format library.
// Errors name the shard.
namespace lumi_pack::dataset {

/// The last bytes of every shard, as text.
struct Footer {
  static constexpr std::size_t bytes = 93;

  Part description;
  std::uint64_t digest = 0;  ///< Of all that comes before the footer, as `io::OutputFile::digest` takes it.
  int version = newest_format_version;

  [[nodiscard]] std::string text() const;
};

/// Whether the file ends in a footer, if only a damaged one.
[[nodiscard]] bool has_footer(const io::File& file);
[[nodiscard]] Footer read_footer(const io::File& file);

/// Throws DataError if it fails its checksum.
[[nodiscard]] io::Bytes read_part(const io::File& file, const Part& part);

/// A shard's files, with a row for each split that a file is a sample of, or one row if for none.
struct ShardTable {
  static constexpr std::int32_t no_split = -1;

  FileTable files;
  std::vector<std::int32_t> splits;
  std::vector<std::uint32_t> places;  ///< In the layout's order of the split; for no split, in the listing.

  [[nodiscard]] io::Bytes encode() const;
  [[nodiscard]] static ShardTable decode(io::ByteSpan bytes, const Header& header);
};

struct ShardContents {
  Shard shard;
  Description description;
  ShardTable table;
};

[[nodiscard]] Description read_description(const io::File& file, const Footer& footer);
[[nodiscard]] ShardContents read_contents(const io::File& file);
/// The same for a shard whose header is known, which is left out. It may hold many classes.
[[nodiscard]] Description read_description_without_header(const io::File& file, const Footer& footer);
[[nodiscard]] ShardContents read_contents(const io::File& file, const Header& known);

/// The prefix that stores `seek_table` before content with this checksum.
[[nodiscard]] io::Bytes seal_prefix(io::Bytes seek_table, std::uint64_t content_checksum);
/// The seek table in a prefix, or nullopt if it is damaged.
[[nodiscard]] std::optional<io::ByteSpan> open_prefix(io::ByteSpan prefix, std::uint64_t content_checksum);

}  // namespace lumi_pack::dataset
