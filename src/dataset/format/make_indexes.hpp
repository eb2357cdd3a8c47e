#pragma once

#include <filesystem>
#include <functional>
#include <span>
#include <string>

#include "dataset/format/shard_file.hpp"

namespace lumi_pack::dataset {

constexpr std::string_view index_extension = ".index";
constexpr std::string_view other_files_stem = "other-files";
constexpr std::string_view other_files_extension = ".table";

/// The names of the tables that the part with `header` has.
[[nodiscard]] std::string index_name(const Header& header, const std::string& split);
[[nodiscard]] std::string other_files_name(const Header& header);

/// Stores one table and says where.
using PartWriter = std::function<Part(const std::string& name, io::ByteSpan content)>;

/// Derives the ids and the indexes from what all of a part's shards, in order, say about themselves.
[[nodiscard]] Indexes make_indexes(std::span<const ShardContents> shards, const PartWriter& write);

/// Writes the indexes into `folder`, and then the manifest. `shards` are those of whole parts, which
/// follow the pack `before` if there is one.
Manifest write_manifest(std::span<const ShardContents> shards, const std::filesystem::path& folder,
                        std::optional<Manifest> before = {});

}  // namespace lumi_pack::dataset
