#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "dataset/stored/shard_reader.hpp"
#include "io/storage/retry_settings.hpp"
#include "load/buffer_pool.hpp"
#include "load/read_plan.hpp"

namespace lumi_pack::load {

using Clock = std::chrono::steady_clock;

struct ReadCounts {
  std::atomic<std::uint64_t> reads = 0;
  std::atomic<std::uint64_t> bytes = 0;
};

/// For how long the end of a pass waits for a thread that is in a request.
constexpr std::chrono::milliseconds closing_patience{400};

struct Request;

/// One visit's run in a request, whose bytes stay in memory until its last claim is gone.
struct Claim {
  std::shared_ptr<Request> request;
  std::uint32_t offset = 0;
  std::uint32_t bytes = 0;

  /// If the run has come, starts to bring it into the processor's cache.
  void prefetch() const;
};

/// Carries out read plans on threads that it owns, as far ahead as a budget allows. It exceeds the budget
/// only for a read that somebody waits for.
class Fetcher : public std::enable_shared_from_this<Fetcher> {
 public:
  /// Its threads wait for storage as the caller does.
  Fetcher(std::shared_ptr<const dataset::ShardReader> reader, std::uint64_t budget_bytes, BufferPool pool,
          std::shared_ptr<ReadCounts> counts);

  /// Queues the reads, and sets the claim of each of their visits. Its threads keep it alive, so `close` must
  /// come too.
  void add(const ReadPlan& plan, const std::function<Claim&(std::uint32_t visit)>& claim_of);

  /// Waits for a run, which is valid as long as the claim. Nullopt if the request failed or was closed.
  [[nodiscard]] std::optional<io::ByteSpan> acquire(const Claim& claim);

  /// Ends every wait, now and later, and joins the threads. If storage hangs, it leaves them to end by
  /// themselves, so that Ctrl-C still works.
  void close();

  /// For how long, so far, anybody has waited in `acquire`.
  [[nodiscard]] Clock::duration starved_time() const;

 private:
  friend struct Request;

  struct Queued {
    std::weak_ptr<Request> request;
    std::uint32_t kept_bytes;
  };

  void work();
  [[nodiscard]] bool may_issue() const;
  [[nodiscard]] std::shared_ptr<std::uint8_t> fetch(const Request& request) const;
  void give_back(std::uint64_t bytes);

  const std::shared_ptr<const dataset::ShardReader> reader_;
  const io::RetrySettings how_ = io::retry_settings_for_helper();
  const std::uint64_t budget_bytes_;
  const BufferPool pool_;
  const std::shared_ptr<ReadCounts> counts_;

  mutable std::mutex mutex_;
  std::condition_variable room_;
  std::condition_variable arrival_;
  std::deque<Queued> queue_;
  std::size_t added_ = 0;  ///< Only `add` uses it.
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
