#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "archive/temporary_file.hpp"
#include "io/storage/file.hpp"

namespace lumi_pack::archive {

/// A run of bytes in an open file, which it keeps open. Any number of threads may read it.
class Region {
 public:
  explicit Region(std::shared_ptr<const io::File> file);
  Region(std::shared_ptr<const TemporaryFile> file, std::uint64_t offset, std::uint64_t size,
         std::string label);

  /// What messages call it: a path, and then the names within it.
  [[nodiscard]] const std::string& label() const { return label_; }
  [[nodiscard]] std::uint64_t size() const { return size_; }
  /// For a library that reads by itself.
  [[nodiscard]] int descriptor() const { return file_ ? file_->descriptor() : temporary_->descriptor(); }
  [[nodiscard]] std::uint64_t start() const { return start_; }

  /// All of these throw DataError for bytes past the end.
  void require(std::uint64_t offset, std::uint64_t count) const;
  [[nodiscard]] Region part(std::uint64_t offset, std::uint64_t count, std::string label) const;
  void read(std::uint64_t offset, std::span<std::uint8_t> out) const;
  [[nodiscard]] io::Bytes read(std::uint64_t offset, std::uint64_t count) const;
  void stream(std::uint64_t offset, std::uint64_t count, const io::Sink& sink) const;

  /// Throws DataError: "LABEL: CAUSE".
  [[noreturn]] void fail(std::string_view cause) const;
  /// "LABEL: NAME CAUSE".
  [[noreturn]] void fail(std::string_view name, std::string_view cause) const;

 private:
  std::shared_ptr<const io::File> file_;
  std::shared_ptr<const TemporaryFile> temporary_;  // In place of `file_`.
  std::uint64_t start_ = 0;
  std::uint64_t size_;
  std::string label_;
};

}  // namespace lumi_pack::archive
