#include "load/whole/route.hpp"

#include <algorithm>
#include <set>

#include "io/bytes/random.hpp"
#include "io/storage/storage.hpp"
#include "load/read_plan.hpp"
#include "support/catch.hpp"

namespace lumi_pack::test {
namespace {

using load::Mixing;

// Samples as a pack stores them: class-sorted ids in a random order, in shards of 1 GiB.
struct Stored {
  Stored(std::uint32_t count, std::uint32_t mean_bytes) {
    io::Random random{count};
    for (std::uint32_t id = 0; id < count; ++id) {
      items.push_back({id, 0, static_cast<std::uint32_t>(mean_bytes / 2 + random.below(mean_bytes))});
    }
    random.shuffle(items);
    std::vector<dataset::Record> records(count);
    for (const load::Item& item : items) {
      records[item.id] = {
          .shard = static_cast<std::uint32_t>(bytes >> 30), .offset = bytes % (1 << 30), .size = item.bytes};
      bytes += item.bytes + 80;
    }
    for (const dataset::Record& record : records) table.add("a", record);
  }

  std::vector<load::Item> items;
  dataset::FileTable table;
  std::uint64_t bytes = 0;
};

load::ReadPlan plan_reads(const Stored& stored, std::span<const load::Call> visits) {
  std::vector<load::Want> wants;
  for (const load::Call& visit : visits)
    wants.push_back(load::want_of(stored.table[visit.item.id], visit.item.bytes, visit.group, wants.size()));
  return load::plan_reads(wants, io::local_storage()->request_limits().max_bytes);
}

std::uint64_t bytes_read(const load::ReadPlan& plan) {
  std::uint64_t bytes = 0;
  for (const load::Read& read : plan.reads) bytes += read.bytes;
  return bytes;
}

}  // namespace

TEST_CASE("through any changes of world size, an epoch gives each sample once") {
  io::Random random{1};
  for (int round = 0; round < 300; ++round) {
    const Stored stored(random.below(round % 3 == 0 ? 12 : 300), 1 << random.below(20));
    const load::EpochKey key{static_cast<Mixing>(round % 3 == 0 ? random.below(3) : 1), random.next(),
                             random.below(9), std::uint64_t{1} << random.below(30)};
    CAPTURE(round);
    std::vector<load::Leg> legs;
    std::vector<int> seen(stored.items.size());
    for (int left = random.below(4); left >= 0; --left) {
      const load::Leg leg{static_cast<int>(1 + random.below(9)), left == 0 ? UINT32_MAX : random.below(12)};
      std::set<std::size_t> lengths;
      for (int rank = 0; rank < leg.world_size; ++rank) {
        const load::Route route = plan_route(stored.items, key, legs, rank, leg, true);
        lengths.insert(route.visits.size());
        for (std::size_t i = 0; i < std::min<std::uint64_t>(route.own, leg.consumed); ++i)
          ++seen[route.visits[i].item.id];
      }
      REQUIRE(lengths.size() == 1);
      legs.push_back(leg);
    }
    REQUIRE(seen == std::vector<int>(seen.size(), 1));
  }
}

TEST_CASE("batches of class-sorted data are as varied as a uniform shuffle's") {
  constexpr std::uint32_t count = 128'000;
  constexpr std::uint32_t classes = 1000;
  constexpr std::size_t batch = 250;
  const Stored stored(count, 110'000);
  double missed = 1;  // The chance that a uniform batch lacks a given class.
  for (std::size_t i = 0; i < batch; ++i) missed *= 1 - 1.0 * count / classes / (count - i);

  const int world_size = GENERATE(1, 64);
  double distinct = 0;
  for (int rank = 0; rank < world_size; ++rank) {
    const auto visits =
        plan_route(stored.items, {Mixing::blocks, 0, 0, 32 << 20}, {}, rank, {world_size}, true).visits;
    for (std::size_t start = 0; start < visits.size(); start += batch) {
      std::set<std::uint32_t> labels;
      for (std::size_t i = start; i < start + batch; ++i) labels.insert(visits[i].item.id * classes / count);
      distinct += labels.size();
    }
  }
  CHECK(distinct * batch / count >= 0.98 * classes * (1 - missed));
}

TEST_CASE("an epoch reads each byte once, in large requests, and holds no more than the window") {
  const Stored stored(60'000, 110'000);
  constexpr std::uint64_t window = 128 << 20;
  const int world_size = GENERATE(1, 32);
  std::uint64_t total = 0;
  std::vector<std::uint32_t> sizes;
  for (int rank = 0; rank < world_size; ++rank) {
    const load::Route route =
        plan_route(stored.items, {Mixing::blocks, 3, 1, window}, {}, rank, {world_size}, true);
    const load::ReadPlan plan = plan_reads(stored, route.visits);
    total += bytes_read(plan);
    std::vector<std::size_t> read_of(plan.pieces.size());  // By visit.
    for (std::size_t number = 0; number < plan.reads.size(); ++number) {
      const load::Read& read = plan.reads[number];
      for (const load::Piece& piece : std::span(plan.pieces).subspan(read.first_piece, read.piece_count))
        read_of[piece.visit] = number;
    }
    std::vector<std::uint32_t> used(plan.reads.size());
    std::uint64_t held = 0;
    std::uint64_t most_held = 0;
    for (const std::size_t number : read_of) {
      const load::Read& read = plan.reads[number];
      if (used[number]++ == 0) held += read.kept_bytes;
      most_held = std::max(most_held, held);
      if (used[number] == read.piece_count) held -= read.kept_bytes;
    }
    CHECK(most_held <= window);
    for (const load::Read& read : plan.reads) sizes.push_back(read.bytes);
  }
  CHECK(total <= 1.01 * stored.bytes);
  std::ranges::sort(sizes);
  CHECK(sizes[sizes.size() / 2] >= 2 << 20);
}

TEST_CASE("a resume rereads at most one window for each former rank") {
  const Stored stored(40'000, 110'000);
  const load::EpochKey key{Mixing::blocks, 0, 0, 64 << 20};
  const std::vector<load::Leg> before{{8, 2000}};
  const int world_size = GENERATE(3, 8);
  std::uint64_t unseen = 0;
  std::uint64_t read = 0;
  for (int rank = 0; rank < world_size; ++rank) {
    const bool same = world_size == 8;
    auto visits =
        plan_route(stored.items, key, std::span(before).first(!same), rank, {world_size}, false).visits;
    if (same) visits.erase(visits.begin(), visits.begin() + 2000);
    for (const load::Call& visit : visits) unseen += visit.item.bytes;
    read += bytes_read(plan_reads(stored, visits));
  }
  CHECK(read - unseen <= 8 * key.window_bytes);
}

TEST_CASE("the generator is SplitMix64") {
  // With no key, the state is the published first output from state 0.
  io::Random from_first_output(std::initializer_list<std::uint64_t>{});
  std::uint64_t z = 0xe220a8397b1dcdaf + 0x9e3779b97f4a7c15;
  z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
  z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
  CHECK(from_first_output.next() == (z ^ (z >> 31)));
}

}  // namespace lumi_pack::test
