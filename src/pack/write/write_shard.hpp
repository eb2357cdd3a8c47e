#pragma once

#include <filesystem>

#include "io/local/output_file.hpp"
#include "pack/plan/sharding.hpp"
#include "pack/progress/meter.hpp"

namespace lumi_pack::packing {

struct WriteOptions {
  int threads = 1;
  bool strict = false;
  bool must_read_all =
      false;  ///< Whether a file that cannot be read is an error, as it is in an earlier pack.
};

/// Writes shard `number` of the sharding to `out`, for the caller to publish. Returns what the shard says of
/// itself.
dataset::Description write_shard(const Sharding& sharding, std::uint32_t number, io::OutputFile& out,
                                 const WriteOptions& options, Meter& meter);

/// The error with which --strict refuses `problem`.
[[noreturn]] void refuse(const Problem& problem);

}  // namespace lumi_pack::packing
