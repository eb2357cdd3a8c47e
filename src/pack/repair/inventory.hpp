#pragma once

#include <filesystem>
#include <memory>
#include <vector>

#include "dataset/format/shard_file.hpp"
#include "dataset/stored/stored_pack.hpp"

namespace lumi_pack::packing {

/// What the shards in a folder say of themselves, without the manifest.
struct Survey {
  /// By number, of the pack that most of them belong to. One that is missing or unreadable has an empty name.
  std::vector<dataset::ShardContents> shards;
  dataset::Header header;
  std::vector<Problem> problems;
};

/// Throws DataError if no shard can be read. Without `keeps_tables` those are only checked.
[[nodiscard]] Survey survey(const io::Location& folder, bool keeps_tables);

/// All that can still be known of a pack's files, whatever is damaged.
struct Inventory {
  std::shared_ptr<const dataset::StoredPack> pack;
  dataset::FileTable files;
  std::vector<std::vector<std::uint32_t>> files_by_shard;  ///< Each file once, in stored order.
  std::vector<Problem> problems;                           ///< With the manifest, indexes and descriptions.
  std::uint64_t file_count = 0;
  std::uint64_t file_bytes = 0;
};

[[nodiscard]] Inventory take_inventory(const std::filesystem::path& path);

}  // namespace lumi_pack::packing
