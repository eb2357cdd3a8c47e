#pragma once

#include <filesystem>
#include <functional>
#include <span>
#include <string>

#include "dataset/format/shard_file.hpp"

// Derives the ids and the indexes from what all shards of a part or piece say about themselves.
namespace lumi_pack::dataset {

constexpr std::string_view index_extension = ".index";
constexpr std::string_view other_files_stem = "other-files";
constexpr std::string_view other_files_extension = ".table";
constexpr std::uint64_t max_manifest_bytes = 256 << 20;
constexpr std::uint32_t max_shards = 1 << 20;

/// The names of the tables that the part or piece with `header` has.
[[nodiscard]] std::string index_name(const Header& header, const std::string& split);
[[nodiscard]] std::string other_files_name(const Header& header);

/// Stores one table and says where.
using PartWriter = std::function<Part(const std::string& name, io::ByteSpan content)>;

/// For a pack in one file.
[[nodiscard]] Indexes make_indexes(const ShardContents& shard, const PartWriter& write);

/// Gives a shard's rows another schema than they were stored with.
struct Change {
  const sample::Schema& schema;
  std::function<FileTable(const ShardTable&, const io::File& shard)> apply;
};

/// Writes the indexes into `folder`, where the shards of `part` are. It holds the table of one shard at a
/// time, and calls `tick` for each. With a `change`, the files have other names.
[[nodiscard]] Indexes write_indexes(const Manifest& part, const std::filesystem::path& folder,
                                    const std::function<void()>& tick, const Change* change = nullptr);

/// It is on disk afterwards. Throws DataError, and writes nothing, if it is past one of the limits above.
void write_manifest(const Manifest& manifest, const std::filesystem::path& folder);

}  // namespace lumi_pack::dataset
