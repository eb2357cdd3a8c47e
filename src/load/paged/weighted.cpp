// Weights must not turn block reads into random ones. So the members lie round a wheel in stored order, each
// as wide as it is heavy. Evenly spaced *arcs* are laid over the wheel, which is spun anew in each epoch. An
// arc is as wide as a block of average members, and gives one block of draws from within itself. Every point
// is as likely to be drawn as any other, so a sample's chance is its share of all weight. In a short epoch
// there are gaps between the arcs, and in a long one they overlap.
#include "load/paged/weighted.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "io/bytes/random.hpp"

namespace lumi_pack::load {
namespace {

class Weighted final : public Sequence {
 public:
  Weighted(std::shared_ptr<const Members> members, std::size_t range, std::uint64_t draws,
           std::uint64_t length, std::uint64_t repeats, std::uint64_t key)
      : Sequence(draws),
        members_(std::move(members)),
        range_(members_->ranges()[range]),
        length_(length),
        repeats_(repeats),
        key_(key),
        arcs_((draws + length - 1) / length),
        order_(arcs_, key) {}

  void read(std::uint64_t first, std::span<Turn> out) override {
    if (out.empty()) return;
    const std::uint64_t begin = first - first % length_;
    std::vector<double> points;
    for (std::uint64_t at = begin; at < first + out.size(); at += length_) draw_points(at, points);
    const std::vector<std::uint64_t> drawn = positions_at(points);
    // The copies of a member within a block are due evenly over the window.
    for (std::size_t i = 0; i < drawn.size();) {
      std::size_t copies = 1;
      while (i + copies < drawn.size() && (i + copies) % length_ != 0 && drawn[i + copies] == drawn[i])
        ++copies;
      const std::uint64_t delay = scrambled(~key_, begin + i);
      for (std::size_t copy = 0; copy < copies; ++copy, ++i) {
        if (begin + i < first || begin + i >= first + out.size()) continue;
        out[begin + i - first] = {
            .place = drawn[i],
            .group = key_ + (begin + i) / length_,
            .delay = static_cast<std::uint32_t>(delay + UINT32_MAX / repeats_ * copy / copies)};
      }
    }
  }

 private:
  // Those of the block that begins at `at`, sorted. Once round the wheel is 2^64, so the sums wrap as it
  // does.
  void draw_points(std::uint64_t at, std::vector<double>& points) const {
    const std::uint64_t start = key_ + dataset::share_of(UINT64_MAX, order_(at / length_), arcs_);
    const std::uint64_t width = dataset::share_of(UINT64_MAX, std::min(length_, range_.count), range_.count);
    io::Random random{key_, at};
    const std::size_t before = points.size();
    const double total = range_.weight_before.back();
    const double last = std::nextafter(total, 0);
    for (std::uint64_t left = std::min(length_, size() - at); left > 0; --left)
      points.push_back(
          std::min(std::ldexp(static_cast<double>(start + random.below(width)), -64) * total, last));
    std::sort(points.begin() + before, points.end());
  }

  // First the run of each point, and then the weights of those runs, with one question.
  [[nodiscard]] std::vector<std::uint64_t> positions_at(std::span<const double> points) const {
    struct Run {
      std::uint64_t number;
      std::size_t points_end;
      std::size_t members_end;
    };
    const std::vector<double>& before = range_.weight_before;
    std::vector<Run> runs;
    std::vector<std::uint64_t> members;
    for (std::size_t i = 0; i < points.size(); ++i) {
      if (runs.empty() || points[i] < before[runs.back().number] ||
          points[i] >= before[runs.back().number + 1]) {
        const std::uint64_t number =
            std::upper_bound(before.begin() + 1, before.end() - 1, points[i]) - before.begin() - 1;
        members_->list_run(range_, number, members);
        runs.push_back({number, i, members.size()});
      }
      ++runs.back().points_end;
    }
    std::vector<double> sums = members_->weights(members);
    std::vector<std::uint64_t> drawn;
    auto first = sums.begin();
    for (const Run& run : runs) {
      const auto last = sums.begin() + run.members_end;
      std::partial_sum(first, last, first);
      require_unchanged(run.number, last[-1]);
      while (drawn.size() < run.points_end)
        drawn.push_back(members[std::upper_bound(first, last - 1, points[drawn.size()] - before[run.number]) -
                                sums.begin()]);
      first = last;
    }
    return drawn;
  }

  // Lent weights that the user changes would no longer fit the sums, and give other chances than either set.
  void require_unchanged(std::uint64_t run, double sum) const {
    constexpr double rounding = 1e-12;
    const double after = range_.weight_before[run + 1];
    if (std::abs(after - range_.weight_before[run] - sum) <= rounding * after) return;
    throw UsageError(
        "the weights were changed after the Loader was made, and it has no copy of so many; give it a copy");
  }

  std::shared_ptr<const Members> members_;
  const Members::Range& range_;
  std::uint64_t length_;
  std::uint64_t repeats_;
  std::uint64_t key_;  // Also the spin.
  std::uint64_t arcs_;
  Permutation order_;
};

}  // namespace

SharedSequence drawn_by_weight(std::shared_ptr<const Members> members, std::size_t range, std::uint64_t draws,
                               std::uint64_t length, std::uint64_t repeats, std::uint64_t key) {
  return std::make_shared<Weighted>(std::move(members), range, draws, length, repeats, key);
}

}  // namespace lumi_pack::load
