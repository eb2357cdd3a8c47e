// The file is a sparse copy of the sequence, cut into slots. A slot is a page of bytes and their checksum,
// which also depends on the key and the page's number. A hole, a torn write and a flipped bit all fail that
// checksum, and so count as not kept. Two processes that write one slot write the same bytes. So there is no
// table of contents, no lock and nothing to sync. Only the pages that fit the file's length are kept, and
// none is ever evicted for another: each is needed once an epoch, so no choice of pages is better than the
// first ones.
#include "io/cache/range_cache.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <mutex>

#include "io/bytes/checksum.hpp"
#include "io/cache/cache_room.hpp"
#include "io/local/paths.hpp"
#include "io/messages/log.hpp"

namespace lumi_pack::io {
namespace {

constexpr std::uint64_t page_bytes = RangeCache::page_bytes;
constexpr std::uint64_t slot_bytes = page_bytes + sizeof(std::uint64_t);
constexpr std::uint64_t slots_at_once = 1024;
constexpr std::chrono::seconds between_claims{60};

std::uint64_t pages_for(std::uint64_t bytes) { return (bytes + page_bytes - 1) / page_bytes; }

std::uint64_t seal(ByteSpan page, std::uint64_t key, std::uint64_t number) {
  return checksum(page) ^ (key + number * 0x9e3779b97f4a7c15);
}

}  // namespace

RangeCache::RangeCache(const std::filesystem::path& folder, std::optional<std::uint64_t> limit_bytes,
                       std::uint64_t key, std::uint64_t bytes)
    : path_(absolute(folder) / fmt::format("{:016x}{}", key, cache_extension)),
      limit_bytes_(limit_bytes),
      key_(key),
      pages_(pages_for(bytes)) {
  make_folder(folder);
}

void RangeCache::warn_once(std::string_view trouble) const {
  if (!warned_.test_and_set()) warn(fmt::format("{}; what cache_dir cannot keep is fetched again", trouble));
}

std::shared_ptr<const Descriptor> RangeCache::file() const {
  if (const std::scoped_lock lock(mutex_); Clock::now() < claim_due_) return file_;
  std::shared_ptr<const Descriptor> claimed;
  try {
    claimed = claim_room(path_, pages_ * slot_bytes, limit_bytes_);
  } catch (const IoError& error) {
    warn_once(error.what());
  }
  const std::scoped_lock lock(mutex_);
  claim_due_ = Clock::now() + between_claims;
  return file_ = claimed;
}

std::vector<bool> RangeCache::load(const Descriptor& file, std::uint64_t offset,
                                   std::span<std::uint8_t> out) const {
  const std::uint64_t first = offset / page_bytes;
  std::vector<bool> kept(pages_for(offset + out.size()) - first);
  const std::size_t step = std::min<std::size_t>(kept.size(), slots_at_once);
  const auto slots = std::make_unique_for_overwrite<std::uint8_t[]>(step * slot_bytes);
  for (std::size_t done = 0; done < kept.size(); done += step) {
    const std::size_t wanted = std::min(step, kept.size() - done) * slot_bytes;
    const ssize_t count = system_calls().pread(file.get(), slots.get(), wanted, (first + done) * slot_bytes);
    if (count <= 0) break;
    ByteReader in({slots.get(), static_cast<std::size_t>(count)});
    for (std::uint64_t number = first + done; in.remaining() >= slot_bytes; ++number) {
      const ByteSpan page = in.get_bytes(page_bytes);
      const auto stored = in.get<std::uint64_t>();
      if (stored == 0 || stored != seal(page, key_, number)) continue;
      kept[number - first] = true;
      const std::uint64_t begin = std::max(number * page_bytes, offset);
      const std::uint64_t end = std::min((number + 1) * page_bytes, offset + out.size());
      std::memcpy(&out[begin - offset], &page[begin % page_bytes], end - begin);
    }
  }
  return kept;
}

void RangeCache::store(const Descriptor& file, std::uint64_t first_page, ByteSpan pages) const {
  // Another process may have shortened it, to keep within the limit.
  struct stat status{};
  if (::fstat(file.get(), &status) != 0) return;
  const std::uint64_t end = std::min(first_page + pages.size() / page_bytes, status.st_size / slot_bytes);
  ByteWriter out;
  for (std::uint64_t start = first_page; start < end; start += slots_at_once) {
    out.bytes().clear();
    for (std::uint64_t number = start; number < std::min(end, start + slots_at_once); ++number) {
      const ByteSpan page = pages.subspan((number - first_page) * page_bytes, page_bytes);
      out.put_bytes(page);
      out.put<std::uint64_t>(seal(page, key_, number));
    }
    const ssize_t count =
        system_calls().pwrite(file.get(), out.bytes().data(), out.size(), start * slot_bytes);
    if (count != std::ssize(out.bytes()))
      return warn_once(failure_text(path_, "write", count < 0 ? errno : ENOSPC));
  }
}

void RangeCache::read(std::uint64_t offset, std::span<std::uint8_t> out, std::span<const Range> needed,
                      const Fetch& fetch) const {
  const auto open = file();
  if (!open) return fetch(offset, out);
  const std::vector<bool> kept = load(*open, offset, out);
  std::uint64_t first = UINT64_MAX;
  std::uint64_t last = 0;
  for (const Range& range : needed) {
    const std::uint64_t begin = offset + range.offset;
    for (std::uint64_t page = begin / page_bytes; range.bytes > 0 && page < pages_for(begin + range.bytes);
         ++page) {
      if (kept[page - offset / page_bytes]) continue;
      first = std::min(first, page);
      last = std::max(last, page);
    }
  }
  if (first > last) return;

  const std::size_t bytes = (last + 1 - first) * page_bytes;
  const auto pages = std::make_unique_for_overwrite<std::uint8_t[]>(bytes);
  fetch(first * page_bytes, {pages.get(), bytes});
  const std::uint64_t begin = std::max(first * page_bytes, offset);
  const std::uint64_t end = std::min((last + 1) * page_bytes, offset + out.size());
  std::memcpy(&out[begin - offset], &pages[begin - first * page_bytes], end - begin);
  store(*open, first, {pages.get(), bytes});
}

void RangeCache::forget(std::uint64_t offset, std::uint64_t count) const {
  const auto open = file();
  struct stat status{};
  if (!open || ::fstat(open->get(), &status) != 0) return;
  const Bytes zeros(slots_at_once * slot_bytes);
  const std::uint64_t end = std::min<std::uint64_t>(pages_for(offset + count) * slot_bytes, status.st_size);
  for (std::uint64_t at = offset / page_bytes * slot_bytes; at < end; at += zeros.size()) {
    if (system_calls().pwrite(open->get(), zeros.data(), std::min<std::uint64_t>(zeros.size(), end - at),
                              at) < 0)
      return;
  }
}

}  // namespace lumi_pack::io
