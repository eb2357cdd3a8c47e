#pragma once

#include <atomic>
#include <chrono>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>

#include "io/bytes/bytes.hpp"
#include "io/local/system.hpp"
#include "io/storage/storage.hpp"
#include "io/threads/fork_safe_mutex.hpp"

namespace lumi_pack::io {

/// Keeps the bytes of one long sequence in one local file, which any number of threads and processes share.
/// Nothing that goes wrong with that file is an error: the bytes are fetched instead.
class RangeCache {
 public:
  /// Bytes are fetched and kept in whole pages.
  static constexpr std::uint64_t page_bytes = 1016;
  /// Fills the span from that offset in the sequence.
  using Fetch = std::function<void(std::uint64_t, std::span<std::uint8_t>)>;

  /// `key` stands for the content of the sequence. `limit_bytes` is for all caches in `folder` together, and
  /// by default half of the room there. Throws IoError if the folder cannot be made.
  RangeCache(const std::filesystem::path& folder, std::optional<std::uint64_t> limit_bytes, std::uint64_t key,
             std::uint64_t bytes);

  /// Fills the `needed` parts of `out`, which are in order, and perhaps more. It calls `fetch` at most once.
  void read(std::uint64_t offset, std::span<std::uint8_t> out, std::span<const Range> needed,
            const Fetch& fetch) const;
  /// For bytes that were wrong when they were fetched.
  void forget(std::uint64_t offset, std::uint64_t count) const;

 private:
  using Clock = std::chrono::steady_clock;

  /// Null if there is none to be had.
  [[nodiscard]] std::shared_ptr<const Descriptor> file() const;
  /// Copies what it has into `out`, and says for each page whether it had it.
  [[nodiscard]] std::vector<bool> load(const Descriptor& file, std::uint64_t offset,
                                       std::span<std::uint8_t> out) const;
  void store(const Descriptor& file, std::uint64_t first_page, ByteSpan pages) const;
  void warn_once(std::string_view trouble) const;

  std::filesystem::path path_;
  std::optional<std::uint64_t> limit_bytes_;
  std::uint64_t key_;
  std::uint64_t pages_;

  mutable ForkSafeMutex mutex_;
  mutable std::shared_ptr<const Descriptor> file_;
  mutable Clock::time_point claim_due_;
  mutable std::atomic_flag warned_;
};

}  // namespace lumi_pack::io
