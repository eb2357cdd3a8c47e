#include "load/paged/members.hpp"

#include <algorithm>
#include <bit>
#include <cfloat>
#include <numeric>

#include "load/ticker.hpp"
#include "load/weights.hpp"

namespace lumi_pack::load {
namespace {

// Parts are joined until there are about so many. Each range has its own blocks in every window.
constexpr std::uint64_t wanted_ranges = 16;
constexpr std::uint64_t word_bits = 64;

// Numbers that are not too sparse are sorted by marking them, which takes a tenth of the time.
void sort_below(std::vector<std::uint64_t>& numbers, std::uint64_t bound) {
  if (numbers.size() < bound / word_bits) {
    std::ranges::sort(numbers);
    return;
  }
  std::vector<std::uint64_t> marks(bound / word_bits + 1);
  std::size_t again = 0;
  Ticker tick;
  for (const std::uint64_t number : numbers) {
    tick();
    const std::uint64_t bit = std::uint64_t{1} << (number % word_bits);
    if ((marks[number / word_bits] & bit) != 0) numbers[again++] = number;
    marks[number / word_bits] |= bit;
  }
  std::size_t next = again;
  for (std::size_t word = 0; word < marks.size(); ++word) {
    for (std::uint64_t bits = marks[word]; bits != 0; bits &= bits - 1)
      numbers[next++] = word * word_bits + std::countr_zero(bits);
  }
  std::sort(numbers.begin(), numbers.begin() + again, [&](std::uint64_t first, std::uint64_t second) {
    tick();
    return first < second;
  });
  std::inplace_merge(numbers.begin(), numbers.begin() + again, numbers.end());
}

// So that no sum overflows, and no weight above 0 is lost.
float scaled(double weight, double most) {
  return weight > 0 ? std::max(static_cast<float>(weight / most), FLT_MIN) : 0;
}

}  // namespace

Members::Members(const Wanted& wanted) : split_(wanted.split), size_(wanted.count()) {
  if (size_ == 0) return;
  if (!wanted.in_stored_order) {
    if (wanted.subset) places_.assign(wanted.subset->begin(), wanted.subset->end());
  } else if (wanted.subset) {
    wanted.balanced || !wanted.weights.empty() ? weigh_subset(wanted) : choose(wanted);
  } else if (wanted.balanced) {
    class_weights_ = class_weights(wanted);
  } else if (!wanted.weights.empty()) {
    weigh_all(wanted);
  }
  cut_ranges(wanted);
  if (has_weights()) {
    add_up_weights(wanted);
  } else if (wanted.subset && wanted.in_stored_order) {
    separate_copies();
  }
}

// The ids are sorted first, so that each id page is read once.
void Members::choose(const Wanted& wanted) {
  places_.assign(wanted.subset->begin(), wanted.subset->end());
  sort_below(places_, wanted.known);
  Wanted sorted = wanted;
  sorted.subset = places_;
  for_each_spot(sorted,
                [&](std::uint64_t number, const dataset::Spot& spot) { places_[number] = spot.position; });
  sort_below(places_, wanted.known);
}

void Members::weigh_all(const Wanted& wanted) {
  const double most = std::ranges::max(wanted.weights);
  weights_.resize(size_);
  for_each_spot(wanted, [&](std::uint64_t id, const dataset::Spot& spot) {
    weights_[spot.position] = scaled(wanted.weights[id], most);
  });
  if (std::ranges::count(weights_, 0) == 0) return;
  for (std::uint64_t position = 0; position < size_; ++position) {
    if (weights_[position] > 0) places_.push_back(position);
  }
  std::erase(weights_, 0);
  size_ = weights_.size();
}

// An id that the subset has twice gets both weights.
void Members::weigh_subset(const Wanted& wanted) {
  const double most = wanted.balanced ? 1 : std::ranges::max(wanted.weights);
  std::vector<std::pair<std::uint64_t, float>> weighed(size_);
  for (std::uint64_t i = 0; i < size_; ++i)
    weighed[i] = {wanted.id(i), wanted.balanced ? 0 : scaled(wanted.weights[i], most)};
  Ticker tick;
  const auto sort = [&] {
    std::ranges::sort(weighed, [&](const auto& first, const auto& second) {
      tick();
      return first < second;
    });
  };
  sort();
  for (const auto& [id, weight] : weighed) places_.push_back(id);
  Wanted sorted = wanted;
  sorted.subset = places_;
  const std::vector<double> by_class = wanted.balanced ? class_weights(sorted) : std::vector<double>();
  for_each_spot(sorted, [&](std::uint64_t i, const dataset::Spot& spot) {
    weighed[i] = {spot.position, wanted.balanced ? scaled(by_class[spot.label], most) : weighed[i].second};
  });
  sort();
  places_.clear();
  for (const auto& [position, weight] : weighed) {
    if (weight == 0) continue;
    if (places_.empty() || places_.back() != position) {
      places_.push_back(position);
      weights_.push_back(0);
    }
    weights_.back() += weight;
  }
  size_ = places_.size();
}

void Members::cut_ranges(const Wanted& wanted) {
  std::vector<dataset::Split::Part> parts;
  for (const dataset::Split::Part& part : split_->parts) {
    if (wanted.mixing == Mixing::blocks && part.end <= wanted.known) parts.push_back(part);
  }
  if (parts.empty()) parts.push_back({.end = wanted.known, .shuffled = wanted.mixing == Mixing::blocks});
  const std::uint64_t least = parts.size() > wanted_ranges ? size_ / wanted_ranges : 0;
  std::uint64_t begin = 0;  // This counts positions, and `first` members.
  std::uint64_t first = 0;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    const std::uint64_t end = parts[i].end;
    const bool is_last = i + 1 == parts.size();
    std::uint64_t after = is_last ? size_ : end;
    if (!is_last && !places_.empty()) after = std::ranges::lower_bound(places_, end) - places_.begin();
    if (!is_last && after - first < least && parts[i + 1].shuffled == parts[i].shuffled) continue;
    const std::uint64_t bytes = split_->samples->bytes_before(end) - split_->samples->bytes_before(begin);
    if (size_ > 0 && after > first)
      ranges_.push_back({first, after - first, bytes / (end - begin) + 1, parts[i].shuffled});
    begin = end;
    first = after;
  }
}

