#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "dataset/stored/shard_reader.hpp"
#include "load/buffer_pool.hpp"
#include "load/read_plan.hpp"

namespace lumi_pack::load {

using Clock = std::chrono::steady_clock;

struct ReadCounts {
  std::atomic<std::uint64_t> reads = 0;
  std::atomic<std::uint64_t> bytes = 0;
};

/// Carries out a read plan on threads that it owns, as far ahead as a budget allows. It exceeds the budget
/// only for a read that somebody waits for.
class Fetcher : public std::enable_shared_from_this<Fetcher> {
 public:
  Fetcher(std::shared_ptr<const dataset::ShardReader> reader, ReadPlan plan, std::uint64_t budget_bytes,
          BufferPool pool, std::shared_ptr<ReadCounts> counts);

  /// Its threads keep it alive, so `close` must follow. They wait for storage as the caller does.
  void start();

  /// Waits for a visit's run, which is valid until `release`. Nullopt if the request failed or was closed.
  [[nodiscard]] std::optional<io::ByteSpan> acquire(std::size_t visit);
  /// Once for each visit, after `acquire`.
  void release(std::size_t visit);

  /// Ends every wait, now and later, and joins the threads. If storage hangs, it leaves them to end by
  /// themselves, so that Ctrl-C still works.
  void close();

  /// For how long, so far, anybody has waited in `acquire`.
  [[nodiscard]] Clock::duration starved_time() const;

 private:
  struct Fetched {
    std::shared_ptr<std::uint8_t> data;  ///< Null if the request failed.
    std::atomic<std::uint32_t> released = 0;
    std::atomic<bool> done = false;
  };

  void work();
  [[nodiscard]] bool may_issue() const;
  [[nodiscard]] std::shared_ptr<std::uint8_t> fetch(const Read& read) const;

  const std::shared_ptr<const dataset::ShardReader> reader_;
  const ReadPlan plan_;
  const std::uint64_t budget_bytes_;
  const BufferPool pool_;
  const std::shared_ptr<ReadCounts> counts_;
  std::vector<Fetched> fetched_;

  mutable std::mutex mutex_;
  std::condition_variable room_;
  std::condition_variable arrival_;
  std::size_t issued_ = 0;
  std::size_t awaited_ = 0;  ///< The reads before this are issued whatever the budget.
  std::uint64_t held_bytes_ = 0;
  int reading_ = 0;
  int waiters_ = 0;
  Clock::time_point starved_since_;
  Clock::duration starved_{};
  bool closed_ = false;

  std::vector<std::thread> threads_;
};

}  // namespace lumi_pack::load
