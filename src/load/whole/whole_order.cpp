// The planner for a split whose samples can all be listed. It also finishes an epoch that a release began.
#include "load/whole/whole_order.hpp"

#include <algorithm>
#include <numeric>

#include "load/ticker.hpp"
#include "load/weights.hpp"
#include "load/whole/draws.hpp"

namespace lumi_pack::load {
namespace {

// The small parts of a split are cut into this many blocks in all, or into more.
constexpr std::uint64_t small_parts_blocks = 512;
constexpr std::uint64_t rows_per_question = 1 << 16;

class ListedWay final : public Way {
 public:
  // `positions` and `buckets` are by id. Without positions, the turns keep their ids.
  explicit ListedWay(Route route, std::span<const std::uint32_t> positions = {},
                     std::span<const std::uint16_t> buckets = {})
      : visits_(std::move(route.visits)) {
    size = group_span = visits_.size();
    own = route.own;
    longest = route.longest;
    by_id = positions.empty();
    is_short = size <= most_whole_samples;
    std::uint64_t bytes = 1;
    for (Call& visit : visits_) {
      bytes += visit.item.bytes;
      if (!buckets.empty()) buckets_.push_back(buckets[visit.item.id]);
      if (!by_id) visit.item.id = positions[visit.item.id];
    }
    mean_bytes = bytes / std::max<std::uint64_t>(size, 1) + 1;
  }

  void start_at(std::uint64_t first) override { next_ = first; }

  Turn next() override {
    const std::uint16_t bucket = buckets_.empty() ? 0 : buckets_[next_];
    const Call& visit = visits_[next_++];
    return {.place = visit.item.id, .group = visit.group, .repeat = visit.item.repeat, .bucket = bucket};
  }

 private:
  std::vector<Call> visits_;
  std::vector<std::uint16_t> buckets_;
  std::size_t next_ = 0;
};

std::vector<double> balanced_weights(const Wanted& wanted) {
  std::vector<std::uint64_t> ids(wanted.count());
  for (std::uint64_t i = 0; i < ids.size(); ++i) ids[i] = wanted.id(i);
  const std::vector<dataset::Spot> spots = wanted.split->samples->spots(ids, wanted.split->threads());
  ClassSizes sizes(*wanted.split);
  for (std::size_t i = 0; i < ids.size(); ++i) sizes.add(ids[i], spots[i].label);
  const std::vector<double> by_class = sizes.weights();
  std::vector<double> weights(ids.size());
  for (std::size_t i = 0; i < ids.size(); ++i) weights[i] = by_class[spots[i].label];
  return weights;
}

// Scaled so that no sum overflows. An id that a subset has twice gets both weights.
std::vector<double> weights_by_id(const Wanted& wanted) {
  const std::vector<double> balanced = wanted.balanced ? balanced_weights(wanted) : std::vector<double>();
  const std::span<const double> given = wanted.balanced ? balanced : wanted.weights;
  if (given.empty()) return {};
  std::vector<double> weights(wanted.known);
  const double most = std::ranges::max(given);
  for (std::size_t i = 0; most > 0 && i < given.size(); ++i) weights[wanted.id(i)] += given[i] / most;
  return weights;
}

// A block holds samples of one part. A small part gets small blocks, so that it is in every window and not in
// a few. Of a part that was stored in order, a block is no fair sample, so it gets blocks of one.
void mark_stretches(const dataset::Split& split, std::span<Item> items) {
  std::vector<std::uint64_t> part_bytes(split.parts.size());
  for (const Item& item : items) part_bytes[split.part_of(item.id)] += item.bytes;
  const std::uint64_t total = std::reduce(part_bytes.begin(), part_bytes.end());
  const auto in_use = static_cast<std::uint64_t>(std::ranges::count_if(part_bytes, std::identity()));
  std::uint32_t stretch = 0;
  std::uint64_t filled = 0;
  for (std::size_t i = 1; i < items.size(); ++i) {
    const std::size_t part = split.part_of(items[i].id);
    filled += items[i - 1].bytes;
    const bool is_full =
        part_bytes[part] < total / 4 && filled >= part_bytes[part] * in_use / small_parts_blocks;
    if (is_full || !split.parts[part].shuffled || part != split.part_of(items[i - 1].id)) {
      ++stretch;
      filled = 0;
    }
    items[i].stretch = stretch;
  }
}

class WholeOrder final : public Order {
 public:
  explicit WholeOrder(const Wanted& wanted)
      : split_(wanted.split), mixing_(wanted.mixing), local_(wanted.local) {
    const std::vector<double> weights = weights_by_id(wanted);
    std::vector<std::uint32_t> counts(wanted.known);
    for (std::uint64_t i = 0; i < wanted.count(); ++i) {
      const std::uint64_t id = wanted.id(i);
      counts[id] = weights.empty() ? counts[id] + 1 : weights[id] > 0;
    }
    list_items(wanted, std::move(counts));
    if (mixing_ == Mixing::blocks && !split_->parts.empty()) mark_stretches(*split_, items_);

    if (!wanted.draws || items_.empty()) return;
    Sampling& sampling = sampling_.emplace(Sampling{wanted.samples, wanted.count(), wanted.repeats});
    for (std::size_t i = 0; !weights.empty() && i < items_.size(); ++i)
      sampling.weights.push_back(weights[items_[i].id]);
  }

