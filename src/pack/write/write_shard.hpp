#pragma once

#include <filesystem>

#include "io/local/output_file.hpp"
#include "pack/plan/sharding.hpp"
#include "pack/progress/meter.hpp"

namespace lumi_pack::packing {

struct WriteOptions {
  int threads = 1;
  bool stops_at_problem = false;  ///< For a pack in one file, of which nothing can be kept.
  bool must_read_all =
      false;  ///< Whether a file that cannot be read is an error, as it is in an earlier pack.
  bool shows_classes = true;  ///< False in a piece whose class numbers may change when it is joined.
};

/// Writes shard `number` of the sharding to `out`, for the caller to publish. Returns what the shard says of
/// itself.
dataset::Description write_shard(const Sharding& sharding, std::uint32_t number, io::OutputFile& out,
                                 const WriteOptions& options, Meter& meter);

/// Throws the error with which a strict pack ends, if there are any problems.
void refuse(const std::filesystem::path& place, std::span<const Problem> problems, bool keeps_shards);

}  // namespace lumi_pack::packing
