// The planner for large splits, on small ones.
#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <set>

#include "io/bytes/random.hpp"
#include "load/even_sort.hpp"
#include "load/paged/number_set.hpp"
#include "load/paged/sequence.hpp"
#include "load/selector.hpp"
#include "support/catch.hpp"

namespace lumi_pack::test {
namespace {

class NoShards final : public dataset::ShardReader {
 public:
  void read(std::uint32_t /*shard*/, std::uint64_t /*offset*/,
            std::span<std::uint8_t> /*out*/) const override {
    FAIL("a planner reads no sample");
  }
  io::RequestLimits request_limits() const override { return {1, 1 << 20}; }
  std::string location(std::uint32_t /*shard*/) const override { return ""; }
  void diagnose(std::uint32_t /*shard*/) const override {}
};

constexpr std::uint64_t sample_bytes = 110'000;

// Each part is stored in a random order. Every third picture is tall.
std::shared_ptr<dataset::Split> stored_split(const std::vector<std::uint32_t>& parts,
                                             const std::function<int(std::uint32_t)>& label_of = {}) {
  const auto split = std::make_shared<dataset::Split>();
  dataset::FileTable table;
  for (const std::uint32_t count : parts) {
    std::vector<std::uint64_t> places(count);
    std::iota(places.begin(), places.end(), table.size());
    io::Random{count}.shuffle(places);
    for (const std::uint64_t place : places) {
      table.add("a", {.offset = place * sample_bytes,
                      .size = sample_bytes,
                      .label = label_of ? label_of(table.size()) : 0,
                      .shape = {table.size() % 3 == 0 ? 30 : 10, 20, 3}});
    }
    if (parts.size() > 1) split->parts.push_back({.end = table.size(), .shuffled = true});
  }
  split->samples = dataset::index_of(std::move(table));
  split->store = std::make_shared<NoShards>();
  split->shuffles = split->stored_shuffled = true;
  split->choose({split->schema.fields[0]}, {});
  return split;
}

// The ids of a rank's own turns, from `first` on.
std::vector<std::uint64_t> walked_ids(const dataset::Split& split, const load::Order& order,
                                      const load::Journey& journey, std::uint64_t first = 0) {
  const auto way = order.way(journey);
  way->start_at(first);
  std::vector<std::uint64_t> ids;
  for (std::uint64_t i = first; i < way->size; ++i) {
    const load::Turn turn = way->next();
    CHECK_FALSE((turn.repeat >= load::padding_repeat) != (i >= way->own));
    if (i < way->own)
      ids.push_back(way->by_id ? turn.place : split.samples->rows_at({&turn.place, 1}, {})[0].id);
  }
  return ids;
}

std::vector<std::uint64_t> epoch_ids(const std::shared_ptr<dataset::Split>& split,
                                     const LoaderOptions& options, std::uint64_t epoch = 0,
                                     bool in_pages = true) {
  const load::Leg leg{1, 0, options.buckets.empty() ? 0 : options.batch_size};
  return walked_ids(*split, *load::select(split, options, split->size(), in_pages).order,
                    {.epoch = epoch, .window_bytes = options.window_bytes, .leg = leg});
}

LoaderOptions any_options(io::Random& random, std::uint64_t samples) {
  LoaderOptions options{.shuffle = static_cast<Shuffle>(random.below(5))};
  if (random.below(3) == 0) {
    for (std::size_t& id : options.subset.emplace(1 + random.below(2 * samples))) id = random.below(samples);
  }
  if (random.below(3) == 0) options.buckets = {{3, 2}, {1, 2}, {1, 9}};
  if (options.shuffle != Shuffle::automatic) return options;
  const std::size_t count = options.subset ? options.subset->size() : samples;
  options.samples_per_epoch = 3 + random.below(3 * count);
  options.repeats = 1 + random.below(3);
  options.balanced = random.below(3) == 0;
  if (!options.balanced && random.below(2) == 0) {
    for (double& weight : options.weights.emplace(count)) weight = static_cast<double>(random.below(3));
    options.weights->front() = 1;
  }
  return options;
}

}  // namespace

TEST_CASE("a permutation has each number once") {
  for (const std::uint64_t size : {1, 2, 63, 64, 65, 1000}) {
    std::set<std::uint64_t> numbers;
    for (std::uint64_t i = 0; i < size; ++i) numbers.insert(load::Permutation(size, size)(i));
    CHECK(numbers.size() == size);
    CHECK(*numbers.rbegin() == size - 1);
  }
}

TEST_CASE("a set of numbers counts and finds them as a sorted list does") {
  io::Random random{1};
  for (const std::uint64_t bound : {1, 64, 511, 512, 513, 100'000}) {
    load::NumberSet set(bound);
    std::set<std::uint64_t> listed;
    for (int i = 0; i < 300; ++i) {
      const std::uint64_t number = random.below(bound);
      CHECK(set.insert(number) == listed.insert(number).second);
    }
    set.seal();
    CHECK((set.size() == listed.size() && set.count_below(bound) == listed.size()));
    std::uint64_t below = 0;
    for (const std::uint64_t number : listed) {
      CHECK((set.nth(below) == number && set.count_below(number) == below));
      CHECK((number + 1 == bound || set.contains(number + 1) == listed.contains(number + 1)));
      ++below;
    }
  }
}

TEST_CASE("the sort for evenly spread numbers sorts any") {
  using Pair = std::pair<std::uint64_t, std::uint64_t>;
  io::Random random{1};
  for (int round = 0; round < 300; ++round) {
    std::vector<Pair> pairs(random.below(round < 200 ? 5 : 200));
    for (Pair& pair : pairs) pair = {random.next() >> (round % 2 * random.below(64)), random.next()};
    std::vector<Pair> expected = pairs;
    std::ranges::sort(expected);
    load::even_sort(pairs, &Pair::first, &Pair::second);
    CHECK(pairs == expected);
  }
}

TEST_CASE("in pages, an epoch has each id as often as the subset has it") {
  const auto split = stored_split({2000, 1, 3000});
  io::Random random{3};
  for (const std::size_t count : {1, 40, 4000, 20'000}) {
    std::vector<std::uint64_t> subset(count);
    for (std::uint64_t& id : subset) id = random.below(split->size());
    std::vector<std::uint64_t> ids = epoch_ids(split, {.subset = subset});
    std::ranges::sort(subset);
    std::ranges::sort(ids);
    CHECK(ids == subset);
  }
}

TEST_CASE("in pages, lent weights that are changed stop the epoch") {
  const auto split = stored_split({3000});
  std::vector<double> weights(3000, 1);
  const auto order = load::select(split, {.lent_weights = Lent<double>{weights}}, 3000, true).order;
  const load::Journey journey{.window_bytes = 64 << 20};
  CHECK(walked_ids(*split, *order, journey).size() == 3000);
  weights[1234] = GENERATE(0., 1.001, NAN);
  CHECK(contains(message_of<UsageError>([&] { return walked_ids(*split, *order, journey); }),
                 "weights were changed"));
}

TEST_CASE("a release's state keeps its planner on a large split for its epoch, even if that has not begun") {
  const auto split = stored_split({load::most_whole_samples + 1});
  load::Selector selector(split, {.subset = std::vector<std::size_t>{5, 1, 300'000}});
  load::Identity old = selector.newest().identity;
  CHECK(old.order_version == load::paged_order_version);
  old.order_version = 2;
  const load::Position at = selector.restore(load::save_state(old, {.epoch = 3, .window_bytes = 1 << 20}));
  CHECK(selector.at(at).identity.order_version == load::whole_order_version);
  CHECK(selector.at({.epoch = 4}).identity.order_version == load::paged_order_version);
}

TEST_CASE("an epoch in pages resumes exactly, and has the same samples through any changes of world size") {
  io::Random random{2};
  for (int round = 0; round < 200; ++round) {
    CAPTURE(round);
    std::vector<std::uint32_t> parts(1 + random.below(round % 10 == 0 ? 30 : 3));
    for (std::uint32_t& count : parts)
      count = 1 + random.below(round % 3 == 0 ? 6 : round % 25 == 1 ? 4000 : 200);
    const auto split = stored_split(parts, [](std::uint32_t id) { return id % 7 / 3; });
    split->stored_shuffled = random.below(4) > 0;
    const LoaderOptions options = any_options(random, split->size());
    const auto order = load::select(split, options, split->size(), true).order;
    load::Journey journey{random.next(), random.below(9), sample_bytes << random.below(12)};
    journey.pad = true;

    std::multiset<std::uint64_t> unbroken;
    std::multiset<std::uint64_t> seen;
    for (int left = random.below(4); left >= 0; --left) {
      const int ranks = 1 + random.below(9);
      journey.leg = {ranks, left == 0 ? UINT32_MAX : random.below(order->samples() / ranks / 2 + 3),
                     options.buckets.empty() ? 0 : 1 + random.below(9)};
      for (journey.rank = 0; journey.rank < ranks; ++journey.rank) {
        const std::vector<std::uint64_t> ids = walked_ids(*split, *order, journey);
        const std::size_t first = random.below(ids.size() + 1);
        REQUIRE(walked_ids(*split, *order, journey, first) == std::vector(ids.begin() + first, ids.end()));
        if (journey.earlier.empty()) unbroken.insert(ids.begin(), ids.end());
        seen.insert(ids.begin(), ids.begin() + std::min(ids.size(), journey.leg.consumed));
      }
      journey.earlier.push_back(journey.leg);
    }
    REQUIRE(seen.size() == order->samples());
    REQUIRE(seen == unbroken);
    if (options.samples_per_epoch) continue;
    std::vector<std::size_t> all(split->size());
    std::iota(all.begin(), all.end(), 0);
    all = options.subset.value_or(all);
    REQUIRE(seen == std::multiset(all.begin(), all.end()));
  }
}

TEST_CASE("the planner in pages parts neighbours as well as the one that lists all samples") {
  const auto split = stored_split({40'000});
  constexpr std::size_t batch = 250;
  // The pairs of samples that share a batch in both of two epochs.
  const auto pairs = [&](bool in_pages) {
    std::vector<std::size_t> batch_of(split->size());
    const auto before = epoch_ids(split, {}, 0, in_pages);
    for (std::size_t i = 0; i < before.size(); ++i) batch_of[before[i]] = i / batch;
    std::map<std::pair<std::size_t, std::size_t>, int> counts;
    const auto after = epoch_ids(split, {}, 1, in_pages);
    double total = 0;
    for (std::size_t i = 0; i < after.size(); ++i) total += counts[{batch_of[after[i]], i / batch}]++;
    return total;
  };
  CHECK(pairs(true) <= 1.1 * pairs(false));
}

TEST_CASE("every stretch of an epoch in pages has its share of a small part") {
  const auto ids = epoch_ids(stored_split({19'000, 1000}), {.window_bytes = 64 << 20});
  for (auto first = ids.begin(); first != ids.end(); first += 2000)
    CHECK(std::abs(std::count_if(first, first + 2000, [](std::uint64_t id) { return id >= 19'000; }) - 100) <=
          25);
}

TEST_CASE("in pages, a sample's chance is its share of all weight") {
  const auto split = stored_split({5000, 1000}, [](std::uint32_t id) {
    return id < 5400 ? 0 : id < 5990 ? 1 : 2;
  });
  LoaderOptions options{.balanced = GENERATE(true, false), .samples_per_epoch = GENERATE(1000, 12'000)};
  if (GENERATE(true, false)) {
    options.subset.emplace(6000);
    std::iota(options.subset->rbegin(), options.subset->rend(), 0);
  }
  std::array<double, 3> shares{1. / 3, 1. / 3, 1. / 3};
  const auto kind = [](std::uint64_t id) { return (id >= 5400) + (id >= 5990); };
  if (!options.balanced) {
    options.weights.emplace();
    for (std::size_t i = 0; i < 6000; ++i)
      options.weights->push_back(std::array{0., 1., 177.}[kind(options.subset ? (*options.subset)[i] : i)]);
    shares = {0, 0.25, 0.75};
  }
  std::array<double, 3> counts{};
  for (std::uint64_t epoch = 0; epoch * *options.samples_per_epoch < 24'000; ++epoch)
    for (const std::uint64_t id : epoch_ids(split, options, epoch)) ++counts[kind(id)];
  for (int i = 0; i < 3; ++i) CHECK(std::abs(counts[i] / 24'000 - shares[i]) <= (shares[i] > 0 ? 0.02 : 0));
}

TEST_CASE("in pages and without weights, no sample comes more than one draw more often than another") {
  std::map<std::uint64_t, int> counts;
  for (const std::uint64_t id :
       epoch_ids(stored_split({700, 300}), {.samples_per_epoch = 4500, .repeats = 3}))
    ++counts[id];
  CHECK(counts.size() == 1000);
  CHECK(std::ranges::all_of(counts, [](const auto& each) { return each.second == 3 || each.second == 6; }));
}

TEST_CASE("in pages, only the last batches mix buckets") {
  const auto ids = epoch_ids(stored_split({5003}), {.batch_size = 10, .buckets = {{3, 2}, {1, 2}}});
  for (auto first = ids.begin(); first + 20 < ids.end(); first += 10)
    CHECK(std::count_if(first, first + 10, [](std::uint64_t id) { return id % 3 == 0; }) % 10 == 0);
}

}  // namespace lumi_pack::test
