#pragma once

#include <condition_variable>
#include <deque>
#include <list>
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
  ItinerarySetup itinerary;
  Batching batching;
  std::size_t prefetch_batches = 1;
  int threads = 1;
  const Buckets* buckets = nullptr;
};

/// The threads that make the batches of a Way, in order. Destruction stops and joins them.
/// One thread calls it. Drafts get and lose their memory on that thread only, as the allocator was promised.
/// That thread must be in an `io::RetryScope`, whose retry budget the pass takes over, and stops at its end.
class Pass {
 public:
  Pass(const BatchMaker& maker, std::unique_ptr<Way> way, const PassSetup& options, const BufferPool& pool,
       std::shared_ptr<ReadCounts> counts);
  ~Pass() { close(); }

  /// Whether every batch has been taken.
  [[nodiscard]] bool finished() const { return taken_ == size_; }

  /// Waits until the next batch is filled, or `deadline`. Returns whether it is. Like `take`, it may call the
  /// allocator.
  [[nodiscard]] bool wait(Clock::time_point deadline);
  /// After a `wait` that returned true. Throws if the batch could not be drafted. Its picks and errors are
  /// empty unless a sample failed.
  [[nodiscard]] Draft take();

  [[nodiscard]] Clock::duration starved_time() const { return fetcher_->starved_time() + without_rows_; }

 private:
  struct Slot {
    Draft draft;
    std::exception_ptr error;
    std::vector<Visit> visits;  ///< Each sample's, and then its partners'.
    std::size_t claimed = 0;
    std::atomic<std::size_t> filled = 0;
    bool done = false;
  };
  /// A slot keeps its address, and moves from list to list without a copy.
  using Slots = std::list<Slot>;

  void close();
  void draft_all();
  void draft(Slot& slot, std::size_t count) const;
  /// These three need the lock. The drafter is woken only for several batches at a time.
  [[nodiscard]] bool lacks_drafts() const { return drafted_.size() <= (ahead_ + 1) / 2; }
  [[nodiscard]] bool may_launch() const { return !failed_ && !drafted_.empty() && launched_.size() < ahead_; }
  void launch(std::unique_lock<std::mutex>& lock);
  void work();
  void fill(Slot& slot, std::size_t begin, std::size_t end);
  void fill(Slot& slot, std::size_t index);
  void finish(Slot& slot);

  const BatchMaker& maker_;
  const PassSetup options_;
  const std::size_t size_ = options_.itinerary.count;
  const std::size_t stride_ = options_.itinerary.partners + 1;
  const std::size_t ahead_;  ///< Batches.
  std::size_t taken_ = 0;    ///< Samples.
  bool failed_ = false;      ///< Whether the last launched slot has an error, so that no other is needed.
  const std::shared_ptr<io::RetryBudget> retry_budget_ = io::retry_settings().budget;
  std::shared_ptr<Fetcher> fetcher_;
  std::shared_ptr<Itinerary> itinerary_;
  Clock::duration without_rows_{};

  std::mutex mutex_;
  std::condition_variable for_drafter_;
  std::condition_variable for_workers_;
  std::condition_variable for_caller_;
  Slots drafted_;
  Slots launched_;  ///< Only the caller changes it. Workers reach a slot through `unclaimed_`.
  std::deque<Slot*> unclaimed_;
  std::atomic<bool> closed_ = false;

  std::vector<std::jthread> threads_;
};

}  // namespace lumi_pack::load
