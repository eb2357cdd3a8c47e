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
    while (threads_.size() < std::min<std::size_t>(options.threads, size_)) {
      threads_.emplace_back([this] { work(); });
    }
  } catch (...) {
    close();
    throw;
  }
}

void Pass::close() {
  std::unique_lock lock(mutex_);
  closed_ = true;
  lock.unlock();
  drafted_one_.notify_all();
  retry_budget_->stop(std::make_exception_ptr(io::Outage("the pass has ended")));
  fetcher_->close();
  itinerary_->close();
}

void Pass::draft_ahead(Clock::time_point deadline) {
  while (drafted_ < size_ && slots_.size() < ahead_) {
    const std::size_t count = options_.batching.end_of_batch(drafted_) - drafted_;
    Slot slot;
    try {
      const Clock::time_point asked = Clock::now();
      slot.visits = itinerary_->take(count, slots_.empty() ? deadline : Clock::time_point());
      if (slots_.empty()) without_rows_ += Clock::now() - asked;
      if (slot.visits.empty()) return;
      std::vector<Pick> picks(count);
      std::vector<std::uint16_t> buckets(count);
      for (std::size_t i = 0; i < count; ++i) {
        picks[i] = std::move(slot.visits[i * stride_].pick);
        buckets[i] = slot.visits[i * stride_].bucket;
      }
      const Shape bucket =
          options_.buckets != nullptr ? options_.buckets->of_batch(std::move(buckets)) : Shape{};
      slot.draft = maker_.draft(options_.itinerary.epoch, std::move(picks), bucket);
      drafted_ += count;
    } catch (...) {
      if (retry_budget_->stopped()) throw;  // Ctrl-C must not wait for its turn.
      // It is thrown when its turn comes, and nothing after it is needed.
      slot.error = std::current_exception();
      drafted_ = size_;
    }
    const std::scoped_lock lock(mutex_);
    slots_.push_back(std::move(slot));
    if (!slots_.back().error) unclaimed_.push_back(&slots_.back());
    drafted_one_.notify_all();
  }
}

void Pass::work() {
  const io::RetryScope scope({.budget = retry_budget_, .never_hangs = true});
  std::unique_lock lock(mutex_);
  while (true) {
    drafted_one_.wait(lock, [&] { return closed_ || !unclaimed_.empty(); });
    if (closed_) return;
    Slot& slot = *unclaimed_.front();
    const std::size_t count = slot.draft.picks.size();
    const std::size_t begin = slot.claimed;
    const std::size_t limit = std::min(count, begin + claim_samples);
    for (std::uint64_t bytes = 0; slot.claimed < limit && bytes < claim_bytes;)
      bytes += slot.visits[stride_ * slot.claimed++].claim.bytes;
    const std::size_t end = slot.claimed;
    if (end == count) unclaimed_.pop_front();
    lock.unlock();
    for (std::size_t index = begin; index < end && !closed_; ++index) fill(slot, index);
    lock.lock();
    slot.filled += end - begin;
    if (slot.filled == count) filled_one_.notify_one();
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

bool Pass::wait(Clock::time_point deadline) {
  draft_ahead(deadline);
  if (slots_.empty()) return false;
  std::unique_lock lock(mutex_);
  const Slot& slot = slots_.front();
  return filled_one_.wait_until(lock, deadline, [&] { return slot.filled == slot.draft.picks.size(); });
}

Draft Pass::take() {
  if (slots_.front().error) std::rethrow_exception(slots_.front().error);
  Draft draft = std::move(slots_.front().draft);
  slots_.pop_front();
  taken_ += draft.picks.size();
  draft_ahead();
  return draft;
}

}  // namespace lumi_pack::load
