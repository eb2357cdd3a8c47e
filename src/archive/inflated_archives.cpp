#include "archive/inflated_archives.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <mutex>

#include "archive/limits.hpp"

namespace lumi_pack::archive {
namespace {

// Room for such things as ImageNet's devkit beside tars that are read in place.
constexpr std::uint64_t max_memory_bytes = 64 << 20;

}  // namespace

struct InflatedArchives::Store {
  std::mutex appending;  // Held for long, which a fork must not wait for.
  std::shared_ptr<const TemporaryFile> file;
  std::uint64_t end = 0;
  std::map<std::string, std::uint64_t> bytes_by_origin;
};

Region InflatedArchives::keep(const std::string& key, const std::string& label, const Origin& origin,
                              const std::function<void(const io::Sink&)>& inflate) {
  std::unique_lock lock(mutex_);
  if (kept_.contains(key)) return kept_.at(key);
  Store& store = *stores_.try_emplace(::getpid(), std::make_shared<Store>()).first->second;
  lock.unlock();

  const std::scoped_lock appending(store.appending);
  lock.lock();
  if (kept_.contains(key)) return kept_.at(key);
  lock.unlock();

  if (!store.file) store.file = std::make_shared<TemporaryFile>(folder_);
  std::uint64_t& used = store.bytes_by_origin[origin.path];
  std::uint64_t size = 0;
  inflate([&](io::ByteSpan piece) {
    if (used + size + piece.size() > expansion_limit(origin.size)) refuse_expansion(origin.path);
    if (folder_.empty() && store.end + size + piece.size() > max_memory_bytes) {
      throw DataError(
          fmt::format("{}: is compressed, and too large to be read in place; pack it first", label));
    }
    store.file->write(store.end + size, piece);
    size += piece.size();
  });
  Region region(store.file, store.end, size, label);
  store.end += size;
  used += size;
  lock.lock();
  kept_.emplace(key, region);
  return region;
}

}  // namespace lumi_pack::archive