  std::uint64_t samples() const override { return sampling_ ? sampling_->samples : items_.size(); }

  std::unique_ptr<Way> way(const Journey& journey) const override {
    const EpochKey key{mixing_, journey.seed,          journey.epoch, journey.window_bytes,
                       local_,  sampling_.has_value(), buckets_};
    const std::vector<Item> drawn = sampling_ ? draw_epoch(items_, *sampling_, key) : std::vector<Item>();
    return std::make_unique<ListedWay>(
        plan_route(sampling_ ? drawn : items_, key, journey.earlier, journey.rank, journey.leg, journey.pad),
        positions_, buckets_);
  }

  std::uint64_t candidates() const override { return items_.size(); }
  dataset::Row candidate(std::uint64_t number) const override { return split_->row_of(items_[number].id); }

 private:
  // `left` says how often each id is wanted.
  void list_items(const Wanted& wanted, std::vector<std::uint32_t> left) {
    std::vector<std::uint32_t> stored;
    std::vector<std::uint32_t> bytes(wanted.known);
    positions_.resize(wanted.known);
    if (wanted.buckets) buckets_.resize(wanted.known);
    // The pages of a small split then serve its passes too.
    const dataset::Columns columns =
        wanted.known <= rows_per_question ? split_->chosen.needed : split_->columns_of_sizes();
    Ticker tick;
    for (std::uint64_t first = 0; first < wanted.known; first += rows_per_question) {
      std::vector<std::uint64_t> positions(std::min(rows_per_question, wanted.known - first));
      std::iota(positions.begin(), positions.end(), first);
      for (const dataset::Row& row : split_->samples->rows_at(positions, columns, split_->threads())) {
        tick();
        if (left.at(row.id) == 0) continue;
        const dataset::Record record = row.record();
        stored.push_back(row.id);
        positions_[row.id] = row.position;
        bytes[row.id] = record.size + record.tail_bytes;
        if (wanted.buckets) buckets_[row.id] = wanted.buckets->of(*split_, row);
      }
    }
    items_.reserve(wanted.count());
    const auto add = [&](std::uint32_t id) { items_.push_back({id, --left[id], bytes[id]}); };
    for (std::uint64_t i = 0; !wanted.in_stored_order && i < wanted.count(); ++i) add(wanted.id(i));
    // In rounds, so that the repeats of an oversampled id do not fill one block.
    while (wanted.in_stored_order && !stored.empty()) {
      std::ranges::for_each(stored, add);
      std::erase_if(stored, [&](std::uint32_t id) { return left[id] == 0; });
    }
  }

  std::shared_ptr<const dataset::Split> split_;
  Mixing mixing_;
  bool local_;
  std::vector<Item> items_;
  std::optional<Sampling> sampling_;      // Without it, an epoch has each item once.
  std::vector<std::uint32_t> positions_;  // These two are by id.
  std::vector<std::uint16_t> buckets_;
};

}  // namespace

std::shared_ptr<const Order> whole_order(const Wanted& wanted) {
  return std::make_shared<WholeOrder>(wanted);
}

std::unique_ptr<Way> whole_way_of(const dataset::Split& split, std::span<const std::size_t> ids,
                                  std::span<const std::uint32_t> repeats, std::uint64_t window_bytes) {
  std::vector<Item> items;
  items.reserve(ids.size());
  for (const dataset::Row& row : split.samples->rows_of(ids, split.chosen.needed, split.threads())) {
    items.push_back({static_cast<std::uint32_t>(row.id), repeats[items.size()],
                     static_cast<std::uint32_t>(row.record().run_bytes())});
  }
  return std::make_unique<ListedWay>(plan_route(items, {.window_bytes = window_bytes}, {}, 0, {}, false));
}

}  // namespace lumi_pack::load
