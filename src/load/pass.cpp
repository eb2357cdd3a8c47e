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

Pass::Pass(const BatchMaker& maker, Itinerary itinerary, const PassSetup& options, const BufferPool& pool,
           std::shared_ptr<ReadCounts> counts)
    : maker_(maker),
      itinerary_(std::move(itinerary)),
      options_(options),
      fetcher_(std::make_shared<Fetcher>(
          maker.split().store,
          plan_reads(maker.split().samples, itinerary_.to_read(),
                     maker.split().store->request_limits().max_bytes),
          (maker.split().in_place ? 0 : options.window_bytes) + read_ahead_bytes, pool, std::move(counts))) {
  try {
    fetcher_->start();
    while (threads_.size() < std::min<std::size_t>(options.threads, visits_.size())) {
      threads_.emplace_back([this] { work(); });
    }
    draft_ahead();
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
}

void Pass::draft_ahead() {
  // With very small batches, the asked number would not keep every thread busy.
  const std::size_t ahead =
      std::max(options_.prefetch_batches, std::size_t{2} * options_.threads / options_.batching.batch_size());
  while (drafted_ < visits_.size() && slots_.size() < ahead) {
    const auto visits = visits_.subspan(drafted_, options_.batching.end_of_batch(drafted_) - drafted_);
    Slot slot{.first_visit = drafted_};
    try {
      const Shape bucket = options_.buckets != nullptr ? options_.buckets->of_batch(visits) : Shape{};
      slot.draft = maker_.draft(options_.epoch, visits, bucket);
      drafted_ += visits.size();
    } catch (...) {
      if (retry_budget_->stopped()) throw;  // Ctrl-C must not wait for its turn.
      // It is thrown when its turn comes, and nothing after it is needed.
      slot.error = std::current_exception();
      drafted_ = visits_.size();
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
    const std::vector<Item>& items = slot.draft.items;
    const std::size_t begin = slot.claimed;
    const std::size_t limit = std::min(items.size(), begin + claim_samples);
    for (std::uint64_t bytes = 0; slot.claimed < limit && bytes < claim_bytes;)
      bytes += items[slot.claimed++].bytes;
    const std::size_t end = slot.claimed;
    if (end == items.size()) unclaimed_.pop_front();
    lock.unlock();
    for (std::size_t index = begin; index < end && !closed_; ++index) fill(slot, index);
    lock.lock();
    slot.filled += end - begin;
    if (slot.filled == items.size()) filled_one_.notify_one();
  }
}

void Pass::fill(Slot& slot, std::size_t index) {
  thread_local std::vector<std::size_t> places;
  itinerary_.needs(slot.first_visit + index, places);
  const std::optional<io::ByteSpan> run = fetcher_->acquire(places[0]);
  std::vector<Partner> partners;
  for (const std::size_t place : std::span(places).subspan(1))
    partners.push_back({itinerary_.to_read()[place].item.id, fetcher_->acquire(place)});
  partners.resize(itinerary_.partners());
  if (closed_) return;
  Draft& draft = slot.draft;
  const auto read_and_fill = [&] {
    maker_.fill(draft, index, maker_.split().read_run(draft.items[index].id), partners);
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
  for (const std::size_t place : places)
    if (itinerary_.finish(place)) fetcher_->release(place);
}

bool Pass::wait(Clock::time_point deadline) {
  std::unique_lock lock(mutex_);
  const Slot& slot = slots_.front();
  return filled_one_.wait_until(lock, deadline, [&] { return slot.filled == slot.draft.items.size(); });
}

Draft Pass::take() {
  if (slots_.front().error) std::rethrow_exception(slots_.front().error);
  Draft draft = std::move(slots_.front().draft);
  slots_.pop_front();
  taken_ += draft.items.size();
  draft_ahead();
  return draft;
}

}  // namespace lumi_pack::load
