// Plans shuffled epochs of a large made-up pack, with the loader's own code and no I/O. The samples have the
// sizes and gaps of a real pack's. Prints read / stored bytes and the median request of one epoch. Given a
// kind of shuffle, it prints for each epoch the bytes that the nodes' page caches lack, and storage has to
// deliver.
#include <algorithm>
#include <iostream>
#include <string>

#include "dataset/stored/stored_pack.hpp"
#include "io/bytes/random.hpp"
#include "load/read_plan.hpp"
#include "lumi_pack/loader.hpp"

namespace {

using namespace lumi_pack;

constexpr std::uint64_t shard_bytes = 1 << 30;
constexpr std::uint64_t page_bytes = 4096;
constexpr int ranks_per_node = 8;

struct MadeUp {
  dataset::FileTable samples;
  std::vector<load::Item> items;
  std::uint64_t stored_bytes = 0;
};

MadeUp make_up(const dataset::FileTable& real, std::uint32_t count) {
  const std::vector<std::uint32_t> order = real.stored_order();
  io::Random random{0};
  MadeUp pack;
  while (pack.items.size() < count) {
    const std::size_t place = 1 + random.below(order.size() - 1);
    const dataset::Record before = real[order[place - 1]];
    dataset::Record record = real[order[place]];
    if (record.shard != before.shard) continue;
    const std::uint64_t lead = record.offset - (before.offset + before.size);
    record.shard = pack.stored_bytes / shard_bytes;
    record.offset = pack.stored_bytes % shard_bytes + lead;
    pack.stored_bytes += lead + record.size;
    pack.items.push_back({.id = static_cast<std::uint32_t>(pack.items.size()),
                          .bytes = static_cast<std::uint32_t>(record.size)});
    pack.samples.add("", record);
  }
  return pack;
}

// A node's memory holds all that its ranks have read. A few nodes stand for all.
void print_bytes_from_storage(const MadeUp& pack, load::EpochKey key, int world_size, int epochs,
                              std::uint64_t max_read_bytes) {
  const int nodes = world_size / ranks_per_node;
  std::vector<std::vector<bool>> caches(std::min(nodes, 2),
                                        std::vector<bool>(pack.stored_bytes / page_bytes + 1));
  for (key.epoch = 0; key.epoch < epochs; ++key.epoch) {
    double missed = 0;
    for (int rank = 0; rank < ranks_per_node * std::ssize(caches); ++rank) {
      std::vector<bool>& cache = caches[rank / ranks_per_node];
      const load::Route route = load::plan_route(pack.items, key, {}, rank, {world_size}, true);
      for (const load::Read& read : load::plan_reads(pack.samples, route.visits, max_read_bytes).reads) {
        const std::uint64_t start = read.shard * shard_bytes + read.offset;
        const auto first = cache.begin() + start / page_bytes;
        const auto last = cache.begin() + (start + read.bytes - 1) / page_bytes + 1;
        missed += std::count(first, last, false);
        std::fill(first, last, true);
      }
    }
    std::cout << missed * page_bytes * nodes / caches.size() << ' ';
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 4 && argc != 6) {
    std::cerr << "usage: bench_reads PACK SAMPLES WORLD_SIZE [on|local EPOCHS]\n";
    return 2;
  }
  const dataset::StoredPack real{std::filesystem::path(argv[1])};
  const MadeUp pack =
      make_up(real.read_table(real.manifest().indexes.splits.at(0).part), std::stoul(argv[2]));
  const int world_size = std::stoi(argv[3]);
  load::EpochKey key{.mixing = load::Mixing::blocks, .window_bytes = LoaderOptions{}.window_bytes};
  if (argc == 6) {
    key.local = std::string(argv[4]) == "local";
    print_bytes_from_storage(pack, key, world_size, std::stoi(argv[5]), real.request_limits().max_bytes);
    return 0;
  }

  std::vector<std::uint32_t> requests;
  double total = 0;
  for (int rank = 0; rank < world_size; ++rank) {
    const load::Route route = load::plan_route(pack.items, key, {}, rank, {world_size}, true);
    const load::ReadPlan plan = load::plan_reads(pack.samples, route.visits, real.request_limits().max_bytes);
    for (const load::Read& read : plan.reads) total += requests.emplace_back(read.bytes);
  }
  std::ranges::sort(requests);
  std::cout << total / pack.stored_bytes << ' ' << requests[requests.size() / 2] << '\n';
}
