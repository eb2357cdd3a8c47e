#include "lumi_pack/loader.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <set>
#include <utility>

#include "dataset/stored_pack.hpp"
#include "io/log.hpp"
#include "load/pass.hpp"
#include "load/selection.hpp"
#include "lumi_pack/rank.hpp"

namespace lumi_pack {
namespace {

using load::Clock;

constexpr int max_threads = 4096;

void require(bool condition, std::string_view message) {
  if (!condition) throw UsageError(message);
}

Rank checked_rank(const LoaderOptions& options) {
  require(options.batch_size > 0 && options.batch_size <= INT32_MAX, "batch_size must be at least 1");
  require(options.prefetch_batches > 0, "prefetch_batches must be at least 1");
  require(options.window_bytes > 0 && options.window_bytes <= INT64_MAX, "window_bytes must be at least 1");
  require(options.threads >= 0 && options.threads <= max_threads, "threads must be from 1 to 4096");
  if (options.world_size == 1 && options.rank.value_or(0) == 0) return {};
  require(options.rank.has_value() == options.world_size.has_value(),
          "give both rank and world_size, or neither");
  if (options.rank) {
    require(*options.rank >= 0 && *options.rank < *options.world_size,
            fmt::format("rank {} is not from 0 to below world_size {}", *options.rank, *options.world_size));
    return {*options.rank, *options.world_size};
  }
  Rank found = find_rank();
  static std::atomic_flag said;
  if (!found.source.empty() && !said.test_and_set()) {
    io::notice(fmt::format("rank {} of {}, from {}", found.rank, found.world_size, found.source));
  }
  return found;
}

double seconds(Clock::duration duration) { return std::chrono::duration<double>(duration).count(); }

}  // namespace

class Loader::Impl {
 public:
  Impl(const Dataset& data, LoaderOptions options)
      : options_(std::move(options)),
        rank_(checked_rank(options_)),
        maker_(data.split_, data.mode_, data.label_offset_, options_),
        selection_(load::select(*data.split_, options_)) {
    options_.subset.reset();
    go_to(start_of(0));
    if (selection_.mixing == load::Mixing::samples && data.split_->in_place && rank_.rank == 0) {
      io::notice(
          "shuffling an archive in place reads each picture by itself; `lumi-pack pack` makes that faster");
    }
  }
  ~Impl() { leave_to_parent(); }

  [[nodiscard]] std::size_t size() const {
    const std::size_t count = selection_.items.size();
    const bool is_long = options_.pad ? count % rank_.world_size > 0 : rank_.rank < count % rank_.world_size;
    const std::size_t samples = count / rank_.world_size + is_long;
    return (samples + (options_.drop_last ? 0 : options_.batch_size - 1)) / options_.batch_size;
  }

  void set_epoch(std::uint64_t epoch) {
    go_to(restored_ && restored_->epoch == epoch ? *restored_ : start_of(epoch));
    at_.ended = pass_start_.ended = false;
  }

  void start() { go_to(at_.ended || handed_out_ > 1 ? start_of(at_.epoch + 1) : pass_start_); }

  void stop() noexcept {
    leave_to_parent();
    pass_.reset();
  }

  void restore(std::string_view state) {
    restored_ = load::restore_state(selection_.identity, state);
    go_to(*restored_);
  }

  bool wait(Clock::time_point deadline) {
    leave_to_parent();
    if (error_) return true;
    if (at_.ended) start();
    const Clock::time_point called = Clock::now();
    if (pass_) stats_.consumer_seconds += seconds(called - returned_);
    if (!pass_) begin_pass();
    const Clock::duration starved = pass_->starved_time();
    const bool ready = pass_->finished() || pass_->wait(deadline);
    const Clock::duration for_storage = pass_->starved_time() - starved;
    returned_ = Clock::now();
    stats_.storage_seconds += seconds(for_storage);
    stats_.decode_seconds += seconds(returned_ - called - for_storage);
    return ready;
  }

  std::optional<Batch> next() {
    while (!wait(Clock::now() + std::chrono::hours(1))) continue;
    if (error_) std::rethrow_exception(error_);
    if (pass_->finished()) {
      stop();
      advance(longest_);
      at_.ended = true;
      restored_.reset();
      return std::nullopt;
    }
    try {
      return hand_out(pass_->take());
    } catch (...) {
      error_ = std::current_exception();
      stop();
      throw;
    }
  }

  // A script that resumes from `epoch()` must not run the end of a finished epoch a second time.
  [[nodiscard]] std::uint64_t epoch() const { return at_.epoch + (restored_ && at_.ended); }
  [[nodiscard]] const load::Position& position() const { return at_; }
  [[nodiscard]] const load::Identity& identity() const { return selection_.identity; }
  [[nodiscard]] LoaderStats stats() const {
    LoaderStats stats = stats_;
    stats.reads = counts_->reads;
    stats.bytes_read = counts_->bytes;
    stats.bad_samples = bad_ids_.size();
    return stats;
  }

 private:
  [[nodiscard]] load::Position start_of(std::uint64_t epoch) const { return {epoch, options_.window_bytes}; }

  void go_to(const load::Position& position) {
    stop();
    at_ = position;
    pass_start_ = at_;
    handed_out_ = 0;
    error_ = nullptr;
  }