// In rounds, so that the repeats of an oversampled id do not fill one block.
void Members::separate_copies() {
  for (const Range& range : ranges_) {
    const auto own = std::span(places_).subspan(range.first, range.count);
    std::vector<std::pair<std::uint64_t, std::uint64_t>> copies;  // The round and the place.
    std::size_t distinct = 0;
    std::uint64_t round = 0;
    for (const std::uint64_t place : own) {
      round = distinct > 0 && own[distinct - 1] == place ? round + 1 : 0;
      if (round > 0) {
        copies.emplace_back(round, place);
      } else {
        own[distinct++] = place;
      }
    }
    std::ranges::sort(copies);
    for (const auto& copy : copies) own[distinct++] = copy.second;
  }
}

void Members::add_up_weights(const Wanted& wanted) {
  for (Range& range : ranges_) range.weight_before.resize((range.count - 1) / run_length + 2);
  const auto add = [&](std::uint64_t member, double weight) {
    Range& range = std::ranges::upper_bound(ranges_, member, {}, &Range::first)[-1];
    range.weight_before[(member - range.first) / run_length + 1] += weight;
  };
  for (std::uint64_t member = 0; member < weights_.size(); ++member) add(member, weights_[member]);
  if (weights_.empty())
    for_each_spot(wanted, [&](std::uint64_t /*id*/, const dataset::Spot& spot) {
      add(spot.position, class_weights_[spot.label]);
    });
  for (Range& range : ranges_)
    std::partial_sum(range.weight_before.begin(), range.weight_before.end(), range.weight_before.begin());
}

std::vector<double> Members::weights(std::span<const std::uint64_t> members) const {
  std::vector<double> found(members.size());
  if (class_weights_.empty()) {
    std::ranges::transform(members, found.begin(), [&](std::uint64_t member) { return weights_[member]; });
  } else {
    std::ranges::transform(
        split_->samples->rows_at(members, {}, split_->threads()), found.begin(),
        [&](const dataset::Row& row) { return class_weights_.at(row.table->label(row.at)); });
  }
  return found;
}

}  // namespace lumi_pack::load
