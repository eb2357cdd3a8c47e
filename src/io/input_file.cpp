#include "io/input_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <memory>
#include <thread>

#include "io/text.hpp"

namespace lumi_pack::io {
namespace {

// Lustre clients before 2.15.3 can fail a read that works a moment later.
constexpr int max_retries = 6;
constexpr std::chrono::milliseconds first_pause{1};
constexpr std::uint64_t piece_bytes = 4 << 20;

}  // namespace

// O_NONBLOCK, so that a named pipe is refused and not waited for.
InputFile::InputFile(std::filesystem::path path)
    : path_(std::move(path)), descriptor_(path_, O_RDONLY | O_NONBLOCK) {
  struct stat status{};
  if (::fstat(descriptor_.get(), &status) != 0) fail(path_, "open", errno);
  if (!S_ISREG(status.st_mode)) throw IoError(fmt::format("{}: is not a regular file", path_.string()));
  size_ = status.st_size;
  mtime_ns_ = std::int64_t{status.st_mtim.tv_sec} * 1'000'000'000 + status.st_mtim.tv_nsec;
}

void InputFile::require(std::uint64_t offset, std::uint64_t count) const {
  if (offset > size_ || count > size_ - offset) {
    throw DataError(fmt::format("{}: is cut short at {} bytes", path_.string(), size_));
  }
}

void InputFile::read(std::uint64_t offset, std::span<std::uint8_t> out) const {
  require(offset, out.size());
  int retries = 0;
  while (!out.empty()) {
    const ssize_t count = system_calls().pread(descriptor_.get(), out.data(), out.size(), offset);
    if (count > 0) {
      offset += count;
      out = out.subspan(count);
      retries = 0;
      continue;
    }
    const int error = count < 0 ? errno : 0;
    if (error == EINTR) continue;
    if (error != 0 && (error != EIO || retries == max_retries)) fail(path_, "read", error);
    if (retries == max_retries) throw DataError(fmt::format("{}: was cut short while open", path_.string()));
    std::this_thread::sleep_for(first_pause * (1 << (2 * retries++)));
  }
}

Bytes InputFile::read(std::uint64_t offset, std::uint64_t count) const {
  require(offset, count);
  Bytes bytes(count);
  read(offset, bytes);
  return bytes;
}

void InputFile::stream(std::uint64_t offset, std::uint64_t count, const Sink& sink) const {
  require(offset, count);
  const auto buffer = std::make_unique_for_overwrite<std::uint8_t[]>(std::min(count, piece_bytes));
  for (std::uint64_t done = 0; done < count; done += piece_bytes) {
    const std::span piece(buffer.get(), std::min(count - done, piece_bytes));
    read(offset + done, piece);
    sink(piece);
  }
}

Bytes read_file(const std::filesystem::path& path, std::uint64_t limit_bytes) {
  const InputFile file(path);
  if (file.size() > limit_bytes) {
    throw DataError(fmt::format("{}: is larger than the limit of {}", path.string(), size_text(limit_bytes)));
  }
  return file.read(0, file.size());
}

}  // namespace lumi_pack::io