  // A forked child has the parent's objects but neither their threads nor their buffers, so it forgets them.
  void leave_to_parent() noexcept {
    if (std::exchange(process_, ::getpid()) == ::getpid()) return;
    std::ignore = pass_.release();
    std::ignore = pool_.release();
  }

  [[nodiscard]] bool in_own_leg() const {
    return !at_.legs.empty() && at_.legs.back().world_size == rank_.world_size;
  }
  [[nodiscard]] std::size_t consumed() const { return in_own_leg() ? at_.legs.back().consumed : 0; }

  // It counts as the longest rank does, so that every rank saves the same state.
  void advance(std::size_t samples) {
    if (!in_own_leg()) at_.legs.push_back({rank_.world_size, 0});
    at_.legs.back().consumed = std::min(consumed() + samples, longest_);
  }

  void begin_pass() {
    const auto earlier = std::span(at_.legs).first(at_.legs.size() - in_own_leg());
    load::Route route =
        load::plan_route(selection_.items, {selection_.mixing, options_.seed, at_.epoch, at_.window_bytes},
                         earlier, rank_.rank, rank_.world_size, options_.pad);
    own_ = route.own;
    longest_ = route.longest;
    std::vector<load::Visit>& visits = route.visits;
    visits.erase(visits.begin(), visits.begin() + std::min(consumed(), visits.size()));
    if (options_.drop_last) visits.resize(visits.size() - visits.size() % options_.batch_size);
    if (options_.threads == 0) options_.threads = default_threads();
    if (!pool_) pool_ = std::make_unique<load::BufferPool>(load::BufferPool::OnFork::nothing);
    const load::PassOptions pass{at_.epoch, options_.batch_size, options_.prefetch_batches, options_.threads,
                                 at_.window_bytes};
    pass_ = std::make_unique<load::Pass>(maker_, std::move(visits), pass, *pool_, counts_);
  }

  Batch hand_out(load::Draft draft) {
    for (std::size_t index = 0; index < draft.errors.size(); ++index) {
      if (draft.errors[index]) mend(draft, index);
    }
    const std::size_t end = consumed() + draft.batch.size();
    draft.batch.padding = end - std::min(end, own_);
    advance(options_.batch_size);
    if (++handed_out_ > 1) restored_.reset();
    stats_.images += draft.batch.size();
    return std::move(draft.batch);
  }

  // Replaces a damaged sample, or throws its error.
  void mend(load::Draft& draft, std::size_t index) try {
    std::rethrow_exception(draft.errors[index]);
  } catch (const dataset::ReplacedError&) {
    throw;
  } catch (const Error& error) {
    const std::uint32_t id = draft.items[index].id;
    const bool is_new = !bad_ids_.contains(id);
    if (is_new && bad_ids_.size() == options_.max_bad_samples) {
      if (bad_ids_.empty()) throw;
      throw DataError(fmt::format("{} (one more than max_bad_samples={})", error.what(), bad_ids_.size()));
    }
    if (!maker_.replace(draft, index, selection_.items)) throw;
    bad_ids_.insert(id);
    if (is_new)
      io::warn(
          fmt::format("{} is replaced by another sample: {}", maker_.split().samples.name(id), error.what()));
  }

  LoaderOptions options_;
  const Rank rank_;
  const load::BatchMaker maker_;
  const load::Selection selection_;

  load::Position at_;
  load::Position pass_start_;
  std::optional<load::Position> restored_;  // Until a pass has gone on from somewhere.
  std::size_t handed_out_ = 0;              // Batches, in this pass.
  std::size_t own_ = 0;                     // These two are the route's.
  std::size_t longest_ = 0;
  std::exception_ptr error_;

  LoaderStats stats_;
  Clock::time_point returned_;
  std::shared_ptr<load::ReadCounts> counts_ = std::make_shared<load::ReadCounts>();
  std::set<std::uint32_t> bad_ids_;

  pid_t process_ = ::getpid();
  std::unique_ptr<load::BufferPool> pool_;
  std::unique_ptr<load::Pass> pass_;
};

Loader::Loader(const Dataset& dataset, LoaderOptions options)
    : impl_(std::make_unique<Impl>(dataset, std::move(options))) {}
Loader::Loader(Loader&&) noexcept = default;
Loader& Loader::operator=(Loader&&) noexcept = default;
Loader::~Loader() = default;

std::size_t Loader::size() const { return impl_->size(); }
std::uint64_t Loader::epoch() const { return impl_->epoch(); }
LoaderStats Loader::stats() const { return impl_->stats(); }
void Loader::set_epoch(std::uint64_t epoch) { impl_->set_epoch(epoch); }
void Loader::start() { impl_->start(); }
void Loader::stop() noexcept { impl_->stop(); }
std::optional<Batch> Loader::next() { return impl_->next(); }
bool Loader::wait(std::chrono::milliseconds timeout) { return impl_->wait(Clock::now() + timeout); }
std::string Loader::state_dict() const { return load::save_state(impl_->identity(), impl_->position()); }
void Loader::load_state_dict(std::string_view state) { impl_->restore(state); }

}  // namespace lumi_pack
