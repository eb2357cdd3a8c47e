#pragma once

#include <cstdint>
#include <filesystem>
#include <span>

#include "io/bytes.hpp"
#include "io/system.hpp"

namespace lumi_pack::io {

/// Positional reads from one regular file, by any number of threads.
class InputFile {
 public:
  /// Throws IoError.
  explicit InputFile(std::filesystem::path path);

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] int descriptor() const { return descriptor_.get(); }
  /// Both as they were at opening.
  [[nodiscard]] std::uint64_t size() const { return size_; }
  [[nodiscard]] std::int64_t mtime_ns() const { return mtime_ns_; }

  /// Fills `out`, retrying a passing EIO or short read. Throws IoError, or DataError if the file ends first.
  void read(std::uint64_t offset, std::span<std::uint8_t> out) const;
  /// The same. It checks `count` against the file's size before it allocates.
  [[nodiscard]] Bytes read(std::uint64_t offset, std::uint64_t count) const;
  /// The same, in pieces of a few MiB.
  void stream(std::uint64_t offset, std::uint64_t count, const Sink& sink) const;

 private:
  void require(std::uint64_t offset, std::uint64_t count) const;

  std::filesystem::path path_;
  Descriptor descriptor_;
  std::uint64_t size_ = 0;
  std::int64_t mtime_ns_ = 0;
};

/// A whole file. Throws DataError if it is larger than `limit_bytes`.
[[nodiscard]] Bytes read_file(const std::filesystem::path& path, std::uint64_t limit_bytes);

}  // namespace lumi_pack::io
