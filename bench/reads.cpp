// Plans one shuffled epoch of a large made-up pack for every rank, with the loader's own code and no I/O.
// The samples have the sizes and gaps of a real pack's. Prints read / stored bytes and the median request.
#include <algorithm>
#include <iostream>
#include <string>

#include "dataset/stored_pack.hpp"
#include "io/random.hpp"
#include "load/read_plan.hpp"
#include "lumi_pack/loader.hpp"

namespace {

using namespace lumi_pack;

constexpr std::uint64_t shard_bytes = 1 << 30;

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

}  // namespace

int main(int argc, char** argv) {
  if (argc != 4) {
    std::cerr << "usage: bench_reads PACK SAMPLES WORLD_SIZE\n";
    return 2;
  }
  const dataset::StoredPack real{std::filesystem::path(argv[1])};
  const MadeUp pack =
      make_up(real.read_table(real.manifest().indexes.splits.at(0).part), std::stoul(argv[2]));
  const int world_size = std::stoi(argv[3]);
  const load::EpochKey key{.mixing = load::Mixing::blocks, .window_bytes = LoaderOptions{}.window_bytes};

  std::vector<std::uint32_t> requests;
  double total = 0;
  for (int rank = 0; rank < world_size; ++rank) {
    const load::Route route = load::plan_route(pack.items, key, {}, rank, world_size, true);
    const load::ReadPlan plan = load::plan_reads(pack.samples, route.visits, real.request_limits().max_bytes);
    for (const load::Read& read : plan.reads) total += requests.emplace_back(read.bytes);
  }
  std::ranges::sort(requests);
  std::cout << total / pack.stored_bytes << ' ' << requests[requests.size() / 2] << '\n';
}
