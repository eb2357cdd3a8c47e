#pragma once

#include <filesystem>
#include <memory>
#include <optional>

#include "dataset/stored/stored_pack.hpp"

namespace lumi_pack::dataset {

/// Reads the samples of one split of `pack` through a cache in `folder`. The cache is named after the shards'
/// digests, so it serves any copy of the pack, and no other pack.
[[nodiscard]] std::shared_ptr<const ShardReader> cached_shards(std::shared_ptr<const StoredPack> pack,
                                                               const Index& samples,
                                                               const std::filesystem::path& folder,
                                                               std::optional<std::uint64_t> limit_bytes);

}  // namespace lumi_pack::dataset
