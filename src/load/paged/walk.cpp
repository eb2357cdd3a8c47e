// Each rank gets a *slice* of the epoch's sequence. The turn at offset n *arrives* at time n, and is *due* at
// a random time within one window after that. A rank gives its turns as they come due. To begin in the
// middle, it needs only the window before that time.
//
// A later leg deals out what the one before has left unseen, which is a sequence too: for each of its ranks,
// the turns that had arrived and were not given yet, and then the rest of its slice.
#include "load/paged/walk.hpp"

#include <algorithm>
#include <deque>
#include <utility>

#include "io/storage/retry_settings.hpp"
#include "load/even_sort.hpp"

namespace lumi_pack::load {
namespace {

constexpr std::uint64_t steps_per_window = 8;
constexpr std::uint64_t least_step = 1024;
// Buckets are emptied at the end of each *stage*, so that a resumed pass need not go back further. That mixes
// buckets in less than one batch of so many.
constexpr std::uint64_t batches_per_mixed_one = 64;
constexpr std::uint64_t least_stage = 1 << 18;
constexpr std::size_t remembered_ranks = 4;

struct Arrived {
  std::uint64_t time;  // When it is due, or since when it has waited for its batch.
  std::uint64_t offset;
  Turn turn;
};

class Walker {
 public:
  Walker(SharedSequence slice, Gait gait, std::size_t batch_size, std::uint64_t first)
      : slice_(std::move(slice)), gait_(std::move(gait)), batch_size_(batch_size), queues_(gait_.buckets) {
    if (gait_.buckets > 0)
      stage_ = batch_size * std::max(batches_per_mixed_one * gait_.buckets, least_stage / batch_size);
    const std::uint64_t start = first - first % stage_;
    arrived_ = start - std::min(start, gait_.window);
    arrive(start);
    std::erase_if(waiting_, [&](const Arrived& each) { return each.time < start; });
    now_ = start;
    for (mixed_ = start - waiting_.size(); mixed_ < start;) (void)next_due();
    for (std::uint64_t given = start; given < first; ++given) (void)next();
  }

  Turn next() {
    if (gait_.buckets == 0) return next_due().turn;
    while (batched_.empty()) fill_buckets();
    const Turn turn = batched_.front().turn;
    batched_.pop_front();
    return turn;
  }

  // The turns that have arrived and have not been given, in the slice's order.
  [[nodiscard]] std::vector<Turn> pending() const {
    std::vector<Arrived> all = waiting_;
    all.insert(all.end(), due_.begin(), due_.end());
    all.insert(all.end(), batched_.begin(), batched_.end());
    for (const std::vector<Arrived>& queue : queues_) all.insert(all.end(), queue.begin(), queue.end());
    std::ranges::sort(all, {}, &Arrived::offset);
    std::vector<Turn> turns(all.size());
    std::ranges::transform(all, turns.begin(), &Arrived::turn);
    return turns;
  }
  [[nodiscard]] std::uint64_t arrived() const { return arrived_; }

 private:
  void arrive(std::uint64_t until) {
    io::check_for_stop();
    std::vector<Turn> turns(std::min(until, slice_->size()) - arrived_);
    slice_->read(arrived_, turns);
    if (gait_.buckets > 0) gait_.find_buckets(turns);
    for (Turn& turn : turns) {
      if (gait_.window == 0) turn.group = arrived_ / gait_.group;
      waiting_.push_back({arrived_ + ((turn.delay * gait_.window) >> 32), arrived_, turn});
      ++arrived_;
    }
  }

  Arrived next_due() {
    while (due_.empty()) {
      now_ += std::max(gait_.window / steps_per_window, least_step);
      arrive(now_);
      const auto ripe =
          std::ranges::partition(waiting_, [&](const Arrived& each) { return each.time >= now_; });
      due_.assign(ripe.begin(), ripe.end());
      waiting_.erase(ripe.begin(), ripe.end());
      even_sort(due_, &Arrived::time, &Arrived::offset);
      std::ranges::reverse(due_);
    }
    ++mixed_;
    const Arrived first = due_.back();
    due_.pop_back();
    return first;
  }

  // As in whole/route.cpp.
  void fill_buckets() {
    Arrived newest = next_due();
    newest.time = mixed_;
    std::vector<Arrived>& queue = queues_[newest.turn.bucket];
    queue.push_back(newest);
    if (queue.size() == batch_size_) release(queue);
    if (mixed_ % stage_ != 0 && mixed_ != slice_->size()) return;
    const std::size_t before = batched_.size();
    for (std::vector<Arrived>& each : queues_) release(each);
    // `drop_last` would otherwise always leave out the widest pictures.
    const std::size_t leftovers = batched_.size() - before;
    const std::size_t short_size = leftovers % batch_size_;
    if (!gait_.is_random || short_size == 0) return;
    const auto short_batch =
        batched_.begin() + before + scrambled(gait_.key, mixed_) % (leftovers - short_size + 1);
    std::rotate(short_batch, short_batch + short_size, batched_.end());
  }

  void release(std::vector<Arrived>& queue) {
    for (Arrived& each : queue) {
      const bool is_late = mixed_ - each.time > std::max(gait_.window, gait_.group) / waits_per_window;
      if (is_late) each.turn.group = scrambled(each.turn.group, mixed_);
      batched_.push_back(each);
    }
    queue.clear();
  }

