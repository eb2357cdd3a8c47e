// The planner for a large split. It mixes as whole/route.cpp does: blocks of neighbours are shuffled and
// dealt among the ranks, and each rank mixes as many as fit its window. But it counts samples and not bytes,
// and takes each to have the mean size. So the order follows from a few numbers, and a rank reads a page of
// the index only when its samples come due.
#include "load/paged/paged_order.hpp"

#include <algorithm>
#include <cmath>

#include "io/bytes/random.hpp"
#include "load/paged/walk.hpp"
#include "load/paged/weighted.hpp"

namespace lumi_pack::load {
namespace {

// The rows of tiny samples take more memory than their bytes, so a window ends here too.
constexpr std::uint64_t most_window_samples = 1 << 18;
constexpr std::uint64_t most_block_samples = 2048;
// Samples that are no neighbours may need a page each, and a group's rows are looked up together.
constexpr std::uint64_t most_group_samples = 4096;

// Half a window is in use while the next half is fetched.
std::uint64_t group_length(std::uint64_t window_bytes, std::uint64_t mean_bytes) {
  return std::clamp<std::uint64_t>(window_bytes / 2 / mean_bytes, 1, most_group_samples);
}

class InOrder final : public Sequence {
 public:
  InOrder(std::shared_ptr<const Members> members, bool may_repeat, std::uint64_t key)
      : Sequence(members->size()), members_(std::move(members)), may_repeat_(may_repeat), key_(key) {}

  void read(std::uint64_t first, std::span<Turn> out) override {
    for (Turn& turn : out) {
      turn = {.place = members_->place(first),
              .repeat = may_repeat_ ? repeat_for(first) : 0,
              .delay = static_cast<std::uint32_t>(scrambled(key_, first))};
      ++first;
    }
  }

 private:
  std::shared_ptr<const Members> members_;
  bool may_repeat_;
  std::uint64_t key_;
};

// The parts of an epoch's sequence.
struct Epoch {
  std::shared_ptr<const Members> members;
  bool may_repeat;
  std::uint64_t repeats;
  std::uint64_t deal_key;  // Unlike `key`, it is the same in every epoch if ranks keep their samples.
  std::uint64_t key;
  std::uint64_t draws;  // Over all ranks. These three do not count the copies that `repeats` makes.
  std::uint64_t share;  // Of a rank.
  std::uint64_t window;

  // For a range that gives `part` of `whole` draws.
  [[nodiscard]] std::uint64_t block_length(const Members::Range& range, std::uint64_t part,
                                           std::uint64_t whole) const {
    if (!range.shuffled) return 1;
    const std::uint64_t own_share = dataset::share_of(share, part, whole);
    // However small a rank's share is, it has a few blocks, so that it changes from epoch to epoch.
    const std::uint64_t least = std::min(least_block_bytes / range.mean_bytes, own_share / 4);
    return std::max<std::uint64_t>(
        1, std::min({std::max(own_share / blocks_per_rank, least), most_block_bytes / range.mean_bytes,
                     most_block_samples, window / blocks_per_window,
                     dataset::share_of(window, part, whole) * 2 / blocks_per_window}));
  }

  // Each member once.
  [[nodiscard]] SharedSequence sweep(std::uint64_t number) const {
    const auto all = std::make_shared<InOrder>(members, may_repeat, scrambled(key, number));
    std::vector<SharedSequence> parts;
    for (const Members::Range& range : members->ranges()) {
      io::Random random{deal_key, number, range.first};
      const std::uint64_t start = random.below(range.count);
      parts.push_back(in_blocks(slice_of(all, range.first, range.count),
                                block_length(range, range.count, members->size()), start, random.next()));
    }
    return interleaved(parts);
  }

  // Each range gets its share of the draws, rounded up or down by chance.
  [[nodiscard]] SharedSequence by_weight() const {
    double total = 0;
    for (const Members::Range& range : members->ranges()) total += range.weight_before.back();
    io::Random random{key};
    const double rounding = random.uniform();
    std::vector<SharedSequence> parts;
    double weight = 0;
    std::uint64_t given = 0;
    for (const Members::Range& range : members->ranges()) {
      weight += range.weight_before.back();
      const double due = std::fma(weight / total, static_cast<double>(draws), rounding);
      const std::uint64_t count = std::min(static_cast<std::uint64_t>(due), draws) - given;
      parts.push_back(drawn_by_weight(members, parts.size(), count, block_length(range, count, draws),
                                      repeats, random.next()));
      given += count;
    }
    return interleaved(parts);
  }
};

class PagedOrder final : public Order {
 public:
  explicit PagedOrder(const Wanted& wanted)
      : wanted_(wanted), has_subset_(wanted.subset.has_value()), members_(std::make_shared<Members>(wanted)) {
    if (!wanted.draws || members_->size() == 0) wanted_.samples = members_->size();
  }

  std::uint64_t samples() const override { return wanted_.samples; }

