#include "lumi_pack/loader.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <set>
#include <utility>

#include "dataset/stored/stored_pack.hpp"
#include "io/messages/log.hpp"
#include "io/messages/text.hpp"
#include "load/batching.hpp"
#include "load/bookmark.hpp"
#include "load/paged/paged_order.hpp"
#include "load/pass.hpp"
#include "load/selector.hpp"
#include "load/whole/whole_order.hpp"
#include "lumi_pack/rank.hpp"

namespace lumi_pack {
namespace {

using load::Clock;

constexpr int max_threads = 4096;

void require(bool condition, std::string_view message) {
  if (!condition) throw UsageError(message);
}

void require_in_world(const Rank& rank) {
  if (rank.rank >= 0 && rank.rank < rank.world_size) return;
  throw UsageError(fmt::format("rank {} is not from 0 to below world_size {}", rank.rank, rank.world_size));
}

Rank checked_rank(const LoaderOptions& options) {
  require(options.batch_size > 0 && options.batch_size <= INT32_MAX, "batch_size must be at least 1");
  require(options.prefetch_batches > 0, "prefetch_batches must be at least 1");
  require(!options.listed || options.buckets.empty(),
          "buckets choose the batches, so they go with no sampler");
  require(options.window_bytes > 0 && options.window_bytes <= INT64_MAX, "window_bytes must be at least 1");
  require(options.threads >= 0 && options.threads <= max_threads, "threads must be from 1 to 4096");
  if (options.world_size == 1 && options.rank.value_or(0) == 0) return {};
  require(options.rank.has_value() == options.world_size.has_value(),
          "give both rank and world_size, or neither");
  if (options.rank) {
    require_in_world({*options.rank, *options.world_size});
    return {*options.rank, *options.world_size};
  }
  Rank found = find_rank();
  static std::atomic_flag said;
  if (!found.source.empty() && !said.test_and_set()) {
    const ThreadShare share =
        options.threads > 0 ? ThreadShare{options.threads, "it was asked to"} : find_threads();
    io::notice(fmt::format("rank {} of {}, from {}; it uses {}, since {}", found.rank, found.world_size,
                           found.source, io::count_text(share.threads, "thread"), share.reason));
  }
  return found;
}

double seconds(Clock::duration duration) { return std::chrono::duration<double>(duration).count(); }

}  // namespace

class Loader::Impl {
  // The caller's thread reads only to plan, to replace a sample, or to learn a picture's size in an archive.
  template <class Work>
  auto with_retries(Work work) {
    return io::with_retries({retry_budget_, while_waiting_, true}, work);
  }

 public:
  Impl(const Dataset& data, LoaderOptions options)
      : data_(data),
        options_(load::with_lent_lists(std::move(options))),
        rank_(checked_rank(options_)),
        maker_(make_maker(options_)),
        retry_seconds_(options_.retry_seconds.value_or(data.retry_seconds_)),
        while_waiting_(data.while_waiting_),
        retry_budget_(std::make_shared<io::RetryBudget>(retry_seconds_)),
        selector_(with_retries([&] { return load::Selector(data.split_, options_); })),
        bookmark_(options_.window_bytes) {
    require_a_batch();
  }
  ~Impl() { leave_to_parent(); }

  [[nodiscard]] const Rank& rank() const { return rank_; }
  [[nodiscard]] std::size_t size(const Rank& rank) const {
    require_in_world(rank);
    const load::Selection& all = selector_.newest();
    return load::Batching(all.samples(), 0, rank, options_, all.mixing != load::Mixing::none).batches();
  }
  [[nodiscard]] std::size_t batches_left() const { return batching_from(bookmark_.position()).batches(); }

  void set_options(PassOptions given) {
    LoaderOptions options = options_;
    options.transform = std::move(given.transform);
    options.views = std::move(given.views);
    options.seed = given.seed;
    options.rank = given.rank.rank;
    options.world_size = given.rank.world_size;
    options.channels_last = given.channels_last;
    options.ragged = given.ragged;
    options.undecoded = given.undecoded;
    options.allocator = std::move(given.allocator);
    options.prefetch_batches = given.prefetch_batches;
    options.threads = given.threads;
    const Rank rank = checked_rank(options);
    auto maker = make_maker(options);
    stop();
    options_ = std::move(options);
    rank_ = rank;
    maker_ = std::move(maker);
    selector_.set_seed(options_.seed);
  }

