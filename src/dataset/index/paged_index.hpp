#pragma once

#include <functional>

#include "dataset/format/manifest.hpp"
#include "dataset/index/index.hpp"
#include "dataset/index/page_cache.hpp"

namespace lumi_pack::dataset {

/// Reads a run of a section's bytes and gives it to `use`, which may throw a DataError with the bare cause.
using SectionReader = std::function<void(std::uint64_t offset, std::uint64_t bytes, const io::Sink& use)>;

/// The section at `part`, in a pack of `shard_count` shards. It reads nothing until it is asked.
[[nodiscard]] std::shared_ptr<const Index> paged_index(const Part& part, std::size_t shard_count,
                                                       SectionReader reader,
                                                       std::shared_ptr<PageCache> cache);

}  // namespace lumi_pack::dataset
