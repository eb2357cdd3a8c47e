#pragma once

#include <sys/types.h>

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <string>

#include "archive/region.hpp"
#include "io/threads/fork_safe_mutex.hpp"

namespace lumi_pack::archive {

/// Keeps inflated archives one after another in one temporary file. Any number of threads may use it, and so
/// may a forked child.
class InflatedArchives {
 public:
  /// The file on disk that something to be inflated lies in, at whatever depth.
  struct Origin {
    std::string path;
    std::uint64_t size;
  };

  /// With no folder, a few small archives are kept in memory.
  explicit InflatedArchives(std::filesystem::path folder) : folder_(std::move(folder)) {}

  /// What `inflate` gives its sink, which is asked for only once for each `key`. Throws DataError if all that
  /// comes of one origin is past the limit of expansion.
  [[nodiscard]] Region keep(const std::string& key, const std::string& label, const Origin& origin,
                            const std::function<void(const io::Sink&)>& inflate);

 private:
  struct Store;

  std::filesystem::path folder_;
  io::ForkSafeMutex mutex_;
  std::map<std::string, Region> kept_;
  // A child reads what its parent kept, but appends to a file of its own.
  std::map<pid_t, std::shared_ptr<Store>> stores_;
};

}  // namespace lumi_pack::archive
