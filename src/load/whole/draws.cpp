// Weights, repeats and a chosen length decide how often each sample comes in an epoch, and must not turn
// block reads into random ones. So the draws are made first, and then listed in stored order, with the copies
// of a sample side by side. route.cpp cuts that list into blocks like any other, and one read serves all the
// copies in a block. A long epoch is several such sweeps over storage. A sweep with fewer draws than samples
// would be full of holes, so it first chooses whole runs of neighbours, and draws only within those.
// Saved states depend on every detail here, as in route.cpp.
#include "load/whole/draws.hpp"

#include <algorithm>
#include <numeric>

#include "io/bytes/random.hpp"
#include "load/ticker.hpp"

namespace lumi_pack::load {
namespace {

// However short an epoch is, it comes from so many places.
constexpr std::uint64_t least_runs = 64;
constexpr std::uint64_t draws_stream = 0x6472617773;

struct Run {
  std::size_t begin;
  std::size_t end;
};

class Sweeps {
 public:
  Sweeps(std::span<const Item> items, const Sampling& sampling, const EpochKey& key)
      : items_(items),
        sampling_(sampling),
        in_blocks_(key.mixing == Mixing::blocks),
        random_{draws_stream, key.seed, key.epoch},
        counts_(items.size()),
        copies_by_id_(std::ranges::max(items, {}, &Item::id).id + std::size_t{1}),
        weight_before_(sampling.weights.size() + 1) {
    std::partial_sum(sampling.weights.begin(), sampling.weights.end(), weight_before_.begin() + 1);
  }

  std::vector<Item> run() {
    drawn_.reserve(sampling_.samples);
    for (std::size_t left = (sampling_.samples + sampling_.repeats - 1) / sampling_.repeats; left > 0;) {
      const std::size_t draws = std::min(left, sampling_.sweep);
      std::vector<Run> runs =
          draws < items_.size() ? shuffled_runs(draws) : std::vector{Run{0, items_.size()}};
      sampling_.weights.empty() ? take_in_turn(runs, draws) : draw_by_weight(runs, draws);
      std::ranges::sort(runs, {}, &Run::begin);
      for (const Run& run : runs) list(run);
      left -= draws;
    }
    return std::move(drawn_);
  }

 private:
  std::vector<Run> shuffled_runs(std::size_t draws) {
    std::uint64_t total = 0;
    for (const Item& item : items_) total += item.bytes;
    const std::uint64_t bytes =
        in_blocks_ ? std::min(total / items_.size() * draws / least_runs, most_block_bytes) : 0;
    std::vector<Run> runs{{0, 0}};
    // The first run is cut short by chance, so that the cuts fall elsewhere in each epoch.
    std::uint64_t filled = random_.below(bytes);
    for (std::size_t place = 0; place < items_.size(); ++place) {
      if (place > 0 && (filled >= bytes || items_[place].stretch != items_[place - 1].stretch)) {
        runs.push_back({place, place});
        filled = 0;
      }
      ++runs.back().end;
      filled += items_[place].bytes;
    }
    random_.shuffle(runs);
    return runs;
  }

  void take_in_turn(std::span<const Run> runs, std::size_t draws) {
    for (const Run& run : runs) {
      for (std::size_t place = run.begin; place < run.end && draws > 0; ++place, --draws) counts_[place] = 1;
    }
  }

  // The runs lie round a wheel, each as wide as it is heavy, and evenly spaced pointers choose among them.
  // Each pointer then draws an equal number within its run, so a sample's chance is its share of all weight.
  void draw_by_weight(std::span<const Run> runs, std::size_t draws) {
    std::vector<double> ends;
    double total = 0;
    for (const Run& run : runs) ends.push_back(total += weight_before_[run.end] - weight_before_[run.begin]);
    const std::size_t pointers = runs.size() == 1 ? 1 : (draws * runs.size() - 1) / items_.size() + 1;
    const double spin = random_.uniform();
    for (std::size_t pointer = 0; pointer < pointers; ++pointer) {
      const double turn = spin + static_cast<double>(pointer) / static_cast<double>(pointers);
      const double at = (turn < 1 ? turn : turn - 1) * total;
      const Run& run = runs[std::upper_bound(ends.begin(), ends.end() - 1, at) - ends.begin()];
      for (std::size_t n = draws * (pointer + 1) / pointers - draws * pointer / pointers; n > 0; --n)
        ++counts_[draw_within(run)];
    }
  }

  std::size_t draw_within(const Run& run) {
    tick_();
    const auto first = weight_before_.begin() + run.begin;
    const auto last = weight_before_.begin() + run.end;
    // No product is added to anything, since compilers differ in whether they round in between.
    const double at = random_.uniform() * (*last - *first);
    const auto after = std::partition_point(first + 1, last, [&](double end) { return end - *first <= at; });
    return after - weight_before_.begin() - 1;
  }

  // Each run is a stretch of its own, so that no read reaches over what was not chosen.
  void list(const Run& run) {
    for (std::size_t place = run.begin; place < run.end; ++place) {
      tick_();
      const Item& item = items_[place];
      stretch_ += place == run.begin || item.stretch != items_[place - 1].stretch;
      const std::size_t end = std::min(drawn_.size() + counts_[place] * sampling_.repeats, sampling_.samples);
      while (drawn_.size() < end) drawn_.push_back({item.id, copies_by_id_[item.id]++, item.bytes, stretch_});
      counts_[place] = 0;
    }
  }

  std::span<const Item> items_;
  const Sampling& sampling_;
  bool in_blocks_;
  io::Random random_;
  std::vector<std::uint32_t> counts_;  // By place, in this sweep.
  std::vector<std::uint32_t> copies_by_id_;
  std::vector<double> weight_before_;  // By place, and then the total.
  std::vector<Item> drawn_;
  std::uint32_t stretch_ = 0;
  Ticker tick_;
};

}  // namespace

std::vector<Item> draw_epoch(std::span<const Item> items, const Sampling& sampling, const EpochKey& key) {
  return Sweeps(items, sampling, key).run();
}

}  // namespace lumi_pack::load