  void set_epoch(std::uint64_t epoch) {
    forget_pass();
    bookmark_.set_epoch(epoch);
  }

  void start() {
    require_a_batch();
    forget_pass();
    bookmark_.start(rank_.world_size);
  }

  void cycle() {
    forget_pass();
    bookmark_.cycle();
  }

  void start_after(std::size_t batches) {
    start();
    if (batches == 0 || !bookmark_.pass_start().legs.empty()) return;
    const load::Batching batching = batching_from(bookmark_.pass_start());
    std::size_t handed = 0;
    for (batches = std::min(batches, batching.batches()); batches > 0; --batches)
      handed = batching.end_of_batch(handed);
    bookmark_.skip_to(leg(batching.on_long_rank(handed)));
  }

  void list_batches(ListedBatches batches) {
    require(options_.listed && taken_ == 0,
            "list batches at the start of a pass, in a loader that is listed");
    const std::vector<std::size_t>& ends = batches.ends;
    const bool ends_fit =
        std::ranges::adjacent_find(ends, std::greater_equal()) == ends.end() &&
        (ends.empty() ? batches.ids.empty() : ends[0] > 0 && ends.back() == batches.ids.size());
    require(ends_fit && batches.repeats.size() == batches.ids.size() && batches.padding <= batches.ids.size(),
            "each listed batch needs samples, and each sample a repeat");
    for (const std::size_t id : batches.ids) require(id < data_.size(), "a listed id is not in the dataset");
    stop();
    listed_ = std::move(batches);
  }

  void stop() noexcept {
    leave_to_parent();
    pass_.reset();
  }

  void restore(std::string_view state) {
    stop();  // Its threads use the selection, which may be replaced.
    renew_retry_budget();
    load::Position position = with_retries([&] { return selector_.restore(state); });
    if (!options_.listed && !position.legs.empty() && batching_from(position).is_over(0))
      position.ended = true;
    forget_pass();
    bookmark_.restore(position);
  }

  bool wait(Clock::time_point deadline) {
    leave_to_parent();
    if (error_) return true;
    if (bookmark_.position().ended) start();
    const Clock::time_point called = Clock::now();
    if (pass_) stats_.consumer_seconds += seconds(called - returned_);
    if (!pass_) {
      renew_retry_budget();
      with_retries([&] { begin_pass(); });
    }
    const Clock::duration starved = pass_->starved_time();
    const bool ready = pass_->finished() || wait_for_pass(deadline);
    const Clock::duration for_storage = pass_->starved_time() - starved;
    returned_ = Clock::now();
    stats_.storage_seconds += seconds(for_storage);
    stats_.decode_seconds += seconds(returned_ - called - for_storage);
    return ready;
  }

  std::optional<Batch> take() {
    while (!wait(Clock::now() + std::chrono::hours(1))) continue;
    if (error_) std::rethrow_exception(error_);
    if (pass_->finished()) {
      stop();
      all_taken_ = true;
      return std::nullopt;
    }
    try {
      return with_retries([&] { return finish(pass_->take()); });
    } catch (...) {
      error_ = std::current_exception();
      stop();
      throw;
    }
  }

  void confirm(const PassPosition& position) {
    require(position.pass == bookmark_.pass() && position.samples > confirmed_ && position.samples <= taken_,
            "confirm batches in the order in which they were taken, and before the next pass begins");
    stats_.images += position.samples - std::exchange(confirmed_, position.samples);
    const load::Batching batching = batching_from(bookmark_.pass_start());
    bookmark_.confirm(leg(consumed_before() + batching.on_long_rank(confirmed_)),
                      batching.is_over(confirmed_));
  }

  void confirm_end() {
    require(all_taken_ && confirmed_ == taken_, "confirm the end of an epoch after all of its batches");
    bookmark_.confirm_end(leg(longest_));
  }

  [[nodiscard]] std::uint64_t epoch() const { return bookmark_.epoch(); }
  [[nodiscard]] std::string state() const { return selector_.save(bookmark_.position()); }
  [[nodiscard]] LoaderStats stats() const {
    LoaderStats stats = stats_;
    stats.reads = counts_->reads;
    stats.bytes_read = counts_->bytes;
    stats.bad_samples = bad_ids_.size();
    return stats;
  }

 private:
  [[nodiscard]] std::unique_ptr<const load::BatchMaker> make_maker(LoaderOptions options) const {
    if (!options.allocator) options.allocator = [this](std::size_t bytes) { return batch_pool_.take(bytes); };
    return std::make_unique<load::BatchMaker>(data_.split_, data_.label_offset_, options);
  }

