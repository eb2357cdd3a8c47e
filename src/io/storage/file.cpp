#include "io/storage/file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <memory>
#include <thread>

#include "io/messages/text.hpp"
#include "io/storage/retry.hpp"
#include "io/storage/storage.hpp"

namespace lumi_pack::io {
namespace {

// A Lustre client may for a moment believe a file to be shorter than it is.
constexpr int max_empty_reads = 6;
constexpr std::chrono::milliseconds first_pause{1};
// Farther than a bad sector reaches, and nearer than the next stripe.
constexpr std::uint64_t near_bytes = 64 << 10;
constexpr std::uint64_t piece_bytes = 4 << 20;

}  // namespace

void File::require(std::uint64_t offset, std::uint64_t count) const {
  if (offset > size_ || count > size_ - offset) {
    throw DataError(fmt::format("{}: is cut short at {} bytes", name_, size_));
  }
}

FailureScope File::failure_scope(std::uint64_t offset, std::uint64_t count) const {
  const auto outside = [&](std::uint64_t at) { return at < offset || at >= offset + count; };
  const auto reads = [&](std::uint64_t at) { return outside(at) && reads_at(at); };
  const std::uint64_t before = offset - std::min(offset, near_bytes);
  const std::uint64_t after = std::min(offset + count + near_bytes, size_ - 1);
  const int sides = outside(before) + outside(after);
  const int reading = reads(before) + reads(after);
  if (reading > 0 && reading == sides) return FailureScope::small_range;
  if (reading > 0 || reads(0) || reads(size_ / 2) || reads(size_ - 1)) return FailureScope::wide_range;
  return neighbours_read() ? FailureScope::file : FailureScope::storage;
}

std::size_t File::read_some(std::uint64_t offset, std::span<std::uint8_t> out) const {
  const auto look = [&] {
    return attempt([self = shared_from_this(), offset, count = out.size()] {
      return self->failure_scope(offset, count);
    });
  };
  for (Retry retry;;) {
    try {
      if (retry.is_lasting() && !attempt([self = shared_from_this()] { return self->reconnect(); })) {
        give_up(name_ + ": was replaced or changed while it could not be read; open it again");
      }
      if (!retry_settings().never_hangs) return read_once(offset, out);
      const Bytes bytes = attempt([self = shared_from_this(), offset, count = out.size()] {
        Bytes own(count);
        own.resize(self->read_once(offset, own));
        return own;
      });
      std::ranges::copy(bytes, out.begin());
      return bytes.size();
    } catch (const TransientError& error) {
      retry.after(error, look, &known_damage_);
    }
  }
}

void File::read(std::uint64_t offset, std::span<std::uint8_t> out) const {
  require(offset, out.size());
  for (int empty_reads = 0; !out.empty();) {
    if (const std::size_t count = read_some(offset, out)) {
      offset += count;
      out = out.subspan(count);
      empty_reads = 0;
      continue;
    }
    if (empty_reads == max_empty_reads) throw DataError(fmt::format("{}: was cut short while open", name_));
    check_for_stop();
    std::this_thread::sleep_for(first_pause * (1 << std::min(2 * empty_reads++, 9)));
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
