#include <sys/resource.h>
#include <sys/wait.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <future>
#include <set>
#include <thread>

#include "io/local/paths.hpp"
#include "support/catch.hpp"
#include "support/packs.hpp"

namespace lumi_pack::test {

TEST_CASE("the same seed gives the same bytes from every format and at any thread count") {
  Workspace work;
  draw_classes(work.source, 30, 3, 200, "jpeg");
  LoaderOptions options{
      .batch_size = 7, .transform = {RandomResizedCrop{24}, RandomHorizontalFlip{}}, .window_bytes = 200'000};
  std::vector<Seen> first;
  for (const std::string& format : all_formats) {
    pack(work.source, work.dest,
         {.format = format, .shard_bytes = format == "zip" ? 0U : 150'000U, .overwrite = true});
    for (const int threads : {1, 2, 7}) {
      options.threads = options.prefetch_batches = threads;
      Loader loader(Dataset(work.dest), options);
      if (first.empty()) first = drain(loader);
      loader.set_epoch(0);
      CHECK((drain(loader) == first));
      CHECK((drain(loader) != first));
    }
  }
  options.seed = 1;
  Loader other(Dataset(work.dest), options);
  CHECK((drain(other) != first));
}

TEST_CASE("batches hold the right pixels and labels, and outlive their loader") {
  Workspace work;
  draw_classes(work.source, 12, 3, 300);
  pack(work.source, work.dest);
  std::vector<Batch> batches;
  {
    Loader loader(Dataset(work.dest),
                  {.subset = {{11, 3, 3, 0, 7, 8, 9, 1}}, .channels_last = true, .prefetch_batches = 1});
    for (Batch& batch : loader) batches.push_back(std::move(batch));
    CHECK(loader.stats().images == 8);
    CHECK(loader.stats().bytes_read >= 7 * 270'000);
  }
  REQUIRE(batches.size() == 8);
  for (const Batch& batch : batches) {
    CHECK((Seen(batch).pixels == random_bytes(270'000, batch.ids[0])));
    CHECK(batch.labels[0] == batch.ids[0] / 4);
  }
}

TEST_CASE("views and repeats of one picture are augmented differently") {
  Workspace work;
  draw_classes(work.source, 1, 1, 64);
  pack(work.source, work.dest);
  Loader loader(Dataset(work.dest),
                {.batch_size = 2, .views = {{RandomCrop{4}}, {RandomCrop{4}}}, .subset = {{0, 0}}});
  const io::Bytes pixels = drain(loader).at(0).pixels;
  std::set<io::Bytes> crops;
  for (auto crop = pixels.begin(); crop != pixels.end(); crop += 48) crops.emplace(crop, crop + 48);
  CHECK(crops.size() == 4);
}

TEST_CASE("pictures of different sizes are refused by name unless the loader is ragged") {
  Workspace work;
  write_file(work.source / "a/1.png", picture(4, 6, 1));
  write_file(work.source / "a/2.png", picture(5, 3, 2));
  pack(work.source, work.dest);
  Loader stacked(Dataset(work.dest), {.batch_size = 2, .shuffle = Shuffle::off});
  CHECK(contains(message_of<UsageError>([&] { return stacked.next(); }),
                 "a/1.png comes out 6x4 and a/2.png comes out 3x5"));
  Loader ragged(Dataset(work.dest), {.batch_size = 2, .shuffle = Shuffle::off, .ragged = true});
  CHECK(drain(ragged).at(0).pixels.size() == 3 * (24 + 15));
}

TEST_CASE("memory that somebody still reads is never written again") {
  Workspace work;
  draw_classes(work.source, 40, 2, 16);
  pack(work.source, work.dest);
  // As with a GPU, memory is reused as soon as its last owner lets go, and a late copy is such an owner.
  std::mutex mutex;
  std::vector<std::unique_ptr<io::Bytes>> idle;
  const auto caller = std::this_thread::get_id();
  const Allocator recycle = [&](std::size_t bytes) {
    REQUIRE(std::this_thread::get_id() == caller);
    const std::scoped_lock lock(mutex);
    if (idle.empty()) idle.push_back(std::make_unique<io::Bytes>(bytes));
    io::Bytes* buffer = idle.back().release();
    idle.pop_back();
    return std::shared_ptr<std::uint8_t>(buffer->data(), [&, buffer](std::uint8_t*) {
      std::ranges::fill(*buffer, 0xdd);
      const std::scoped_lock returning(mutex);
      idle.emplace_back(buffer);
    });
  };
  Loader loader(Dataset(work.dest), {.channels_last = true, .allocator = recycle});
  std::vector<std::future<bool>> copies;
  for (Batch& batch : loader) {
    copies.push_back(
        std::async(std::launch::async, [data = batch.images().data, id = batch.ids[0]]() mutable {
          std::this_thread::sleep_for(std::chrono::milliseconds(id % 5));
          const auto held = std::move(data);
          return io::Bytes(held.get(), held.get() + 768) == random_bytes(768, id);
        }));
  }
  for (auto& copy : copies) CHECK(copy.get());
}

TEST_CASE("a damaged sample is an error that names it, on this and every later call") {
  Workspace work;
  draw_classes(work.source, 10, 2);
  pack(work.source, work.dest);
  damage(work.dest, picture(4, 4, 5));
  Loader loader(Dataset(work.dest), {.batch_size = 2, .shuffle = Shuffle::off});
  CHECK(loader.next());
  CHECK(loader.next());
  for (int call = 0; call < 2; ++call) {
    CHECK(contains(message_of<DataError>([&] { return loader.next(); }),
                   "train-00000.zip: c001/00005.png fails its checksum"));
  }
}

TEST_CASE("max_bad_samples replaces that many damaged samples in their slots, and no more") {
  Workspace work;
  draw_classes(work.source, 10, 2);
  pack(work.source, work.dest);
  for (const int id : {2, 7}) damage(work.dest, picture(4, 4, id));
  LoaderOptions options{.shuffle = Shuffle::off, .channels_last = true, .max_bad_samples = 2};
  Loader loader(Dataset(work.dest), options);
  for (int epoch = 0; epoch < 2; ++epoch) {
    const std::vector<Seen> batches = drain(loader);
    REQUIRE(batches.size() == 10);
    for (int slot = 0; slot < 10; ++slot) {
      const std::int64_t id = batches[slot].ids[0];
      CHECK((id == slot) == (slot != 2 && slot != 7));
      CHECK(batches[slot].pixels == random_bytes(48, id));
      CHECK(batches[slot].labels[0] == id / 5);
    }
  }
  CHECK(contains(work.log.text, "c000/00002.png is replaced"));
  CHECK(contains(work.log.text, "c001/00007.png is replaced"));
  CHECK(loader.stats().bad_samples == 2);
  options.max_bad_samples = 1;
  Loader strict(Dataset(work.dest), options);
  CHECK(contains(message_of<DataError>([&] { return drain(strict); }), "00007.png"));
}

TEST_CASE("passing read errors and short reads change no batch") {
  Workspace work;
  draw_classes(work.source, 30, 2);
  pack(work.source, work.dest, {.shard_bytes = 2000});
  Loader loader(Dataset(work.dest), {.batch_size = 4});
  const std::vector<Seen> expected = drain(loader);
  io::system_calls().pread = [](int file, void* out, size_t count, off_t offset) -> ssize_t {
    thread_local int calls = 0;
    errno = EIO;
    return ++calls % 2 == 1 ? -1 : ::pread(file, out, (count + 1) / 2 + (count < 99 ? count / 2 : 0), offset);
  };
  loader.set_epoch(0);
  CHECK((drain(loader) == expected));
}

TEST_CASE("a read that hangs does not hold up the end of a loader") {
  Workspace work;
  draw_classes(work.source, 1, 1);
  pack(work.source, work.dest);
  static std::atomic<int> stage;
  stage = 0;
  {
    Loader loader(Dataset(work.dest), {});
    io::system_calls().pread = [](int file, void* out, size_t count, off_t offset) {
      for (++stage; stage == 1;) ::usleep(1000);
      return ::pread(file, out, count, offset);
    };
    while (stage == 0) REQUIRE(!loader.wait(std::chrono::milliseconds(1)));
  }
  const auto is_open = [&](const std::string& name) {
    std::error_code closed;
    return std::filesystem::read_symlink("/proc/self/fd/" + name, closed).filename() == "train-00000.zip";
  };
  CHECK(std::ranges::any_of(io::names_in("/proc/self/fd"), is_open));
  // The thread that was left behind lets go of everything when its read returns.
  stage = 2;
  while (std::ranges::any_of(io::names_in("/proc/self/fd"), is_open)) ::usleep(1000);
}

TEST_CASE("a thousand abandoned passes leave no thread or descriptor behind") {
  Workspace work;
  draw_classes(work.source, 40, 2);
  pack(work.source, work.dest);
  Loader loader(Dataset(work.dest), {.batch_size = 2, .threads = 3});
  (void)drain(loader);
  const std::size_t threads = io::names_in("/proc/self/task").size();
  const std::size_t descriptors = io::names_in("/proc/self/fd").size();
  for (int i = 0; i < 1000; ++i) (void)loader.begin();
  loader.stop();
  // A joined thread can stay listed for a moment.
  for (int i = 0; i < 500 && io::names_in("/proc/self/task").size() > threads; ++i) ::usleep(10'000);
  CHECK(io::names_in("/proc/self/task").size() <= threads);
  CHECK(io::names_in("/proc/self/fd").size() == descriptors);
}

// ThreadSanitizer cannot follow a child that starts threads.
#ifndef __SANITIZE_THREAD__
TEST_CASE("a forked child goes on with the parent's loader, and so does the parent") {
  Workspace work;
  draw_classes(work.source, 12, 2, 300);
  pack(work.source, work.dest);
  Loader loader(Dataset(work.dest), {.batch_size = 2});
  const std::vector<Seen> expected = drain(loader);
  loader.set_epoch(0);
  const auto held = loader.next();
  const pid_t child = ::fork();
  bool same = Seen(*held) == expected[0];
  for (std::size_t i = 1; i < expected.size(); ++i) same = same && Seen(*loader.next()) == expected[i];
  if (child == 0) ::_exit(same ? 0 : 1);
  int status = -1;
  ::waitpid(child, &status, 0);
  CHECK(status == 0);
  CHECK(same);
}
#endif

TEST_CASE("2,000 shards are read with 256 descriptors") {
  Workspace work;
  draw_classes(work.source, 2000, 4, 16);
  pack(work.source, work.dest, {.shard_bytes = 1024, .check = false, .threads = 1});
  REQUIRE(info(work.dest).splits[0].shards == 2000);
  rlimit before{};
  ::getrlimit(RLIMIT_NOFILE, &before);
  const rlimit low{256, before.rlim_max};
  ::setrlimit(RLIMIT_NOFILE, &low);
  Loader loader(Dataset(work.dest), {.batch_size = 100});
  CHECK(drain(loader).size() == 20);
  CHECK(verify(work.dest).problems.empty());
  ::setrlimit(RLIMIT_NOFILE, &before);
}

}  // namespace lumi_pack::test
