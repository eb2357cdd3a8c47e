#include "archive/libarchive.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <new>

namespace lumi_pack::archive {

Libarchive::Libarchive(const Region& region, std::size_t request_bytes)
    : region_(region), buffer_(request_bytes), handle_(archive_read_new(), archive_read_free) {
  if (!handle_) throw std::bad_alloc();
}

void Libarchive::open() {
  const auto read = [](::archive*, void* data, const void** bytes) -> la_ssize_t {
    auto& self = *static_cast<Libarchive*>(data);
    const std::size_t count =
        std::min<std::uint64_t>(self.buffer_.size(), self.region_.size() - self.position_);
    try {
      self.region_.read(self.position_, std::span(self.buffer_).first(count));
    } catch (...) {
      self.read_error_ = std::current_exception();
      return -1;
    }
    self.position_ += count;
    self.starved_ = count == 0;
    *bytes = self.buffer_.data();
    return count;
  };
  const auto skip = [](::archive*, void* data, la_int64_t request) -> la_int64_t {
    auto& self = *static_cast<Libarchive*>(data);
    const auto count = std::min<std::uint64_t>(request, self.region_.size() - self.position_);
    self.position_ += count;
    return count;
  };
  check(archive_read_open2(get(), this, nullptr, read, skip, nullptr));
}

// A warning is about such things as a name that is not in the locale's encoding.
int Libarchive::check(int status) const {
  if (read_error_) std::rethrow_exception(read_error_);
  if (status >= ARCHIVE_OK || status == ARCHIVE_WARN) return status;
  const char* cause = archive_error_string(get());
  region_.fail(fmt::format("is {}damaged: {}", starved_ ? "cut short or " : "",
                           cause != nullptr ? cause : "libarchive cannot read it"));
}

archive_entry* Libarchive::next() {
  archive_entry* entry = nullptr;
  return check(archive_read_next_header(get(), &entry)) == ARCHIVE_EOF ? nullptr : entry;
}

void Libarchive::stream(std::uint64_t least_bytes, const io::Sink& sink) {
  std::uint64_t done = 0;
  const auto fill_to = [&](std::uint64_t end) {
    while (done < end) {
      const io::Bytes zeros(std::min<std::uint64_t>(end - done, 1 << 20));
      sink(zeros);
      done += zeros.size();
    }
  };
  const void* bytes = nullptr;
  std::size_t count = 0;
  la_int64_t offset = 0;
  while (check(archive_read_data_block(get(), &bytes, &count, &offset)) != ARCHIVE_EOF) {
    fill_to(offset);
    sink({static_cast<const std::uint8_t*>(bytes), count});
    done += count;
  }
  fill_to(least_bytes);
}

}  // namespace lumi_pack::archive