  std::unique_ptr<Way> way(const Journey& journey) const override {
    const std::uint64_t mean = mean_bytes();
    // An eighth of the window is left for seek tables and file headers.
    const std::uint64_t window = std::clamp<std::uint64_t>(
        (journey.window_bytes - journey.window_bytes / 8) / mean, 1, most_window_samples);
    const std::uint64_t draws = (samples() + wanted_.repeats - 1) / wanted_.repeats;
    const Leg& first_leg = journey.earlier.empty() ? journey.leg : journey.earlier[0];
    const Epoch epoch{members_,
                      has_subset_,
                      wanted_.repeats,
                      scrambled(journey.seed, wanted_.local ? 0 : journey.epoch),
                      scrambled(~journey.seed, journey.epoch),
                      draws,
                      draws / first_leg.world_size,
                      window / wanted_.repeats};

    Gait gait{.key = epoch.key, .is_random = wanted_.mixing != Mixing::none};
    if (wanted_.mixing == Mixing::blocks) {
      gait.window = window;
    } else {
      gait.group = group_length(journey.window_bytes, mean);
    }
    if (wanted_.local)
      gait.own_blocks =
          epoch.block_length({.mean_bytes = mean, .shuffled = wanted_.mixing == Mixing::blocks}, 1, 1);
    if (wanted_.buckets) {
      gait.buckets = wanted_.buckets->size();
      gait.find_buckets = [wanted = wanted_](std::span<Turn> turns) { find_buckets(wanted, turns); };
    }
    std::unique_ptr<Way> way = walk(sequence_of(epoch), gait, journey);
    way->by_id = !wanted_.in_stored_order;
    way->mean_bytes = mean;
    return way;
  }

  std::uint64_t candidates() const override { return members_->size(); }
  dataset::Row candidate(std::uint64_t number) const override {
    return rows_at(wanted_, {members_->place(number)}, wanted_.split->chosen.needed)[0];
  }

 private:
  static std::vector<dataset::Row> rows_at(const Wanted& wanted, const std::vector<std::uint64_t>& places,
                                           const dataset::Columns& columns) {
    const dataset::Split& split = *wanted.split;
    return wanted.in_stored_order ? split.samples->rows_at(places, columns, split.threads())
                                  : split.samples->rows_of(places, columns, split.threads());
  }

  static void find_buckets(const Wanted& wanted, std::span<Turn> turns) {
    std::vector<std::uint64_t> places(turns.size());
    std::ranges::transform(turns, places.begin(), &Turn::place);
    const std::vector<dataset::Row> rows = rows_at(wanted, places, wanted.split->columns_of_sizes());
    for (std::size_t i = 0; i < turns.size(); ++i)
      turns[i].bucket = wanted.buckets->of(*wanted.split, rows[i]);
  }

  // Of the samples as they are drawn.
  [[nodiscard]] std::uint64_t mean_bytes() const {
    double bytes = 0;
    double total = 0;
    for (const Members::Range& range : members_->ranges()) {
      const double weight =
          members_->has_weights() ? range.weight_before.back() : static_cast<double>(range.count);
      bytes = std::fma(weight, static_cast<double>(range.mean_bytes), bytes);
      total += weight;
    }
    return total > 0 ? std::max<std::uint64_t>(std::llround(bytes / total), 1) : 1;
  }

  [[nodiscard]] SharedSequence sequence_of(const Epoch& epoch) const {
    if (wanted_.mixing == Mixing::none || samples() == 0)
      return std::make_shared<InOrder>(members_, has_subset_, 0);
    if (!wanted_.draws) return epoch.sweep(0);
    const auto sweep = [epoch](std::uint64_t number) {
      return epoch.members->has_weights() ? epoch.by_weight() : epoch.sweep(number);
    };
    return repeated(sweep, wanted_.repeats, samples());
  }

  Wanted wanted_;
  bool has_subset_;
  std::shared_ptr<const Members> members_;
};

class GivenTurns final : public Sequence {
 public:
  GivenTurns(std::span<const std::size_t> ids, std::span<const std::uint32_t> repeats)
      : Sequence(ids.size()), ids_(ids.begin(), ids.end()), repeats_(repeats.begin(), repeats.end()) {}

  void read(std::uint64_t first, std::span<Turn> out) override {
    for (std::size_t i = 0; i < out.size(); ++i)
      out[i] = {.place = ids_[first + i], .repeat = repeats_[first + i]};
  }

 private:
  std::vector<std::size_t> ids_;
  std::vector<std::uint32_t> repeats_;
};

}  // namespace

std::shared_ptr<const Order> paged_order(const Wanted& wanted) {
  return std::make_shared<PagedOrder>(wanted);
}

std::unique_ptr<Way> paged_way_of(const dataset::Split& split, std::span<const std::size_t> ids,
                                  std::span<const std::uint32_t> repeats, std::uint64_t window_bytes) {
  const std::uint64_t mean = split.samples->bytes_before(split.size()) / split.size() + 1;
  const Gait gait{.group = group_length(window_bytes, mean)};
  std::unique_ptr<Way> way = walk(std::make_shared<GivenTurns>(ids, repeats), gait, {});
  way->by_id = true;
  way->mean_bytes = mean;
  return way;
}

}  // namespace lumi_pack::load