  [[nodiscard]] load::Leg leg(std::uint64_t consumed = 0) const {
    return {rank_.world_size, consumed, options_.buckets.empty() ? 0 : options_.batch_size};
  }

  [[nodiscard]] load::Batching batching_from(const load::Position& position) const {
    if (options_.listed) return {listed_, position.consumed(leg()) - consumed_before()};
    const load::Selection& selection = selector_.at(position);
    std::size_t samples = selection.samples();
    for (const load::Leg& earlier : position.earlier_legs(leg()))
      samples -= std::min(samples, earlier.world_size * earlier.consumed);
    return {samples, position.consumed(leg()), rank_, options_, selection.mixing != load::Mixing::none};
  }

  void require_a_batch() const {
    const std::size_t samples = selector_.newest().samples();
    const Rank shortest{rank_.world_size - 1, rank_.world_size};
    if (!options_.drop_last || samples == 0 || size(shortest) > 0) return;
    throw UsageError(
        fmt::format("drop_last leaves no batch: batch_size is {}, but a rank has only {}; lower it, or leave "
                    "out drop_last",
                    options_.batch_size, io::count_text(samples / rank_.world_size, "sample")));
  }

  void renew_retry_budget() { retry_budget_ = std::make_shared<io::RetryBudget>(retry_seconds_); }

  void forget_pass() {
    stop();
    taken_ = confirmed_ = 0;
    all_taken_ = false;
    error_ = nullptr;
    listed_ = {};
  }

  // A forked child has the parent's objects but neither their threads nor their buffers, so it forgets them.
  void leave_to_parent() noexcept {
    if (std::exchange(process_, ::getpid()) == ::getpid()) return;
    std::ignore = pass_.release();
    std::ignore = pool_.release();
  }

  /// The samples of this rank's route that lie before this pass.
  [[nodiscard]] std::size_t consumed_before() const { return bookmark_.pass_start().consumed(leg()); }

  [[nodiscard]] std::unique_ptr<load::Way> listed_way() const {
    const auto way_of = data_.size() > load::most_whole_samples ? load::paged_way_of : load::whole_way_of;
    return way_of(*data_.split_, listed_.ids, listed_.repeats, options_.window_bytes);
  }

  // Of a listed pass only its own samples, since the rest of the dataset may be held out.
  [[nodiscard]] load::Candidates candidates() const {
    if (options_.listed)
      return {listed_.ids.size(), [this](std::uint64_t i) { return data_.split_->row_of(listed_.ids[i]); }};
    const load::Order& order = *selector_.at(bookmark_.pass_start()).order;
    return {order.candidates(), [&order](std::uint64_t i) { return order.candidate(i); }};
  }

  bool wait_for_pass(Clock::time_point deadline) try {
    return with_retries([&] { return pass_->wait(deadline); });
  } catch (...) {
    error_ = std::current_exception();
    stop();
    throw;
  }

  void begin_pass() {
    load::Position at = bookmark_.pass_start();
    const bool pads = batching_from(at).pads();
    // After `stop`, a pass goes on with the batch that is next.
    if (taken_ > 0) at.reach(leg(consumed_before() + batching_from(at).on_long_rank(taken_)));
    const load::Batching batching = batching_from(at);
    std::unique_ptr<load::Way> way =
        options_.listed ? listed_way() : selector_.way(at, rank_.rank, leg(), pads);
    const std::size_t before = options_.listed ? 0 : consumed_before();
    own_ = way->own - std::min(way->own, options_.listed ? listed_.padding : before);
    longest_ = options_.listed ? consumed_before() + listed_.ends.size() : way->longest;
    const std::size_t first = std::min(before + taken_, way->size);
    if (!pool_) {
      pool_ = std::make_unique<load::BufferPool>(load::BufferPool::OnFork::nothing);
      if (selector_.newest().mixing == load::Mixing::samples && data_.split_->in_place && rank_.rank == 0)
        io::notice(
            "shuffling an archive in place reads each picture by itself; `lumi-pack pack` makes that faster");
    }
    const load::PassSetup setup{{first, batching.samples(), static_cast<std::size_t>(maker_->partners()),
                                 options_.seed, at.round(), at.window_bytes},
                                batching,
                                options_.prefetch_batches,
                                options_.threads > 0 ? options_.threads : default_threads(),
                                selector_.at(at).buckets.get()};
    pass_ = std::make_unique<load::Pass>(*maker_, std::move(way), setup, *pool_, counts_);
  }

