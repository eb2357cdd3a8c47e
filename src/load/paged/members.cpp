// A user gives a subset and weights by id, but blocks are cut by position. So one sweep over the id pages
// marks the positions that are wanted, and adds up the weight of each run of positions. A single weight is
// looked up only when its run is drawn from: the row gives the id, and the id the weight.
#include "load/paged/members.hpp"

#include <algorithm>
#include <cfloat>
#include <numeric>

#include "io/threads/parallel.hpp"
#include "load/ticker.hpp"
#include "load/weights.hpp"

namespace lumi_pack::load {
namespace {

// Parts are joined until there are about so many. Each range has its own blocks in every window.
constexpr std::uint64_t wanted_ranges = 16;
constexpr std::uint64_t ids_per_request = 16 * std::uint64_t{dataset::ids_per_page};
constexpr int most_sweeping_threads = 16;

// Goes on from `first`, which is among `ids`, while the next of them is within a page and below `limit`.
std::uint64_t end_of_cluster(const NumberSet& ids, std::uint64_t first, std::uint64_t limit) {
  for (std::uint64_t last = first;;) {
    const std::uint64_t next = ids.nth(ids.count_below(std::min(last + dataset::ids_per_page, limit)) - 1);
    if (next == last) return last + 1;
    last = next;
  }
}

// Calls `use` with each id in rising order, or each of `only`, and with what the index knows of it.
template <class Use>
void sweep_ids(const Wanted& wanted, const std::optional<NumberSet>& only, const Use& use) {
  struct Answer {
    std::uint64_t first;
    std::vector<dataset::Spot> spots;
  };
  const int threads = std::min(wanted.split->threads(), most_sweeping_threads);
  std::vector<Answer> answers(threads);
  const std::uint64_t count = only ? only->size() : wanted.known;
  for (std::uint64_t asked = 0; asked < count;) {
    io::check_for_stop();
    std::size_t used = 0;
    for (; used < answers.size() && asked < count; ++used) {
      const std::uint64_t first = only ? only->nth(asked) : asked;
      std::uint64_t end = std::min(first + ids_per_request, wanted.known);
      if (only) end = end_of_cluster(*only, first, end);
      asked = only ? only->count_below(end) : end;
      answers[used].first = first;
      answers[used].spots.resize(end - first);
    }
    io::parallel_for(used, threads, [&](std::size_t i) {
      wanted.split->samples->find_run(answers[i].first, answers[i].spots);
    });
    for (const auto& [first, spots] : std::span(answers).first(used)) {
      for (std::size_t i = 0; i < spots.size(); ++i) {
        if (!only || only->contains(first + i)) use(first + i, spots[i]);
      }
    }
  }
}

// Calls `again` with an id each further time that it comes.
template <class Again>
NumberSet set_of_subset(const Wanted& wanted, const Again& again) {
  NumberSet ids(wanted.known);
  Ticker tick;
  for (const std::uint64_t id : *wanted.subset) {
    tick();
    if (!ids.insert(id)) again(id);
  }
  ids.seal();
  return ids;
}

// So that no sum overflows, and no weight above 0 is lost.
double scaled(double weight, double most) {
  return weight > 0 ? std::max<double>(weight / most, FLT_MIN) : 0;
}

}  // namespace

Members::Members(const Wanted& wanted) : wanted_(wanted) {
  if (wanted.count() == 0) return;
  cut_ranges();
  if (!wanted.in_stored_order) {
    size_ = ranges_[0].count = wanted.count();
    return;
  }
  if (has_weights()) {
    weigh();
  } else if (wanted.subset) {
    choose();
  }
  count_ranges();
}

void Members::cut_ranges() {
  const dataset::Split& split = *wanted_.split;
  const bool in_blocks = wanted_.mixing == Mixing::blocks;
  std::vector<dataset::Split::Part> parts;
  for (const dataset::Split::Part& part : split.parts) {
    if (in_blocks && part.end <= wanted_.known) parts.push_back(part);
  }
  if (parts.empty()) parts.push_back({.end = wanted_.known, .shuffled = in_blocks});
  const std::uint64_t least = parts.size() > wanted_ranges ? wanted_.known / wanted_ranges : 0;
  std::uint64_t begin = 0;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    const std::uint64_t end = parts[i].end;
    const bool may_join = i + 1 < parts.size() && parts[i + 1].shuffled == parts[i].shuffled;
    if (end == begin || (may_join && end - begin < least)) continue;
    const std::uint64_t bytes = split.samples->bytes_before(end) - split.samples->bytes_before(begin);
    ranges_.push_back(
        {.mean_bytes = bytes / (end - begin) + 1, .shuffled = parts[i].shuffled, .begin = begin, .end = end});
    begin = end;
  }
}

Members::Range& Members::range_with(std::uint64_t position) {
  return *std::ranges::upper_bound(ranges_, position, {}, &Range::end);
}

