#pragma once

#include <cstdint>
#include <filesystem>

#include "io/bytes/bytes.hpp"

namespace lumi_pack::archive {

/// A file with no name, which is gone however the process ends.
class TemporaryFile {
 public:
  /// On the file system of `folder`, or in memory if that is empty. Throws IoError.
  explicit TemporaryFile(const std::filesystem::path& folder);
  TemporaryFile(const TemporaryFile&) = delete;
  TemporaryFile& operator=(const TemporaryFile&) = delete;
  ~TemporaryFile();

  [[nodiscard]] int descriptor() const { return descriptor_; }
  /// Opens it again, in this process only.
  [[nodiscard]] std::filesystem::path path() const;

  /// Both throw IoError.
  void write(std::uint64_t offset, io::ByteSpan bytes) const;
  void read(std::uint64_t offset, std::span<std::uint8_t> out) const;

 private:
  std::filesystem::path folder_;
  int descriptor_;
};

}  // namespace lumi_pack::archive
