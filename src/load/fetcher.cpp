#include "load/fetcher.hpp"

#include <algorithm>
#include <cstring>

#include "io/storage/retry_settings.hpp"

namespace lumi_pack::load {
namespace {

constexpr std::chrono::milliseconds patience{400};

}  // namespace

Fetcher::Fetcher(std::shared_ptr<const dataset::ShardReader> reader, ReadPlan plan,
                 std::uint64_t budget_bytes, BufferPool pool, std::shared_ptr<ReadCounts> counts)
    : reader_(std::move(reader)),
      plan_(std::move(plan)),
      budget_bytes_(budget_bytes),
      pool_(std::move(pool)),
      counts_(std::move(counts)),
      fetched_(plan_.reads.size()) {}

void Fetcher::start() {
  while (threads_.size() < std::min(reader_->request_limits().at_once, plan_.reads.size())) {
    threads_.emplace_back([self = shared_from_this(), how = io::retry_settings_for_helper()] {
      const io::RetryScope scope(how);
      self->work();
    });
  }
}

void Fetcher::close() {
  std::unique_lock lock(mutex_);
  closed_ = true;
  room_.notify_all();
  arrival_.notify_all();
  const bool idle = arrival_.wait_for(lock, patience, [&] { return reading_ == 0; });
  lock.unlock();
  for (std::thread& thread : threads_) idle ? thread.join() : thread.detach();
  threads_.clear();
}

bool Fetcher::may_issue() const {
  return issued_ < plan_.reads.size() &&
         (issued_ < awaited_ || held_bytes_ + plan_.reads[issued_].kept_bytes <= budget_bytes_);
}

void Fetcher::work() {
  std::unique_lock lock(mutex_);
  while (true) {
    room_.wait(lock, [&] { return closed_ || may_issue(); });
    if (closed_) return;
    const std::size_t number = issued_++;
    held_bytes_ += plan_.reads[number].kept_bytes;
    if (may_issue()) room_.notify_one();
    ++reading_;
    lock.unlock();
    fetched_[number].data = fetch(plan_.reads[number]);
    lock.lock();
    fetched_[number].done = true;
    --reading_;
    if (waiters_ > 0 || closed_) arrival_.notify_all();
  }
}

std::shared_ptr<std::uint8_t> Fetcher::fetch(const Read& read) const try {
  std::shared_ptr<std::uint8_t> whole = pool_.take(read.bytes);
  const auto pieces = std::span(plan_.pieces).subspan(read.first_piece, read.piece_count);
  std::vector<io::Range> needed;
  needed.reserve(pieces.size());
  for (const Piece& piece : pieces) needed.push_back({piece.source, piece.bytes});
  reader_->read_parts(read.shard, read.offset, {whole.get(), read.bytes}, needed);
  ++counts_->reads;
  counts_->bytes += read.bytes;
  if (read.kept_bytes == read.bytes) return whole;
  std::shared_ptr<std::uint8_t> kept = pool_.take(read.kept_bytes);
  for (const Piece& piece : pieces) {
    std::memcpy(kept.get() + piece.kept, whole.get() + piece.source, piece.bytes);
  }
  return kept;
} catch (const std::exception&) {
  // Each sample is then read by itself, which finds exactly the ones that are lost, and why. After an
  // outage those reads fail at once, since the pass has been stopped.
  return nullptr;
}

std::optional<io::ByteSpan> Fetcher::acquire(std::size_t visit) {
  const ReadPlan::Place place = plan_.places[visit];
  const Fetched& fetched = fetched_[place.read];
  if (!fetched.done) {
    std::unique_lock lock(mutex_);
    awaited_ = std::max<std::size_t>(awaited_, place.read + 1);
    if (may_issue()) room_.notify_one();
    if (waiters_++ == 0) starved_since_ = Clock::now();
    arrival_.wait(lock, [&] { return closed_ || fetched.done; });
    if (--waiters_ == 0) starved_ += Clock::now() - starved_since_;
    if (!fetched.done) return std::nullopt;
  }
  if (!fetched.data) return std::nullopt;
  const Piece& piece = plan_.pieces[place.piece];
  return io::ByteSpan(fetched.data.get() + piece.kept, piece.bytes);
}

void Fetcher::release(std::size_t visit) {
  const std::uint32_t number = plan_.places[visit].read;
  Fetched& fetched = fetched_[number];
  if (++fetched.released < plan_.reads[number].piece_count || !fetched.done) return;
  fetched.data.reset();
  const std::scoped_lock lock(mutex_);
  held_bytes_ -= plan_.reads[number].kept_bytes;
  if (may_issue()) room_.notify_one();
}

Clock::duration Fetcher::starved_time() const {
  const std::scoped_lock lock(mutex_);
  return waiters_ > 0 ? starved_ + (Clock::now() - starved_since_) : starved_;
}

}  // namespace lumi_pack::load
