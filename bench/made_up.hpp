// A split of any size that is stored nowhere, and a rank's pass over it with the loader's own planner, laps
// and fetcher. Only the index and the storage are made up.
#pragma once

#include <functional>
#include <mutex>

#include "io/storage/retry_settings.hpp"
#include "load/itinerary.hpp"
#include "load/selector.hpp"

namespace lumi_pack::bench {

constexpr std::uint64_t shard_bytes = 1 << 30;

/// A sample's bytes, and those of the container before it.
struct Stored {
  std::uint64_t lead;
  std::uint64_t bytes;
};

/// Its samples go through `pattern` again and again. Ids are positions.
class MadeUpIndex final : public dataset::Index {
 public:
  MadeUpIndex(std::vector<Stored> pattern, std::uint64_t count)
      : pattern_(std::move(pattern)), count_(count) {
    for (const Stored& each : pattern_) {
      starts_.push_back(starts_.back() + each.lead + each.bytes);
      content_bytes_ += each.bytes;
    }
  }

  mutable std::atomic<std::uint64_t> rows_read = 0;

  [[nodiscard]] std::uint64_t start_of(std::uint64_t position) const {
    return position / pattern_.size() * starts_.back() + starts_[position % pattern_.size()];
  }
  std::uint64_t size() const override { return count_; }
  std::uint64_t bytes_before(std::uint64_t position) const override {
    return dataset::share_of(content_bytes_, position, pattern_.size());
  }
  void find(std::span<const std::uint64_t> ids, int /*threads*/,
            std::span<dataset::Spot> out) const override {
    for (std::size_t i = 0; i < ids.size(); ++i) out[i] = {ids[i]};
  }
  void read(std::span<const std::uint64_t> positions, const dataset::Columns& /*columns*/, int /*threads*/,
            std::span<dataset::Row> out) const override {
    const auto table = std::make_shared<dataset::FileTable>();
    for (std::uint32_t i = 0; i < positions.size(); ++i) {
      const Stored& stored = pattern_[positions[i] % pattern_.size()];
      const std::uint64_t start = start_of(positions[i]) + stored.lead;
      table->add("", {static_cast<std::uint32_t>(start / shard_bytes), start % shard_bytes, stored.bytes});
      out[i] = {table, positions[i], i};
    }
    rows_read += positions.size();
  }
  std::vector<dataset::Extent> extents(int /*threads*/) const override { return {}; }

 private:
  std::vector<Stored> pattern_;
  std::uint64_t count_;
  std::vector<std::uint64_t> starts_{0};
  std::uint64_t content_bytes_ = 0;
};

/// Notes each request, and delivers nothing.
class MadeUpStorage final : public dataset::ShardReader {
 public:
  /// From the start of the first shard.
  mutable std::vector<io::Range> requests;

  void read(std::uint32_t shard, std::uint64_t offset, std::span<std::uint8_t> out) const override {
    const std::scoped_lock lock(mutex_);
    requests.push_back({shard * shard_bytes + offset, out.size()});
  }
  io::RequestLimits request_limits() const override { return io::local_storage()->request_limits(); }
  std::string location(std::uint32_t /*shard*/) const override { return "nowhere"; }
  void diagnose(std::uint32_t /*shard*/) const override {}

 private:
  mutable std::mutex mutex_;
};

struct MadeUp {
  MadeUp(std::vector<Stored> pattern, std::uint64_t count)
      : index(std::make_shared<MadeUpIndex>(std::move(pattern), count)) {
    split->name = "train";
    split->samples = index;
    split->store = storage;
    split->shuffles = split->stored_shuffled = true;
  }

  /// Gives `use` each sample of a rank's pass, and returns the pass's requests.
  std::vector<io::Range> pass(const load::Selector& selector, const load::Position& at, const Rank& rank,
                              const std::function<void(std::uint64_t)>& use = {}) const {
    const io::RetryScope scope({std::make_shared<io::RetryBudget>(0)});
    auto way = selector.way(at, rank.rank, {rank.world_size}, true);
    const std::uint64_t first = at.consumed({rank.world_size});
    const std::uint64_t count = way->size - first;
    const auto fetcher =
        std::make_shared<load::Fetcher>(storage, at.window_bytes, pool, std::make_shared<load::ReadCounts>());
    const auto itinerary = std::make_shared<load::Itinerary>(
        split, std::move(way),
        load::ItinerarySetup{.first = first, .count = count, .window_bytes = at.window_bytes}, fetcher);
    itinerary->start(1);
    for (std::uint64_t left = count; left > 0; --left) {
      const load::Visit visit = itinerary->take(1).at(0);
      (void)fetcher->acquire(visit.claim);
      if (use) use(visit.pick.row.id);
    }
    fetcher->close();
    itinerary->close();
    return std::exchange(storage->requests, {});
  }

  std::shared_ptr<MadeUpIndex> index;
  std::shared_ptr<MadeUpStorage> storage = std::make_shared<MadeUpStorage>();
  std::shared_ptr<dataset::Split> split = std::make_shared<dataset::Split>();
  load::BufferPool pool{load::BufferPool::OnFork::nothing};
};

}  // namespace lumi_pack::bench
