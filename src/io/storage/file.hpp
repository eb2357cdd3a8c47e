#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "io/bytes/bytes.hpp"

namespace lumi_pack::io {

enum class FailureScope;

/// An open file in any kind of storage, which any number of threads may read. `Location::open` gives one.
/// A kind of storage supplies single attempts to read; retry.hpp decides what follows a failed one.
class File : public std::enable_shared_from_this<File> {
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

  /// Fills `out`, riding out trouble. Throws IoError, or DataError if the file ends first.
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
  /// One attempt. Returns how many bytes came. Throws TransientError for a failure that may pass.
  [[nodiscard]] virtual std::size_t read_once(std::uint64_t offset, std::span<std::uint8_t> out) const = 0;
  /// Called before each attempt once trouble lasts. Returns false if the name now leads to another file.
  [[nodiscard]] virtual bool reconnect() const { return true; }
  /// These two are asked only after TransientError that may be damage: whether that byte, or some file beside
  /// this one, can be read now from the storage itself and not from a cache.
  [[nodiscard]] virtual bool reads_at(std::uint64_t /*offset*/) const { return false; }
  [[nodiscard]] virtual bool neighbours_read() const { return false; }

  [[nodiscard]] std::size_t read_some(std::uint64_t offset, std::span<std::uint8_t> out) const;
  [[nodiscard]] FailureScope failure_scope(std::uint64_t offset, std::uint64_t count) const;
  void require(std::uint64_t offset, std::uint64_t count) const;

  mutable std::atomic<FailureScope> known_damage_{};
};

}  // namespace lumi_pack::io
