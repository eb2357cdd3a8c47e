#include "io/file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <memory>
#include <thread>

#include "io/storage.hpp"
#include "io/system.hpp"
#include "io/text.hpp"

namespace lumi_pack::io {
namespace {

// Lustre clients before 2.15.3 can fail a read that works a moment later.
constexpr int max_retries = 6;
constexpr std::chrono::milliseconds first_pause{1};
constexpr std::uint64_t piece_bytes = 4 << 20;

}  // namespace

void File::require(std::uint64_t offset, std::uint64_t count) const {
  if (offset > size_ || count > size_ - offset) {
    throw DataError(fmt::format("{}: is cut short at {} bytes", name_, size_));
  }
}

void File::read(std::uint64_t offset, std::span<std::uint8_t> out) const {
  require(offset, out.size());
  int retries = 0;
  while (!out.empty()) {
    const ssize_t count = read_once(offset, out);
    if (count > 0) {
      offset += count;
      out = out.subspan(count);
      retries = 0;
      continue;
    }
    const int error = static_cast<int>(-count);
    if (error == EINTR) continue;
    if (error != 0 && (error != EIO || retries == max_retries)) fail(name_, "read", error);
    if (retries == max_retries) throw DataError(fmt::format("{}: was cut short while open", name_));
    std::this_thread::sleep_for(first_pause * (1 << (2 * retries++)));
  }
}

Bytes File::read(std::uint64_t offset, std::uint64_t count) const {
  require(offset, count);
  Bytes bytes(count);
  read(offset, bytes);
  return bytes;
}

void File::stream(std::uint64_t offset, std::uint64_t count, const Sink& sink) const {
  require(offset, count);
  const auto buffer = std::make_unique_for_overwrite<std::uint8_t[]>(std::min(count, piece_bytes));
  for (std::uint64_t done = 0; done < count; done += piece_bytes) {
    const std::span piece(buffer.get(), std::min(count - done, piece_bytes));
    read(offset + done, piece);
    sink(piece);
  }
}

Bytes read_file(const Location& location, std::uint64_t limit_bytes) {
  const auto file = location.open();
  if (file->size() > limit_bytes) {
    throw DataError(fmt::format("{}: is larger than the limit of {}", file->name(), size_text(limit_bytes)));
  }
  return file->read(0, file->size());
}

}  // namespace lumi_pack::io
