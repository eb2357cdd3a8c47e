#pragma once

#include <filesystem>
#include <functional>
#include <span>
#include <string>

#include "dataset/shard_file.hpp"

namespace lumi_pack::dataset {

constexpr std::string_view index_extension = ".index";
constexpr std::string_view other_files_name = "other-files.table";

/// Stores one table and says where.
using PartWriter = std::function<Part(const std::string& name, io::ByteSpan content)>;

/// Derives the ids and the indexes from what all of a pack's shards, in order, say about themselves.
[[nodiscard]] Indexes make_indexes(std::span<const ShardContents> shards, const PartWriter& write);

/// Writes the indexes into `folder`, and then the manifest.
Manifest write_manifest(std::span<const ShardContents> shards, const std::filesystem::path& folder);

}  // namespace lumi_pack::dataset