  Batch finish(load::Draft draft) {
    for (std::size_t index = 0; index < draft.errors.size(); ++index) {
      if (draft.errors[index]) mend(draft, index);
    }
    const std::size_t end = taken_ + draft.batch.size();
    draft.batch.padding = end - std::min(end, own_);
    taken_ += draft.batch.size();
    draft.batch.position = {bookmark_.pass(), taken_};
    return std::move(draft.batch);
  }

  // Replaces a damaged sample, or throws its error.
  void mend(load::Draft& draft, std::size_t index) try {
    std::rethrow_exception(draft.errors[index]);
  } catch (const dataset::ReplacedError&) {
    throw;
  } catch (const Error& error) {
    const dataset::Row row = draft.picks[index].row;
    const bool is_new = !bad_ids_.contains(row.id);
    if (is_new && bad_ids_.size() == options_.max_bad_samples) {
      if (bad_ids_.empty()) throw;
      throw DataError(fmt::format("{} (one more than max_bad_samples={})", error.what(), bad_ids_.size()));
    }
    if (!maker_->replace(draft, index, candidates())) throw;
    bad_ids_.insert(row.id);
    if (is_new) io::warn(fmt::format("{} is replaced by another sample: {}", row.name(), error.what()));
  }

  const Dataset data_;
  const load::BufferPool batch_pool_{load::BufferPool::OnFork::copy};
  LoaderOptions options_;  // These three are of the newest pass.
  Rank rank_;
  std::unique_ptr<const load::BatchMaker> maker_;
  const double retry_seconds_;
  const std::function<void()> while_waiting_;
  std::shared_ptr<io::RetryBudget> retry_budget_;  // Of the current pass.
  load::Selector selector_;

  load::Bookmark bookmark_;
  std::uint64_t taken_ = 0;  // These two count samples in this pass.
  std::uint64_t confirmed_ = 0;
  bool all_taken_ = false;
  ListedBatches listed_;
  std::size_t own_ = 0;      // The samples of this pass that are no padding.
  std::size_t longest_ = 0;  // What the position counts at the end of the epoch.
  std::exception_ptr error_;

  LoaderStats stats_;
  Clock::time_point returned_;
  std::shared_ptr<load::ReadCounts> counts_ = std::make_shared<load::ReadCounts>();
  std::set<std::uint64_t> bad_ids_;

  pid_t process_ = ::getpid();
  std::unique_ptr<load::BufferPool> pool_;
  std::unique_ptr<load::Pass> pass_;
};

Loader::Loader(const Dataset& dataset, LoaderOptions options)
    : impl_(std::make_unique<Impl>(dataset, std::move(options))) {}
Loader::Loader(Loader&&) noexcept = default;
Loader& Loader::operator=(Loader&&) noexcept = default;
Loader::~Loader() = default;

std::size_t Loader::size() const { return size(impl_->rank()); }
std::size_t Loader::size(const Rank& rank) const { return impl_->size(rank); }
std::size_t Loader::batches_left() const { return impl_->batches_left(); }
std::uint64_t Loader::epoch() const { return impl_->epoch(); }
LoaderStats Loader::stats() const { return impl_->stats(); }
void Loader::set_epoch(std::uint64_t epoch) { impl_->set_epoch(epoch); }
void Loader::set_options(PassOptions options) { impl_->set_options(std::move(options)); }
void Loader::start_after(std::size_t batches) { impl_->start_after(batches); }
void Loader::start() { impl_->start(); }
void Loader::list_batches(ListedBatches batches) { impl_->list_batches(std::move(batches)); }
void Loader::cycle() { impl_->cycle(); }
void Loader::stop() noexcept { impl_->stop(); }
std::optional<Batch> Loader::take() { return impl_->take(); }
void Loader::confirm(const PassPosition& position) { impl_->confirm(position); }
void Loader::confirm_end() { impl_->confirm_end(); }
bool Loader::wait(std::chrono::milliseconds timeout) { return impl_->wait(Clock::now() + timeout); }
std::string Loader::state_dict() const { return impl_->state(); }
void Loader::load_state_dict(std::string_view state) { impl_->restore(state); }

std::optional<Batch> Loader::next() {
  std::optional<Batch> batch = take();
  batch ? confirm(batch->position) : confirm_end();
  return batch;
}

}  // namespace lumi_pack
