#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "io/storage/storage.hpp"

namespace lumi_pack::dataset {

/// Reads a dataset's bytes by shard number. Any number of threads may use it, and so may a forked child.
class ShardReader {
 public:
  virtual ~ShardReader() = default;

  /// Fills `out`, or throws an IoError or DataError that names the shard.
  virtual void read(std::uint32_t shard, std::uint64_t offset, std::span<std::uint8_t> out) const = 0;
  /// The same, where only the `needed` parts of `out` will be looked at. A cache need not have the others.
  virtual void read_parts(std::uint32_t shard, std::uint64_t offset, std::span<std::uint8_t> out,
                          std::span<const io::Range> /*needed*/) const {
    read(shard, offset, out);
  }
  /// Tells a cache that these bytes of a shard were wrong.
  virtual void forget(std::uint32_t /*shard*/, io::Range /*range*/) const {}

  [[nodiscard]] virtual io::RequestLimits request_limits() const = 0;

  /// The shard's path, for messages.
  [[nodiscard]] virtual std::string location(std::uint32_t shard) const = 0;

  /// Called when a shard gave wrong bytes. Throws if there is a better explanation than damage.
  virtual void diagnose(std::uint32_t shard) const = 0;
};

}  // namespace lumi_pack::dataset
