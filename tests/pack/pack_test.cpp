#include <algorithm>
#include <thread>

#include "io/bytes/random.hpp"
#include "support/catch.hpp"
#include "support/packs.hpp"

namespace lumi_pack::test {

namespace fs = std::filesystem;

TEST_CASE("unpack gives the tree back, from shards and from one file") {
  Workspace work;
  draw_classes(work.source / "train", 20, 2, 160, "jpeg");
  draw_classes(work.source / "valid", 4, 2);
  write_file(work.source / "README", "");
  write_file(work.source / "train/caf\xe9/a b\n.PNG", picture(3, 3, 0));
  write_file(work.source / ("train/c000/" + std::string(251, 'n') + ".png"), picture(3, 3, 1));
  write_file(work.source / "large.bin", random_bytes(17 << 20, 1));
  fs::create_directory(work.source / "valid/c001/empty");
  const Files expected = files_in(work.source);
  write_file(work.source / ".DS_Store", "hidden");

  const auto [format, name] = GENERATE(table<std::string, std::string>(
      {{"zip", "a"}, {"hdf5", "a"}, {"squashfs", "a"}, {"", "a.zip"}, {"", "a.hdf5"}, {"", "a.sqsh"}}));
  const PackResult result = pack(work.source, work.folder / name, {.format = format});
  CHECK(result.hidden_files == 1);
  CHECK(result.problems.empty());
  CHECK(verify(work.folder / name).problems.empty());
  CHECK(unpack(work.folder / name, work.dest).problems.empty());
  CHECK((files_in(work.dest) == expected));
  CHECK(Dataset(work.folder / name).schema().classes.back() == "caf\xe9");
  CHECK(Dataset(work.folder / name, {.split = "validation"}).size() == 4);
}

TEST_CASE("the bytes depend on neither threads, tasks, file times nor the source's place") {
  Workspace work;
  draw_classes(work.source / "train", 40, 3);
  draw_classes(work.source / "test", 9, 3);
  PackOptions options{.format = GENERATE(from_range(all_formats)), .shard_bytes = 3000, .threads = 1};
  pack(work.source, work.folder / "alone", options);
  const Files expected = files_in(work.folder / "alone");
  fs::copy(work.source, work.folder / "copy", fs::copy_options::recursive);

  options.threads = 3;
  for (const int count : {1, 3, 12}) {
    std::vector<int> order(count);
    std::ranges::generate(order, [i = 0]() mutable { return i++; });
    io::Random{static_cast<std::uint64_t>(count)}.shuffle(order);
    for (const int index : order) {
      options.task = {index, count};
      pack(work.folder / "copy", work.dest, options);
    }
    CAPTURE(count);
    CHECK((files_in(work.dest) == expected));
    fs::remove_all(work.dest);
  }
}

TEST_CASE("tasks that run at once list the source in one of them and all succeed") {
  Workspace work;
  draw_classes(work.source, 40, 3);
  pack(work.source, work.folder / "alone", {.shard_bytes = 4000});
  for (int round = 0; round < 20; ++round) {
    work.log.text.clear();
    std::vector<std::string> errors(7);
    {
      std::vector<std::jthread> tasks;
      tasks.reserve(errors.size());
      for (int index = 0; index < (round % 2 == 0 ? 7 : 3); ++index) {
        tasks.emplace_back([&, index] {
          try {
            pack(work.source, work.dest, {.shard_bytes = 4000, .task = Task{index, round % 2 == 0 ? 7 : 3}});
          } catch (const Error& error) {
            errors[index] = error.what();
          }
        });
      }
    }
    REQUIRE(errors == std::vector<std::string>(7));
    REQUIRE((files_in(work.dest) == files_in(work.folder / "alone")));
    fs::remove_all(work.dest);
  }
}

TEST_CASE("tasks notice a source that changed since the first of them listed it") {
  Workspace work;
  draw_classes(work.source, 20, 2);
  const auto task = [&](int index) {
    return pack(work.source, work.dest, {.shard_bytes = 3000, .task = Task{index, 2}});
  };
  CHECK(!task(0).info);
  write_file(work.source / "c000/late.png", picture(4, 4, 0));
  CHECK(contains(message_of<DataError>([&] { return task(1); }), "changed since the first task listed it"));
  task(1);
  CHECK(task(0).info->splits[0].samples == 21);
}

TEST_CASE("no shard is larger than asked") {
  Workspace work;
  draw_classes(work.source, 60, 2, 200, "jpeg");
  pack(work.source, work.dest, {.format = GENERATE(from_range(all_formats)), .shard_bytes = 256 << 10});
  for (const auto& [name, bytes] : files_in(work.dest)) CHECK(bytes.size() <= 256 << 10);
}

TEST_CASE("bad pictures and links are named, and do not end the pack") {
  Workspace work;
  draw_classes(work.source, 4, 2);
  const io::Bytes photo = picture(64, 64, 0, "jpeg");
  write_file(work.source / "c000/cut.jpg", io::ByteSpan(photo).first(photo.size() / 2));
  write_file(work.source / "c000/empty.jpg", "");
  write_file(work.source / "c001/text.png", "<html>");
  const Files stored = files_in(work.source);
  fs::create_symlink("nowhere", work.source / "c001/dangling.jpg");
  fs::create_directory_symlink("..", work.source / "c001/loop");

  CHECK(contains(message_of<DataError>([&] { return pack(work.source, work.dest); }), "dangling.jpg"));
  CHECK(!exists(work.dest));
  const PackResult result = pack(work.source, work.dest, {.strict = false});
  std::vector<std::string> named;
  std::ranges::transform(result.problems, std::back_inserter(named), &Problem::file);
  CHECK(named == std::vector<std::string>{"c000/cut.jpg", "c000/empty.jpg", "c001/dangling.jpg", "c001/loop",
                                          "c001/text.png"});
  CHECK(result.unstored_files == 2);
  CHECK(contains(to_text(info(work.dest)), "lacks 2 files"));
  CHECK(verify(work.dest).problems.empty());
  CHECK(contains(work.log.text, "do not delete the source yet"));
  CHECK(result.info->splits[0].unusable == 3);
  CHECK(Dataset(work.dest).name(2) == "c001/00002.png");
  CHECK(unpack(work.dest, work.folder / "back").problems.empty());
  CHECK((files_in(work.folder / "back") == stored));
}

TEST_CASE("a pack converts to another format with the same ids, labels and files") {
  Workspace work;
  draw_classes(work.source / "train", 12, 3);
  draw_classes(work.source / "val", 3, 3);
  write_file(work.folder / "classes.txt", "c002\nc000\nc001\n");
  pack(work.source, work.dest, {.classes = work.folder / "classes.txt"});
  pack(work.dest, work.folder / "converted.h5");
  const Dataset converted(work.folder / "converted.h5");
  CHECK(converted.label(0) == 1);
  CHECK(converted.read(11) == picture(4, 4, 11));
  CHECK(unpack(work.folder / "converted.h5", work.folder / "back").problems.empty());
  CHECK((files_in(work.folder / "back") == files_in(work.source)));
}

TEST_CASE("converting a pack loses nothing in silence") {
  Workspace work;
  draw_classes(work.source, 20, 2);
  const fs::path first = work.folder / "wrapper/first";
  pack(work.source, first, {.shard_bytes = 3000, .encode = "raw"});
  write_file(first / "notes.txt", "mine");
  CHECK(pack(first, work.folder / "raw.h5", {.strict = false}).problems.at(0).file == "notes.txt");
  CHECK(Dataset(work.folder / "raw.h5").read(3) == random_bytes(48, 3));

  const auto refusal = [&](const fs::path& source) {
    return message_of<DataError>([&] { return pack(source, work.dest); });
  };
  CHECK(contains(refusal(first.parent_path()), "belongs to a pack"));
  fs::remove(first / "notes.txt");
  damage(first, random_bytes(48, 3));
  CHECK(contains(refusal(first), "c000/00003.png: fails its checksum"));
  fs::remove(first / "manifest.json");
  CHECK(contains(refusal(first), "belongs to a pack"));
}

TEST_CASE("pictures that are encoded anew keep their labels, and lossless ones their pixels") {
  Workspace work;
  draw_classes(work.source, 6, 3, 20);
  write_file(work.source / "c002/wide.png", picture(40, 80, 0));
  const std::string how = GENERATE("keep", "jpeg", "png", "raw", "zstd");
  const PackResult result = pack(work.source, work.dest, {.resize = 20, .encode = how});
  CHECK(contains(to_text(result), "the originals are not kept"));
  CHECK(unpack(work.dest, work.folder / "back").problems.empty());
  pack(work.folder / "back", work.folder / "again");
  for (const Dataset& data : {Dataset(work.dest), Dataset(work.folder / "again")}) {
    CHECK(data.image(6).shape == Shape{20, 40, 3});
    CHECK(data.label(3) == 1);
    if (how != "jpeg") CHECK(data.image(3).pixels == random_bytes(1200, 3));
  }
}

TEST_CASE("sizes are read as people type them") {
  CHECK(parse_size("512M") == 512 << 20);
  CHECK(parse_size("1.5 GiB") == 3U << 29);
  CHECK(parse_size("64kb") == 65536);
  CHECK(parse_size("4096") == 4096);
  for (const char* text : {"", "M", "-1G", "1,5G", "3 apples", "1e30", "nan"})
    CHECK_THROWS_AS(parse_size(text), UsageError);
}

}  // namespace lumi_pack::test
