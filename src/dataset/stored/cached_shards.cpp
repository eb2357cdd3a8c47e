// A RangeCache keeps one sequence of bytes. Here that is the stretch of each shard in which the split's
// samples lie, one after another, each beginning on a new page.
#include "dataset/stored/cached_shards.hpp"

#include <algorithm>

#include "io/bytes/checksum.hpp"
#include "io/cache/range_cache.hpp"

namespace lumi_pack::dataset {
namespace {

struct Stretch {
  std::uint64_t begin = UINT64_MAX;  // These two are in the shard.
  std::uint64_t end = 0;
  std::uint64_t place = 0;  // In the sequence.
};

class CachedShards final : public ShardReader {
 public:
  CachedShards(std::shared_ptr<const StoredPack> pack, const Index& samples,
               const std::filesystem::path& folder, std::optional<std::uint64_t> limit_bytes)
      : pack_(std::move(pack)), stretches_(pack_->manifest().shards.size()) {
    for (const Extent& extent : samples.extents(static_cast<int>(pack_->request_limits().at_once))) {
      Stretch& stretch = stretches_[extent.shard];
      stretch.begin = std::min(stretch.begin, extent.begin);
      stretch.end = std::max(stretch.end, extent.end);
    }
    constexpr std::uint64_t page = io::RangeCache::page_bytes;
    io::Hasher key;
    std::uint64_t bytes = 0;
    for (std::size_t shard = 0; shard < stretches_.size(); ++shard) {
      Stretch& stretch = stretches_[shard];
      if (stretch.begin >= stretch.end) continue;
      stretch.place = bytes;
      bytes += (stretch.end - stretch.begin + page - 1) / page * page;
      for (const std::uint64_t number : {pack_->manifest().shards[shard].digest, stretch.begin, stretch.end})
        key.add_number(number);
    }
    cache_.emplace(folder, limit_bytes, key.value(), bytes);
  }

  void read(std::uint32_t shard, std::uint64_t offset, std::span<std::uint8_t> out) const override {
    const io::Range all{0, out.size()};
    read_parts(shard, offset, out, {&all, 1});
  }

  void read_parts(std::uint32_t shard, std::uint64_t offset, std::span<std::uint8_t> out,
                  std::span<const io::Range> needed) const override {
    const Stretch& stretch = stretches_[shard];
    if (out.empty() || offset < stretch.begin || offset + out.size() > stretch.end)
      return pack_->read(shard, offset, out);
    cache_->read(stretch.place + offset - stretch.begin, out, needed,
                 [&](std::uint64_t place, std::span<std::uint8_t> pages) {
                   const std::uint64_t from = stretch.begin + place - stretch.place;
                   const std::size_t count = std::min<std::uint64_t>(pages.size(), stretch.end - from);
                   pack_->read(shard, from, pages.first(count));
                   std::ranges::fill(pages.subspan(count), 0);
                 });
  }

  io::RequestLimits request_limits() const override { return pack_->request_limits(); }
  std::string location(std::uint32_t shard) const override { return pack_->location(shard); }
  void diagnose(std::uint32_t shard) const override { pack_->diagnose(shard); }

  // The cache checks its own bytes, so these were wrong when they came. They must not outlive a repair.
  void forget(std::uint32_t shard, io::Range range) const override {
    cache_->forget(stretches_[shard].place + range.offset - stretches_[shard].begin, range.bytes);
  }

 private:
  std::shared_ptr<const StoredPack> pack_;
  std::vector<Stretch> stretches_;  // By shard.
  std::optional<io::RangeCache> cache_;
};

}  // namespace

std::shared_ptr<const ShardReader> cached_shards(std::shared_ptr<const StoredPack> pack, const Index& samples,
                                                 const std::filesystem::path& folder,
                                                 std::optional<std::uint64_t> limit_bytes) {
  return std::make_shared<CachedShards>(std::move(pack), samples, folder, limit_bytes);
}

}  // namespace lumi_pack::dataset
