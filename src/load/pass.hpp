#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>
#include <vector>

#include "io/storage/retry_settings.hpp"
#include "load/batch_maker.hpp"
#include "load/batching.hpp"
#include "load/buckets.hpp"
#include "load/fetcher.hpp"
#include "load/itinerary.hpp"

namespace lumi_pack::load {

struct PassSetup {
  std::uint64_t epoch = 0;
  Batching batching;
  std::size_t prefetch_batches = 1;
  int threads = 1;
  std::uint64_t window_bytes = 0;
  const Buckets* buckets = nullptr;
};

/// The threads that make the batches of a list of visits, in order. Destruction stops and joins them.
/// One thread calls it. Drafts are made and destroyed on that thread only, as the allocator was promised.
/// That thread must be in an `io::RetryScope`, whose retry budget the pass takes over, and stops at its end.
class Pass {
 public:
  Pass(const BatchMaker& maker, Itinerary itinerary, const PassSetup& options, const BufferPool& pool,
       std::shared_ptr<ReadCounts> counts);
  ~Pass() { close(); }

  /// Whether every batch has been taken.
  [[nodiscard]] bool finished() const { return taken_ == visits_.size(); }

  /// Waits until the next batch is filled, or `deadline`. Returns whether it is.
  [[nodiscard]] bool wait(Clock::time_point deadline);
  /// After a `wait` that returned true. Throws if the batch could not be drafted.
  [[nodiscard]] Draft take();

  [[nodiscard]] Clock::duration starved_time() const { return fetcher_->starved_time(); }

 private:
  struct Slot {
    Draft draft;
    std::exception_ptr error;
    std::size_t first_visit = 0;
    std::size_t claimed = 0;
    std::size_t filled = 0;
  };

  void close();
  void draft_ahead();
  void work();
  void fill(Slot& slot, std::size_t index);

  const BatchMaker& maker_;
  Itinerary itinerary_;
  const std::span<const Visit> visits_ = itinerary_.visits();
  const PassSetup options_;
  std::size_t drafted_ = 0;  ///< This and `taken_` count visits.
  std::size_t taken_ = 0;
  const std::shared_ptr<io::RetryBudget> retry_budget_ = io::retry_settings().budget;
  std::shared_ptr<Fetcher> fetcher_;

  std::mutex mutex_;
  std::condition_variable drafted_one_;
  std::condition_variable filled_one_;
  std::deque<Slot> slots_;  ///< Workers reach a slot only through `unclaimed_`.
  std::deque<Slot*> unclaimed_;
  std::atomic<bool> closed_ = false;

  std::vector<std::jthread> threads_;
};

}  // namespace lumi_pack::load