// Copies come in rounds, so that those of an oversampled id do not fill one block.
void Members::choose() {
  Ticker tick;
  const auto ticking_less = [&](const auto& first, const auto& second) {
    tick();
    return first < second;
  };
  std::vector<std::uint64_t> again;
  const std::optional<NumberSet> ids = set_of_subset(wanted_, [&](std::uint64_t id) { again.push_back(id); });
  std::ranges::sort(again, ticking_less);
  std::vector<std::pair<std::uint64_t, std::uint64_t>> copies;  // The round and the position.
  NumberSet& positions = positions_.emplace(wanted_.known);
  sweep_ids(wanted_, ids, [&](std::uint64_t id, const dataset::Spot& spot) {
    positions.insert(spot.position);
    for (std::uint64_t round = 0; copies.size() < again.size() && again[copies.size()] == id; ++round)
      copies.emplace_back(round, spot.position);
  });
  std::ranges::sort(copies, ticking_less);
  for (const auto& [round, position] : copies) range_with(position).copies.push_back(position);
}

// An id that the subset has twice gets both weights.
void Members::weigh_subset() {
  const NumberSet& ids = ids_.emplace(set_of_subset(wanted_, [](std::uint64_t /*id*/) {}));
  subset_weights_.resize(ids.size());
  Ticker tick;
  for (std::uint64_t i = 0; i < wanted_.count(); ++i) {
    tick();
    const double weight = wanted_.balanced ? 1 : scaled(wanted_.weights[i], most_weight_);
    subset_weights_[ids.count_below(wanted_.id(i))] += static_cast<float>(weight);
  }
}

void Members::weigh() {
  bool leaves_out = wanted_.subset.has_value();
  if (!wanted_.balanced) {
    double most = 0;
    for (const double weight : wanted_.weights) {
      most = std::max(most, weight);
      leaves_out |= weight == 0;
    }
    most_weight_ = most;
  }
  if (wanted_.subset) weigh_subset();
  if (wanted_.balanced) {
    ClassSizes sizes(*wanted_.split);
    sweep_ids(wanted_, ids_, [&](std::uint64_t id, const dataset::Spot& spot) {
      sizes.add(id, spot.label, own_weight(id));
    });
    class_weights_ = sizes.weights();
  }

  if (leaves_out) positions_.emplace(wanted_.known);
  for (Range& range : ranges_) range.weight_before.resize((range.end - range.begin - 1) / run_length + 2);
  Range* range = ranges_.data();
  sweep_ids(wanted_, ids_, [&](std::uint64_t id, const dataset::Spot& spot) {
    const double own = weight(id, spot.label);
    if (own == 0) return;
    if (positions_) positions_->insert(spot.position);
    if (spot.position < range->begin || spot.position >= range->end) range = &range_with(spot.position);
    range->weight_before[(spot.position - range->begin) / run_length + 1] += own;
  });
  for (Range& each : ranges_)
    std::partial_sum(each.weight_before.begin(), each.weight_before.end(), each.weight_before.begin());
}

void Members::count_ranges() {
  if (positions_) positions_->seal();
  const auto below = [&](std::uint64_t position) {
    return positions_ ? positions_->count_below(position) : position;
  };
  for (Range& range : ranges_) {
    range.first = size_;
    range.distinct_before = below(range.begin);
    range.count = below(range.end) - range.distinct_before + range.copies.size();
    size_ += range.count;
  }
  std::erase_if(ranges_, [](const Range& range) { return range.count == 0; });
}

std::uint64_t Members::place(std::uint64_t member) const {
  if (!wanted_.in_stored_order) {
    const std::uint64_t id = wanted_.id(member);
    wanted_.split->require(id);  // A lent subset may have been changed.
    return id;
  }
  if (!positions_) return member;
  const Range& range = std::ranges::upper_bound(ranges_, member, {}, &Range::first)[-1];
  const std::uint64_t number = member - range.first;
  const std::uint64_t distinct = range.count - range.copies.size();
  return number < distinct ? positions_->nth(range.distinct_before + number)
                           : range.copies[number - distinct];
}

double Members::own_weight(std::uint64_t id) const {
  if (ids_) return subset_weights_[ids_->count_below(id)];
  return wanted_.balanced ? 1 : scaled(wanted_.weights[id], most_weight_);
}

double Members::weight(std::uint64_t id, std::int32_t label) const {
  return wanted_.balanced ? own_weight(id) * class_weights_.at(label) : own_weight(id);
}

void Members::list_run(const Range& range, std::uint64_t run, std::vector<std::uint64_t>& positions) const {
  const std::uint64_t begin = range.begin + run * run_length;
  for (std::uint64_t position = begin; position < std::min(begin + run_length, range.end); ++position) {
    if (!positions_ || positions_->contains(position)) positions.push_back(position);
  }
}

std::vector<double> Members::weights(std::span<const std::uint64_t> positions) const {
  const dataset::Split& split = *wanted_.split;
  std::vector<double> found;
  found.reserve(positions.size());
  for (const dataset::Row& row : split.samples->rows_at(positions, {}, split.threads())) {
    if (row.id >= wanted_.known || (ids_ && !ids_->contains(row.id)))
      throw DataError(split.name +
                      ": has an index whose ids and rows disagree; `lumi-pack index` rebuilds it");
    found.push_back(weight(row.id, row.table->label(row.at)));
  }
  return found;
}

}  // namespace lumi_pack::load
