#include "load/fetcher.hpp"

#include <algorithm>
#include <cstring>

namespace lumi_pack::load {

// It takes the fetcher's lock when it goes, so it must not go under that.
struct Request {
  Request(std::shared_ptr<Fetcher> owner, std::size_t place, const Read& planned, std::span<const Piece> own)
      : fetcher(std::move(owner)), number(place), read(planned), pieces(own.begin(), own.end()) {}
  Request(const Request&) = delete;
  ~Request() {
    data.reset();
    if (done) fetcher->give_back(read.kept_bytes);
  }

  std::shared_ptr<Fetcher> fetcher;
  std::size_t number;
  Read read;
  std::vector<Piece> pieces;           // Until it is done.
  std::shared_ptr<std::uint8_t> data;  // Null if it failed.
  std::atomic<bool> done = false;
  bool is_awaited = false;  // Under the fetcher's lock.
};

Fetcher::Fetcher(std::shared_ptr<const dataset::ShardReader> reader, std::uint64_t budget_bytes,
                 BufferPool pool, std::shared_ptr<ReadCounts> counts)
    : reader_(std::move(reader)),
      budget_bytes_(budget_bytes),
      pool_(std::move(pool)),
      counts_(std::move(counts)) {}

void Fetcher::add(const ReadPlan& plan, const std::function<Claim&(std::uint32_t)>& claim_of) {
  std::vector<Queued> added;
  added.reserve(plan.reads.size());
  for (const Read& read : plan.reads) {
    const auto pieces = std::span(plan.pieces).subspan(read.first_piece, read.piece_count);
    const auto request = std::make_shared<Request>(shared_from_this(), added_++, read, pieces);
    for (const Piece& piece : pieces) claim_of(piece.visit) = {request, piece.kept, piece.bytes};
    added.push_back({request, read.kept_bytes});
  }
  const std::scoped_lock lock(mutex_);
  if (closed_) return;
  queue_.insert(queue_.end(), added.begin(), added.end());
  room_.notify_one();
  while (threads_.size() < std::min(reader_->request_limits().at_once, added_)) {
    threads_.emplace_back([self = shared_from_this()] {
      const io::RetryScope scope(self->how_);
      self->work();
    });
  }
}

void Fetcher::close() {
  std::unique_lock lock(mutex_);
  closed_ = true;
  room_.notify_all();
  arrival_.notify_all();
  const bool idle = arrival_.wait_for(lock, closing_patience, [&] { return reading_ == 0; });
  lock.unlock();
  for (std::thread& thread : threads_) idle ? thread.join() : thread.detach();
  threads_.clear();
}

bool Fetcher::may_issue() const {
  return !queue_.empty() && (issued_ < awaited_ || held_bytes_ + queue_.front().kept_bytes <= budget_bytes_);
}

void Fetcher::work() {
  while (true) {
    std::shared_ptr<Request> request;
    std::unique_lock lock(mutex_);
    room_.wait(lock, [&] { return closed_ || may_issue(); });
    if (closed_) return;
    request = queue_.front().request.lock();
    queue_.pop_front();
    ++issued_;
    if (!request) continue;  // It was for partners that nobody drew.
    held_bytes_ += request->read.kept_bytes;
    if (may_issue()) room_.notify_one();
    ++reading_;
    lock.unlock();
    request->data = fetch(*request);
    request->pieces = std::vector<Piece>();
    lock.lock();
    request->done = true;
    --reading_;
    if (request->is_awaited || closed_) arrival_.notify_all();
  }
}

std::shared_ptr<std::uint8_t> Fetcher::fetch(const Request& request) const try {
  const Read& read = request.read;
  const std::vector<Piece>& pieces = request.pieces;
  std::shared_ptr<std::uint8_t> whole = pool_.take(read.bytes);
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

std::optional<io::ByteSpan> Fetcher::acquire(const Claim& claim) {
  Request& fetched = *claim.request;
  if (!fetched.done) {
    std::unique_lock lock(mutex_);
    awaited_ = std::max<std::size_t>(awaited_, fetched.number + 1);
    fetched.is_awaited = true;
    if (may_issue()) room_.notify_one();
    if (waiters_++ == 0) starved_since_ = Clock::now();
    arrival_.wait(lock, [&] { return closed_ || fetched.done; });
    if (--waiters_ == 0) starved_ += Clock::now() - starved_since_;
    if (!fetched.done) return std::nullopt;
  }
  if (!fetched.data) return std::nullopt;
  return io::ByteSpan(fetched.data.get() + claim.offset, claim.bytes);
}

void Claim::prefetch() const {
  constexpr std::uint32_t most_bytes = 2048;  // The processor follows a longer run by itself.
  constexpr std::uint32_t line_bytes = 64;
  if (!request->done || !request->data) return;
  for (std::uint32_t at = 0; at < std::min(bytes, most_bytes); at += line_bytes)
    __builtin_prefetch(request->data.get() + offset + at, 0, 2);
}

void Fetcher::give_back(std::uint64_t bytes) {
  const std::scoped_lock lock(mutex_);
  held_bytes_ -= bytes;
  if (may_issue()) room_.notify_one();
}

Clock::duration Fetcher::starved_time() const {
  const std::scoped_lock lock(mutex_);
  return waiters_ > 0 ? starved_ + (Clock::now() - starved_since_) : starved_;
}

}  // namespace lumi_pack::load
