#include <sys/wait.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <thread>

#include "support/catch.hpp"
#include "support/packs.hpp"

namespace lumi_pack::test {
namespace {

namespace fs = std::filesystem;

std::atomic<int> calls_left;
std::atomic<bool> kills;

bool due() {
  if (--calls_left != 0) return false;
  if (kills) ::raise(SIGKILL);
  errno = ENOSPC;
  return true;
}

// Makes the Nth write, sync, close or rename fail, or end the process.
void break_call(int number, bool kill) {
  calls_left = number;
  kills = kill;
  io::SystemCalls& calls = io::system_calls();
  calls.pwrite = [](int file, const void* data, size_t count, off_t at) {
    return due() ? -1 : ::pwrite(file, data, count, at);
  };
  calls.fsync = [](int) { return due() ? -1 : 0; };
  calls.close = [](int file) { return ::close(file) != 0 || due() ? -1 : 0; };
  calls.rename = [](const char* from, const char* to) { return due() ? -1 : ::rename(from, to); };
}

// The number of samples, all of which are read; 0 if it does not open.
std::size_t readable_samples(const fs::path& path) {
  std::optional<Dataset> data;
  try {
    data.emplace(path);
  } catch (const Error&) {
    return 0;
  }
  for (std::size_t id = 0; id < data->size(); ++id) (void)data->read(id);
  REQUIRE(verify(path).problems.empty());
  return data->size();
}

// Returns whether the call came before the work was done.
bool run_until_broken(const std::function<void()>& work, const fs::path& dest, int call, bool kill) {
  if (!kill) {
    break_call(call, false);
    try {
      work();
    } catch (const IoError& error) {
      REQUIRE(contains(error.what(), dest.parent_path().string()));
      REQUIRE(contains(error.what(), "No space left on device"));
      return true;
    }
    REQUIRE(calls_left.exchange(0) > 0);
    return false;
  }
  const pid_t child = ::fork();
  if (child == 0) {
    break_call(call, true);
    work();
    ::_exit(0);
  }
  int status = 0;
  ::waitpid(child, &status, 0);
  REQUIRE((status == 0 || status == SIGKILL));
  return status != 0;
}

struct Stop {};

PackOptions stopping_after(std::uint64_t files, PackOptions options) {
  // The handler is called every 100 ms, so the writes have to be slow enough for it to see each shard.
  options.progress = [files](const Progress& progress) {
    if (progress.stage != "packing") return;
    if (progress.files >= files) throw Stop{};
    std::this_thread::sleep_for(std::chrono::milliseconds(101));
  };
  return options;
}

}  // namespace

TEST_CASE("whichever call fails or is killed, DEST holds the old pack or the new, and a rerun ends the same",
          "[.slow]") {
  Workspace work;
  draw_classes(work.source / "train", 12, 2);
  draw_classes(work.source / "val", 2, 2);
  draw_classes(work.folder / "old/train", 5, 2);
  draw_classes(work.folder / "old/test", 2, 2);
  const bool kill = GENERATE(false, true);
  const bool overwrite = GENERATE(false, true);
  const auto [format, name] = GENERATE(
      table<std::string, std::string>({{"zip", "a"}, {"hdf5", "a"}, {"squashfs", "a"}, {"", "a.zip"}}));
  PackOptions options{.format = format, .shard_bytes = format.empty() ? 0U : 2000U, .overwrite = overwrite};
  const fs::path dest = work.dest / name;
  pack(work.source, dest, options);
  const Files expected = files_in(work.dest);

  int call = 1;
  for (;; ++call) {
    CAPTURE(kill, overwrite, format, call);
    fs::remove_all(work.dest);
    if (overwrite) pack(work.folder / "old", dest);
    if (!run_until_broken([&] { pack(work.source, dest, options); }, dest, call, kill)) break;
    const std::size_t samples = readable_samples(dest);
    REQUIRE((samples == 12 || samples == (overwrite ? 5 : 0)));
    if (samples != 12 || exists(dest / ".lumi-pack-ready")) pack(work.source, dest, options);
    REQUIRE((files_in(work.dest) == expected));
  }
  CHECK(call > (format.empty() ? 3 : 30));
}

TEST_CASE(
    "whichever call of an append fails or is killed, the pack is old or whole, and a rerun ends the same",
    "[.slow]") {
  Workspace work;
  draw_classes(work.folder / "old", 5, 2);
  draw_classes(work.source / "train", 7, 3);
  const bool kill = GENERATE(false, true);
  const auto add = [&] { append(work.dest, work.source, {.shard_bytes = 2000}); };
  pack(work.folder / "old", work.dest);
  add();
  const Files expected = files_in(work.dest);

  int call = 1;
  for (;; ++call) {
    CAPTURE(kill, call);
    fs::remove_all(work.dest);
    pack(work.folder / "old", work.dest);
    if (!run_until_broken(add, work.dest, call, kill)) break;
    const std::size_t samples = readable_samples(work.dest);
    REQUIRE((samples == 5 || samples == 12));
    add();
    REQUIRE((files_in(work.dest) == expected));
  }
  CHECK(call > 20);
}

TEST_CASE("an append gives way to one that commits while it lists its source") {
  Workspace work;
  draw_classes(work.folder / "old", 5, 2);
  draw_classes(work.folder / "rival/train", 3, 1);
  draw_classes(work.source / "val", 2, 1);
  pack(work.folder / "old", work.dest);
  PackOptions options;
  options.progress = [&](const Progress& progress) {
    if (progress.stage == "listing") append(work.dest, work.folder / "rival");
  };
  CHECK(
      contains(message_of<UsageError>([&] { return append(work.dest, work.source, options); }), "gave way"));
  CHECK(readable_samples(work.dest) == 8);
  CHECK(append(work.dest, work.source).info.value_or(Info{}).splits.size() == 2);
}

TEST_CASE("a rerun keeps finished shards, unless the source or the options changed") {
  Workspace work;
  draw_classes(work.source, 6, 2);
  PackOptions options{.shard_bytes = 1024};
  CHECK_THROWS_AS(pack(work.source, work.dest, stopping_after(4, options)), Stop);
  CHECK(contains(message_of<DataError>([&] { return Dataset(work.dest); }), "is not completely packed"));

  const int change = GENERATE(0, 1, 2);
  if (change == 1) options.seed = 1;
  if (change == 2) {
    const fs::path file = work.source / "c000/00000.png";
    write_file(file, picture(4, 4, 77));
    fs::last_write_time(file, fs::last_write_time(file) + std::chrono::seconds(1));
  }
  CHECK((pack(work.source, work.dest, options).kept_shards > 0) == (change == 0));
  CHECK(contains(work.log.text, "changed since an unfinished run") == (change != 0));
  pack(work.source, work.folder / "unbroken", options);
  CHECK((files_in(work.dest) == files_in(work.folder / "unbroken")));
}

TEST_CASE("only files that lumi-pack wrote are ever replaced") {
  Workspace work;
  draw_classes(work.source, 6, 2);
  const auto refusal = [&](const fs::path& dest) {
    const Files before = files_in(work.folder.path());
    const std::string message =
        message_of<UsageError>([&] { return pack(work.source, dest, {.overwrite = true}); });
    CHECK((files_in(work.folder.path()) == before));
    return message;
  };
  CHECK(contains(refusal(work.source / "c000/packed"), "lies inside the source"));
  CHECK(contains(refusal(work.source / ""), "lies inside the source"));
  for (const char* name : {"manifest.json", "train-00000.zip", "train.index"}) {
    write_file(work.folder / "theirs" / name, "{}");
    CHECK(contains(refusal(work.folder / "theirs"), std::string(name) + ": is in the way"));
    fs::remove_all(work.folder / "theirs");
  }
  write_file(work.folder / "theirs.zip", "PK");
  CHECK(contains(refusal(work.folder / "theirs.zip"), "is in the way"));

  write_file(work.dest / "notes.txt", "mine");
  write_file(work.dest / "train-00007.zip", "mine");
  pack(work.source, work.dest, {.shard_bytes = 1024});
  CHECK(contains(message_of<UsageError>([&] { return pack(work.source, work.dest); }), "--overwrite"));
  if (GENERATE(false, true)) fs::remove(work.dest / "manifest.json");
  pack(work.source, work.dest, {.format = "hdf5", .overwrite = true});
  std::vector<std::string> names;
  for (const auto& [name, bytes] : files_in(work.dest)) names.push_back(name);
  CHECK(names == std::vector<std::string>{"manifest.json", "notes.txt", "other-files.table", "train-00000.h5",
                                          "train-00007.zip", "train.index"});
}

TEST_CASE("of two packs that race for one DEST, the one that reports success is there whole") {
  Workspace work;
  draw_classes(work.folder / "0", 10, 2);
  draw_classes(work.folder / "1", 11, 2);
  const fs::path dest = work.dest / GENERATE("a", "a.zip");
  for (int round = 0; round < 40; ++round) {
    std::array<bool, 2> won{};
    const auto race = [&](int who) {
      std::this_thread::sleep_for(std::chrono::microseconds(who * round * 60));
      try {
        won[who] = pack(work.folder / std::to_string(who), dest).info.has_value();
      } catch (const Error&) {
        won[who] = false;
      }
    };
    std::thread other(race, 1);
    race(0);
    other.join();
    REQUIRE(!(won[0] && won[1]));
    if (won[0] || won[1]) REQUIRE(readable_samples(dest) == (won[0] ? 10 : 11));
    fs::remove_all(work.dest);
  }
}

}  // namespace lumi_pack::test
