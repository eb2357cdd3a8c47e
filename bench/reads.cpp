// Plans shuffled epochs of a large made-up pack, with the loader's own code and no I/O. The samples have the
// sizes and gaps of a real pack's. Prints read / stored bytes and the median request of one epoch. Given a
// kind of shuffle, it prints for each epoch the bytes that the nodes' page caches lack, and storage has to
// deliver.
#include <algorithm>
#include <iostream>
#include <string>

#include "dataset/stored/stored_pack.hpp"
#include "io/bytes/random.hpp"
#include "made_up.hpp"

namespace {

using namespace lumi_pack;

constexpr std::uint64_t page_bytes = 4096;
constexpr int ranks_per_node = 8;

std::vector<bench::Stored> draw_sizes(const dataset::FileTable& real, std::uint32_t count) {
  const std::vector<std::uint32_t> order = real.stored_order();
  io::Random random{0};
  std::vector<bench::Stored> sizes;
  while (sizes.size() < count) {
    const std::size_t place = 1 + random.below(order.size() - 1);
    const dataset::Record before = real[order[place - 1]];
    const dataset::Record record = real[order[place]];
    if (record.shard == before.shard)
      sizes.push_back({record.offset - (before.offset + before.size), record.size});
  }
  return sizes;
}

// A node's memory holds all that its ranks have read. A few nodes stand for all.
void print_bytes_from_storage(const bench::MadeUp& pack, const load::Selector& selector, load::Position at,
                              int world_size, int epochs) {
  const int nodes = world_size / ranks_per_node;
  std::vector<std::vector<bool>> caches(
      std::min(nodes, 2), std::vector<bool>(pack.index->start_of(pack.index->size()) / page_bytes + 1));
  for (at.epoch = 0; at.epoch < epochs; ++at.epoch) {
    double missed = 0;
    for (int rank = 0; rank < ranks_per_node * std::ssize(caches); ++rank) {
      std::vector<bool>& cache = caches[rank / ranks_per_node];
      for (const io::Range& read : pack.pass(selector, at, {rank, world_size})) {
        const auto first = cache.begin() + read.offset / page_bytes;
        const auto last = cache.begin() + (read.offset + read.bytes - 1) / page_bytes + 1;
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
  const std::uint32_t count = std::stoul(argv[2]);
  const bench::MadeUp pack(draw_sizes(real.read_table(real.manifest().indexes.splits.at(0).part), count),
                           count);
  const int world_size = std::stoi(argv[3]);
  const LoaderOptions options{.shuffle = argc == 6 && std::string(argv[4]) == "local" ? Shuffle::local
                                                                                      : Shuffle::on};
  const load::Selector selector(pack.split, options);
  const load::Position start{.window_bytes = options.window_bytes};
  if (argc == 6) {
    print_bytes_from_storage(pack, selector, start, world_size, std::stoi(argv[5]));
    return 0;
  }

  std::vector<std::uint32_t> requests;
  double total = 0;
  for (int rank = 0; rank < world_size; ++rank) {
    for (const io::Range& read : pack.pass(selector, start, {rank, world_size}))
      total += requests.emplace_back(read.bytes);
  }
  std::ranges::sort(requests);
  std::cout << total / pack.index->start_of(count) << ' ' << requests[requests.size() / 2] << '\n';
}