  SharedSequence slice_;
  Gait gait_;
  std::size_t batch_size_;
  std::uint64_t stage_ = 1;
  std::uint64_t now_ = 0;
  std::uint64_t arrived_ = 0;
  std::uint64_t mixed_ = 0;  // How many have come due and were taken.
  std::vector<Arrived> waiting_;
  std::vector<Arrived> due_;  // The first is last.
  std::vector<std::vector<Arrived>> queues_;
  std::deque<Arrived> batched_;
};

// A sequence among the ranks of one leg. The first ranks are *long*: they have one turn more.
struct Dealt {
  SharedSequence whole;
  Gait gait;
  Leg leg;

  [[nodiscard]] std::uint64_t long_ranks() const { return whole->size() % leg.world_size; }
  [[nodiscard]] std::uint64_t share(std::uint64_t rank) const {
    return whole->size() / leg.world_size + (rank < long_ranks());
  }
  [[nodiscard]] std::uint64_t left(std::uint64_t rank) const {
    return share(rank) - std::min(share(rank), leg.consumed);
  }

  [[nodiscard]] SharedSequence slice(std::uint64_t rank) const {
    const std::uint64_t first = whole->size() / leg.world_size * rank + std::min(rank, long_ranks());
    SharedSequence own = slice_of(whole, first, share(rank));
    if (gait.own_blocks == 0) return own;
    // Cut where the sequence's own blocks end.
    return in_blocks(own, gait.own_blocks, gait.own_blocks - first % gait.own_blocks,
                     scrambled(gait.key, rank));
  }

  [[nodiscard]] Walker walker(std::uint64_t rank, std::uint64_t first) const {
    Gait own = gait;
    own.key = scrambled(gait.key, rank);
    return {slice(rank), own, leg.batch_size, first};
  }
};

class Unseen final : public Sequence {
 public:
  explicit Unseen(const Dealt& dealt)
      : Sequence(dealt.long_ranks() * dealt.left(0) +
                 (dealt.leg.world_size - dealt.long_ranks()) * dealt.left(dealt.long_ranks())),
        dealt_(dealt) {}

  void read(std::uint64_t first, std::span<Turn> out) override {
    const std::uint64_t of_long = dealt_.long_ranks() * dealt_.left(0);
    while (!out.empty()) {
      const std::uint64_t base = first < of_long ? 0 : dealt_.long_ranks();
      const std::uint64_t among = first < of_long ? first : first - of_long;
      const std::uint64_t left = dealt_.left(base);
      const std::uint64_t at = among % left;
      const Rest& rest = rest_of(base + among / left);
      const bool is_pending = at < rest.pending.size();
      const auto some = out.first(std::min(out.size(), (is_pending ? rest.pending.size() : left) - at));
      if (is_pending) {
        std::ranges::copy(std::span(rest.pending).subspan(at, some.size()), some.begin());
      } else {
        dealt_.slice(rest.rank)->read(rest.arrived + at - rest.pending.size(), some);
      }
      first += some.size();
      out = out.subspan(some.size());
    }
  }

 private:
  struct Rest {
    std::uint64_t rank;
    std::vector<Turn> pending;
    std::uint64_t arrived;
  };

  const Rest& rest_of(std::uint64_t rank) {
    if (const auto found = std::ranges::find(rests_, rank, &Rest::rank); found != rests_.end()) return *found;
    if (rests_.size() == remembered_ranks) rests_.pop_front();
    const Walker walker = dealt_.walker(rank, dealt_.leg.consumed);
    return rests_.emplace_back(Rest{rank, walker.pending(), walker.arrived()});
  }

  Dealt dealt_;
  std::deque<Rest> rests_;
};

class WalkedWay final : public Way {
 public:
  WalkedWay(Dealt dealt, int rank, bool pad) : dealt_(std::move(dealt)), rank_(rank) {
    own = dealt_.share(rank);
    longest = dealt_.share(0);
    size = pad ? longest : own;
    group_span = std::max(dealt_.gait.window, dealt_.gait.group);
    group_span += group_span / waits_per_window;
  }

  void start_at(std::uint64_t first) override {
    if (own == 0) return;
    next_ = std::min(first, own - 1);
    walker_ = dealt_.walker(rank_, next_);
    if (first >= own) (void)next();
  }

  // The padding repeats the rank's last turn if it must fit the last batch, and else one from far back.
  Turn next() override {
    if (walker_ && next_++ < own) return last_ = walker_->next();
    Turn again = last_;
    if (own == 0) dealt_.whole->read(rank_ % dealt_.whole->size(), {&again, 1});
    if (own > 0 && dealt_.gait.buckets == 0) dealt_.slice(rank_)->read(0, {&again, 1});
    if (dealt_.gait.buckets > 0) dealt_.gait.find_buckets({&again, 1});
    again.repeat = padding_repeat + rank_;
    again.group = UINT64_MAX;
    return again;
  }

 private:
  Dealt dealt_;
  int rank_;
  std::optional<Walker> walker_;
  std::uint64_t next_ = 0;
  Turn last_;
};

}  // namespace

std::unique_ptr<Way> walk(SharedSequence epoch, const Gait& gait, const Journey& journey) {
  Dealt dealt{std::move(epoch), gait};
  for (const Leg& leg : journey.earlier) {
    dealt.leg = leg;
    dealt.whole = std::make_shared<Unseen>(dealt);
    dealt.gait.own_blocks = 0;
  }
  dealt.leg = journey.leg;
  return std::make_unique<WalkedWay>(std::move(dealt), journey.rank, journey.pad);
}

}  // namespace lumi_pack::load
