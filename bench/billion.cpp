// A simulation of one rank's pass over a made-up split of photos, as a job with that many ranks would have
// written it: with one section for each. With FORMER_WORLD_SIZE, it goes on from the middle of an epoch on so
// many ranks. Prints what the rank's planning cost, as JSON.
#include <fmt/format.h>
#include <sys/resource.h>

#include <ctime>

#include "io/bytes/random.hpp"
#include "made_up.hpp"

using namespace lumi_pack;

int main(int argc, char** argv) {
  if (argc != 4 && argc != 5) {
    fmt::print(stderr, "usage: bench_billion SAMPLES WORLD_SIZE RANK [FORMER_WORLD_SIZE]\n");
    return 2;
  }
  const std::uint64_t samples = std::stoul(argv[1]);
  const Rank rank{std::stoi(argv[3]), std::stoi(argv[2])};
  std::vector<bench::Stored> pattern(10'007);
  io::Random random{0};
  for (bench::Stored& each : pattern) each = {64, 10'000 + random.below(40'000)};
  const bench::MadeUp pack(pattern, samples);
  for (int task = 1; task <= rank.world_size; ++task)
    pack.split->parts.push_back({.end = dataset::share_of(samples, task, rank.world_size), .shuffled = true});

  const LoaderOptions options;
  load::Position at{.window_bytes = options.window_bytes};
  if (argc == 5) at.legs.push_back({std::stoi(argv[4]), samples / std::stoi(argv[4]) / 2});
  const auto start = load::Clock::now();
  std::chrono::duration<double> first_batch{};
  std::uint64_t given = 0;
  const auto requests = pack.pass(load::Selector(pack.split, options), at, rank, [&](std::uint64_t /*id*/) {
    if (++given == 256) first_batch = load::Clock::now() - start;
  });
  rusage usage{};
  ::getrusage(RUSAGE_SELF, &usage);
  fmt::print(R"({{"samples": {}, "rows": {}, "requests": {}, "first": {}, "cpu": {}, "memory": {}}})", given,
             pack.index->rows_read.load(), requests.size(), first_batch.count(),
             1.0 * std::clock() / CLOCKS_PER_SEC, usage.ru_maxrss * 1024);
}
