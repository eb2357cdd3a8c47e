#pragma once

#include <sys/types.h>

#include <cstdint>
#include <span>
#include <string>

#include "io/bytes.hpp"

namespace lumi_pack::io {

/// An open file in any kind of storage, which any number of threads may read. `Location::open` gives one.
/// A kind of storage supplies single attempts to read; what is retried, and how, is decided here.
class File {
 public:
  virtual ~File() = default;

  /// Its whole path, for messages.
  [[nodiscard]] const std::string& name() const { return name_; }
  /// These three are as they were at opening. A file with another size or version is another file.
  [[nodiscard]] std::uint64_t size() const { return size_; }
  [[nodiscard]] virtual std::uint64_t version() const = 0;
  [[nodiscard]] virtual std::int64_t mtime_ns() const = 0;
  /// For a library that reads by itself. It is -1 unless the file is local.
  [[nodiscard]] virtual int descriptor() const = 0;

  /// Fills `out`, retrying a passing EIO or short read. Throws IoError, or DataError if the file ends first.
  void read(std::uint64_t offset, std::span<std::uint8_t> out) const;
  /// The same. It checks `count` against the file's size before it allocates.
  [[nodiscard]] Bytes read(std::uint64_t offset, std::uint64_t count) const;
  /// The same, in pieces of a few MiB.
  void stream(std::uint64_t offset, std::uint64_t count, const Sink& sink) const;
  /// The first `count` bytes, or all of a shorter file.
  [[nodiscard]] Bytes head(std::uint64_t count) const { return read(0, count < size_ ? count : size_); }

 protected:
  std::string name_;
  std::uint64_t size_ = 0;

 private:
  /// One attempt. Returns how many bytes came, or minus the error number.
  [[nodiscard]] virtual ssize_t read_once(std::uint64_t offset, std::span<std::uint8_t> out) const = 0;
  void require(std::uint64_t offset, std::uint64_t count) const;
};

}  // namespace lumi_pack::io
