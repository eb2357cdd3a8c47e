// A batch goes through three hands. One thread *drafts* it: it takes its visits and lays it out. The caller
// *launches* it, which is only to give it memory. Workers then claim and fill its samples. So the caller does
// nothing for each sample, and it wakes one thread for a batch at most: each worker wakes the next.
#include "load/pass.hpp"

#include <algorithm>

namespace lumi_pack::load {
namespace {

// Beyond the window, so that requests are under way while it is full.
constexpr std::uint64_t read_ahead_bytes = 32 << 20;
// A thread claims small samples several at a time, which keeps the lock quiet.
constexpr std::uint64_t claim_bytes = 128 << 10;
constexpr std::size_t claim_samples = 16;

}  // namespace

Pass::Pass(const BatchMaker& maker, std::unique_ptr<Way> way, const PassSetup& options,
           const BufferPool& pool, std::shared_ptr<ReadCounts> counts)
    : maker_(maker),
      options_(options),
      // With very small batches, the asked number would not keep every thread busy.
      ahead_(std::max(options.prefetch_batches,
                      std::size_t{2} * options.threads / options.batching.batch_size())),
      fetcher_(std::make_shared<Fetcher>(
          maker.split()->store,
          (maker.split()->in_place ? 0 : options.itinerary.window_bytes) + read_ahead_bytes, pool,
          std::move(counts))),
      itinerary_(std::make_shared<Itinerary>(maker.split(), std::move(way), options.itinerary, fetcher_)) {
  try {
    itinerary_->start(std::min(ahead_, options.batching.batches() + 1) * options.batching.batch_size());
    threads_.emplace_back([this] { draft_all(); });
    for (std::size_t i = 0; i < std::min<std::size_t>(options.threads, size_); ++i)
      threads_.emplace_back([this] { work(); });
  } catch (...) {
    close();
    throw;
  }
}

void Pass::close() {
  std::unique_lock lock(mutex_);
  closed_ = true;
  lock.unlock();
  for_drafter_.notify_all();
  for_workers_.notify_all();
  retry_budget_->stop(std::make_exception_ptr(io::Outage("the pass has ended")));
  fetcher_->close();
  itinerary_->close();
}

void Pass::draft_all() {
  const io::RetryScope scope({.budget = retry_budget_, .never_hangs = true});
  for (std::size_t begin = 0; begin < size_;) {
    const std::size_t end = options_.batching.end_of_batch(begin);
    Slots one(1);
    try {
      draft(one.front(), end - begin);
      begin = end;
    } catch (...) {
      // It is thrown when its turn comes, and nothing after it is needed.
      one.front().error = std::current_exception();
      begin = size_;
    }
    std::unique_lock lock(mutex_);
    drafted_.splice(drafted_.end(), one);
    if (may_launch()) for_caller_.notify_one();
    if (drafted_.size() > ahead_) for_drafter_.wait(lock, [&] { return closed_ || lacks_drafts(); });
    if (closed_) return;
  }
}

void Pass::draft(Slot& slot, std::size_t count) const {
  slot.visits = itinerary_->take(count);
  if (slot.visits.empty()) return;  // The pass is closed.
  std::vector<Pick> picks(count);
  std::vector<std::uint16_t> buckets(count);
  for (std::size_t i = 0; i < count; ++i) {
    picks[i] = std::move(slot.visits[i * stride_].pick);
    picks[i].row.table->prefetch(picks[i].row.at);
    buckets[i] = slot.visits[i * stride_].bucket;
  }
  const Shape bucket = options_.buckets != nullptr ? options_.buckets->of_batch(std::move(buckets)) : Shape{};
  slot.draft = maker_.draft(options_.itinerary.epoch, std::move(picks), bucket);
}

void Pass::launch(std::unique_lock<std::mutex>& lock) {
  while (may_launch()) {
    launched_.splice(launched_.end(), drafted_, drafted_.begin());
    Slot& slot = launched_.back();
    lock.unlock();
    try {
      if (!slot.error) maker_.give_memory(slot.draft);
    } catch (...) {
      slot.error = std::current_exception();
    }
    lock.lock();
    if (slot.error) {
      failed_ = slot.done = true;
      return;
    }
    unclaimed_.push_back(&slot);
    if (unclaimed_.size() == 1) for_workers_.notify_one();
  }
}

void Pass::work() {
  const io::RetryScope scope({.budget = retry_budget_, .never_hangs = true});
  while (true) {
    std::unique_lock lock(mutex_);
    for_workers_.wait(lock, [&] { return closed_ || !unclaimed_.empty(); });
    if (closed_) return;
    Slot& slot = *unclaimed_.front();
    const std::size_t count = slot.draft.batch.size();
    const std::size_t begin = slot.claimed;
    const std::size_t limit = std::min(count, begin + claim_samples);
    for (std::uint64_t bytes = 0; slot.claimed < limit && bytes < claim_bytes;)
      bytes += slot.visits[stride_ * slot.claimed++].claim.bytes;
    const std::size_t end = slot.claimed;
    if (end == count) unclaimed_.pop_front();
    const bool wakes_worker = !unclaimed_.empty();
    const bool wakes_drafter = begin == 0 && lacks_drafts();
    lock.unlock();
    if (wakes_worker) for_workers_.notify_one();
    if (wakes_drafter) for_drafter_.notify_one();
    fill(slot, begin, end);
    const std::size_t filled = slot.filled += end - begin;
    if (filled == count) finish(slot);
  }
}

// A small sample would spend a tenth of its time waiting for its row and bytes.
void Pass::fill(Slot& slot, std::size_t begin, std::size_t end) {
  const auto row = [&](std::size_t index) -> const dataset::Row& { return slot.draft.picks[index].row; };
  for (std::size_t index = begin; index < end; ++index) row(index).table->prefetch(row(index).at);
  for (std::size_t index = begin; index < end && !closed_; ++index) {
    if (index + 1 < end) {
      row(index + 1).table->prefetch_name(row(index + 1).at);
      slot.visits[(index + 1) * stride_].claim.prefetch();
    }
    fill(slot, index);
  }
}

void Pass::fill(Slot& slot, std::size_t index) {
  const std::span<Visit> visits = std::span(slot.visits).subspan(index * stride_, stride_);
  const std::optional<io::ByteSpan> run = fetcher_->acquire(visits[0].claim);
  std::vector<Partner> partners;
  for (const Visit& visit : visits.subspan(1))
    partners.push_back({visit.pick.row, fetcher_->acquire(visit.claim)});
  if (closed_) return;
  Draft& draft = slot.draft;
  const auto read_and_fill = [&] {
    maker_.fill(draft, index, maker_.split()->read_run(draft.picks[index].row), partners);
  };
  const auto fill_with_second_read = [&] {
    try {
      run ? maker_.fill(draft, index, *run, partners) : read_and_fill();
    } catch (const DataError&) {
      read_and_fill();  // A cache has now dropped bytes that failed their checksum, and fetches them again.
    }
  };
  try {
    if (!draft.errors[index]) fill_with_second_read();
  } catch (...) {
    draft.errors[index] = std::current_exception();
  }
  for (Visit& visit : visits) visit.claim = {};
}

// Spares the caller the freeing of what only the filling needed.
void Pass::finish(Slot& slot) {
  slot.visits = std::vector<Visit>();
  if (std::ranges::count(slot.draft.errors, nullptr) == std::ssize(slot.draft.errors)) {
    slot.draft.picks = std::vector<Pick>();
    slot.draft.errors = std::vector<std::exception_ptr>();
  }
  std::unique_lock lock(mutex_);
  slot.done = true;
  const bool is_next = &slot == &launched_.front();
  lock.unlock();
  if (is_next) for_caller_.notify_one();
}

bool Pass::wait(Clock::time_point deadline) {
  const auto is_ready = [&] { return !launched_.empty() && launched_.front().done; };
  std::unique_lock lock(mutex_);
  for (launch(lock); !is_ready(); launch(lock)) {
    const Clock::time_point asked = Clock::now();
    const bool in_time = for_caller_.wait_until(lock, deadline, [&] { return may_launch() || is_ready(); });
    if (launched_.empty()) without_rows_ += Clock::now() - asked;
    if (!in_time) return false;
  }
  return true;
}

Draft Pass::take() {
  Slots one;
  std::unique_lock lock(mutex_);
  if (launched_.front().error) std::rethrow_exception(launched_.front().error);
  one.splice(one.end(), launched_, launched_.begin());
  taken_ += one.front().draft.batch.size();
  launch(lock);
  return std::move(one.front().draft);
}

}  // namespace lumi_pack::load
