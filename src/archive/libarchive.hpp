#pragma once

#include <archive.h>
#include <archive_entry.h>

#include <exception>
#include <memory>

#include "archive/region.hpp"

namespace lumi_pack::archive {

/// libarchive's reader on a region, which outlives it. Choose formats and filters, then `open`. Damage is a
/// DataError, and an error in reading the region comes through as it is.
class Libarchive {
 public:
  Libarchive(const Region& region, std::size_t request_bytes);
  Libarchive(const Libarchive&) = delete;
  Libarchive& operator=(const Libarchive&) = delete;

  [[nodiscard]] ::archive* get() const { return handle_.get(); }

  void open();
  /// Null at the end.
  [[nodiscard]] archive_entry* next();
  /// Passes over the current entry's content.
  void skip() { check(archive_read_data_skip(get())); }
  /// The current entry's content, with zeros for its holes and up to `least_bytes`.
  void stream(std::uint64_t least_bytes, const io::Sink& sink);

 private:
  int check(int status) const;

  const Region& region_;
  io::Bytes buffer_;
  std::uint64_t position_ = 0;
  bool starved_ = false;
  std::exception_ptr read_error_;
  std::unique_ptr<::archive, int (*)(::archive*)> handle_;
};

}  // namespace lumi_pack::archive
