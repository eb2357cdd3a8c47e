#pragma once

#include <cstdint>
#include <span>
#include <string>

namespace lumi_pack::dataset {

/// Where a dataset's bytes are. Any number of threads may use it at once, and so may a forked child.
class Store {
 public:
  virtual ~Store() = default;

  /// Fills `out`, or throws an IoError or DataError that names the shard.
  virtual void read(std::uint32_t shard, std::uint64_t offset, std::span<std::uint8_t> out) const = 0;

  /// The shard's path, for messages.
  [[nodiscard]] virtual std::string location(std::uint32_t shard) const = 0;

  /// Called when a shard gave wrong bytes. Throws if there is a better explanation than damage.
  virtual void diagnose(std::uint32_t shard) const = 0;
};

}  // namespace lumi_pack::dataset
