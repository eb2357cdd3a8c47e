#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <set>

#include "io/bytes/random.hpp"
#include "lumi_pack/rank.hpp"
#include "support/catch.hpp"
#include "support/packs.hpp"

namespace lumi_pack::test {
namespace {

std::vector<std::int64_t> own_ids(const std::vector<Seen>& batches) {
  std::vector<std::int64_t> ids;
  for (const Seen& batch : batches) ids.insert(ids.end(), batch.ids.begin(), batch.ids.end() - batch.padding);
  return ids;
}

std::vector<std::int64_t> numbers_below(std::size_t count) {
  std::vector<std::int64_t> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

Rank rank_under(const std::map<std::string, std::string>& variables) {
  struct Unset {
    const std::map<std::string, std::string>& variables;
    ~Unset() {
      for (const auto& [name, value] : variables) ::unsetenv(name.c_str());
    }
  } const unset{variables};
  for (const auto& [name, value] : variables) ::setenv(name.c_str(), value.c_str(), 1);
  return find_rank();
}

}  // namespace

TEST_CASE("ranks get equally many batches, and together each sample once") {
  io::Random random{2};
  for (const int count : {1, 2, 3, 7, 24, 61, 130}) {
    Workspace work;
    draw_classes(work.source, count, std::min(count, 3));
    for (const std::uint64_t shard_bytes : {0, 1024, 5000}) {
      pack(work.source, work.dest, {.shard_bytes = shard_bytes, .overwrite = true});
      const Dataset data(work.dest);
      for (int round = 0; round < 12; ++round) {
        LoaderOptions options{.batch_size = 1 + random.below(9),
                              .shuffle = static_cast<Shuffle>(random.below(4)),
                              .seed = random.next(),
                              .drop_last = round % 4 == 3,
                              .pad = std::array<std::optional<bool>, 3>{{{}, true, false}}[round % 3],
                              .world_size = 1 + random.below(8),
                              .window_bytes = 1ULL << random.below(20),
                              .threads = 2};
        CAPTURE(count, shard_bytes, round, options.batch_size, *options.world_size);
        if (options.drop_last && count / *options.world_size < options.batch_size) continue;
        const bool evens_out =
            !options.pad && (options.shuffle == Shuffle::off || options.shuffle == Shuffle::stored);
        const bool may_repeat =
            evens_out ? options.batch_size == 1 || count < options.world_size : options.pad != false;
        std::vector<std::int64_t> ids;
        std::set<std::size_t> lengths;
        for (options.rank = 0; options.rank < options.world_size; ++*options.rank) {
          Loader loader(data, options);
          const std::vector<Seen> batches = drain(loader);
          REQUIRE(batches.size() == loader.size());
          lengths.insert(batches.size());
          std::ranges::copy(own_ids(batches), std::back_inserter(ids));
          for (const Seen& batch : batches) {
            const std::size_t later = &batches.back() - &batch;
            if (options.drop_last || later > (evens_out ? 1 : 0))
              REQUIRE(batch.ids.size() == options.batch_size);
            REQUIRE(batch.padding <= (may_repeat && later == 0));
          }
        }
        REQUIRE(*lengths.rbegin() - *lengths.begin() <= (options.pad == false));
        if (options.shuffle != Shuffle::off) std::ranges::sort(ids);
        REQUIRE(std::ranges::adjacent_find(ids) == ids.end());
        if (!options.drop_last) REQUIRE(ids == numbers_below(count));
      }
    }
  }
}

TEST_CASE("a rank has other samples in every epoch, even from one small shard") {
  Workspace work;
  draw_classes(work.source, 90, 3);
  pack(work.source, work.dest);
  Loader loader(Dataset(work.dest), {.batch_size = 8, .rank = 1, .world_size = GENERATE(2, 5)});
  std::set<std::set<std::int64_t>> memberships;
  for (int epoch = 0; epoch < 10; ++epoch) {
    const auto ids = own_ids(drain(loader));
    memberships.emplace(ids.begin(), ids.end());
  }
  CHECK(memberships.size() == 10);
}

TEST_CASE("a peek at one batch leaves a rank in step with the others") {
  Workspace work;
  draw_classes(work.source, 20, 2);
  pack(work.source, work.dest);
  const LoaderOptions options{.batch_size = GENERATE(3U, 9U), .rank = 0, .world_size = 2};
  Loader plain(Dataset(work.dest), options);
  Loader peeking(Dataset(work.dest), options);
  for (std::uint64_t epoch = 0; epoch < 3; ++epoch) {
    (void)peeking.begin();
    CHECK((drain(peeking) == drain(plain)));
    CHECK(peeking.epoch() == epoch);
  }
}

TEST_CASE("resuming at every step, again and again, equals the unbroken run") {
  Workspace work;
  draw_classes(work.source, 23, 2, 8);
  pack(work.source, work.dest, {.shard_bytes = 3000});
  const Dataset data(work.dest);
  const LoaderOptions options{.batch_size = GENERATE(3U, 11U),
                              .transform = {RandomCrop{5}, RandomHorizontalFlip{}},
                              .shuffle = GENERATE(Shuffle::on, Shuffle::off),
                              .drop_last = GENERATE(false, true),
                              .rank = 1,
                              .world_size = 2,
                              .window_bytes = 2000};
  const bool calls_set_epoch = GENERATE(false, true);
  Loader unbroken(data, options);
  std::string state = unbroken.state_dict();
  for (std::uint64_t epoch = 0; epoch < 3; ++epoch) {
    if (calls_set_epoch) unbroken.set_epoch(epoch);
    for (const Batch& expected : unbroken) {
      CAPTURE(epoch, state);
      Loader resumed(data, options);
      resumed.load_state_dict(state);
      REQUIRE(resumed.epoch() == epoch);
      if (calls_set_epoch) resumed.set_epoch(epoch);
      if (resumed.batches_left() > 1) (void)resumed.begin();
      REQUIRE((Seen(*resumed.begin()) == Seen(expected)));
      state = resumed.state_dict();
      REQUIRE(state == unbroken.state_dict());
    }
  }
}

TEST_CASE("an evaluation that is evened out has each sample once, wherever it goes on with other ranks") {
  Workspace work;
  draw_classes(work.source, 25, 2);
  pack(work.source, work.dest);
  const Dataset data(work.dest);
  const std::size_t steps = GENERATE(1, 2);
  std::string state;
  std::vector<std::int64_t> ids;
  for (const int world_size : {3, 2}) {
    std::set<std::string> states;
    for (int rank = 0; rank < world_size; ++rank) {
      Loader loader(data, {.batch_size = 4, .shuffle = Shuffle::off, .rank = rank, .world_size = world_size});
      if (!state.empty()) loader.load_state_dict(state);
      for (std::size_t step = 0; state.empty() ? step < steps : loader.batches_left() > 0; ++step)
        std::ranges::copy(loader.next()->ids, std::back_inserter(ids));
      states.insert(loader.state_dict());
    }
    REQUIRE(states.size() == 1);
    state = *states.begin();
  }
  std::ranges::sort(ids);
  CHECK(ids == numbers_below(25));
}

TEST_CASE("one rank's state takes a job from 8 ranks to 3 to 5 within an epoch") {
  Workspace work;
  draw_classes(work.source, 203, 4);
  pack(work.source, work.dest, {.shard_bytes = 8000});
  const Dataset data(work.dest);
  const Shuffle shuffle = GENERATE(Shuffle::on, Shuffle::off);
  std::string state;
  std::vector<std::int64_t> ids;
  for (const auto [world_size, batch_size, steps] : {std::array{8, 4, 2}, {3, 7, 3}, {5, 2, 99}}) {
    std::set<std::string> states;
    for (int rank = 0; rank < world_size; ++rank) {
      Loader loader(data, {.batch_size = static_cast<std::size_t>(batch_size),
                           .shuffle = shuffle,
                           .rank = rank,
                           .world_size = world_size,
                           .window_bytes = 500U * world_size});
      if (!state.empty()) loader.load_state_dict(state);
      loader.set_epoch(4);
      std::vector<Seen> batches;
      for (const Batch& batch : loader) {
        batches.emplace_back(batch);
        if (batches.size() == steps) break;
      }
      std::ranges::copy(own_ids(batches), std::back_inserter(ids));
      states.insert(loader.state_dict());
    }
    REQUIRE(states.size() == 1);
    state = *states.begin();
  }
  std::ranges::sort(ids);
  CHECK(ids == numbers_below(203));
  CHECK(state.size() < 300);
}

TEST_CASE("state from elsewhere is refused with the reason, but another shard format is not elsewhere") {
  Workspace work;
  draw_classes(work.source, 9, 2);
  pack(work.source, work.dest);
  const std::string state = Loader(Dataset(work.dest), {}).state_dict();
  const auto refusal = [&](const LoaderOptions& options, std::string_view given) {
    return message_of<UsageError>([&] { Loader(Dataset(work.dest), options).load_state_dict(given); });
  };
  CHECK(contains(refusal({.seed = 1}, state), "another seed"));
  CHECK(contains(refusal({.subset = {{0, 1, 2, 3, 4, 5, 6, 7, 7}}}, state), "another subset"));
  CHECK(contains(refusal({.shuffle = Shuffle::off}, state), "another kind of order"));
  CHECK(contains(refusal({}, "[1]"), "not what a loader's state_dict returned"));

  pack(work.source, work.folder / "one.sqfs");
  CHECK_NOTHROW(Loader(Dataset(work.folder / "one.sqfs"), {}).load_state_dict(state));
  write_file(work.source / "c000/00000.png", picture(4, 4, 99));
  pack(work.source, work.dest, {.overwrite = true});
  CHECK(contains(refusal({}, state), "another dataset"));
}

TEST_CASE("launchers are trusted in order, and a batch script is one process") {
  CHECK(rank_under({{"SLURM_PROCID", "0"}, {"SLURM_NTASKS", "8"}}).world_size == 1);
  CHECK(
      rank_under({{"SLURM_PROCID", "2"}, {"SLURM_NTASKS", "8"}, {"SLURM_STEP_NUM_TASKS", "4"}}).world_size ==
      4);
  CHECK(rank_under({{"PMI_RANK", "5"}, {"PMI_SIZE", "6"}}).rank == 5);
  const Rank nested =
      rank_under({{"RANK", "9"}, {"WORLD_SIZE", "16"}, {"SLURM_PROCID", "1"}, {"SLURM_STEP_NUM_TASKS", "2"}});
  CHECK(nested.rank == 9);
  CHECK(contains(nested.source, "torchrun"));
  CHECK(contains(message_of<UsageError>([] { return rank_under({{"RANK", "4"}, {"WORLD_SIZE", "4"}}); }),
                 "RANK=4"));
}

}  // namespace lumi_pack::test
