#include <algorithm>

#include "dataset/format/shard_file.hpp"
#include "io/bytes/checksum.hpp"
#include "support/catch.hpp"
#include "support/packs.hpp"

namespace lumi_pack::test {
namespace {

namespace fs = std::filesystem;

std::vector<std::string> files_named_in(const Report& report) {
  std::vector<std::string> names;
  std::ranges::transform(report.problems, std::back_inserter(names), &Problem::file);
  return names;
}

// Whether all that can be read of the tiny pack is right. Any exception but the library's own fails the test.
bool is_right_or_refused(const fs::path& path) try {
  const Dataset data(path);
  if (data.size() != 2 || data.schema().classes != std::vector<std::string>{"c001", "c000"}) return false;
  for (std::size_t id = 0; id < 2; ++id) {
    try {
      if (data.label(id) != 1 - id || data.image(id).pixels != random_bytes(12, id)) return false;
    } catch (const Error&) {
      continue;
    }
  }
  return true;
} catch (const Error&) {
  return true;
}

bool verify_objects(const fs::path& path) try {
  return !verify(path).problems.empty();
} catch (const Error&) {
  return true;
}

// Flips a bit in, and cuts the file at, every `step`th byte of each file of a tiny pack in each form.
void damage_bytes(std::size_t step) {
  Workspace work;
  draw_classes(work.source, 2, 2, 2);
  write_file(work.folder / "classes", "c001\nc000\n");
  const auto [format, name] = GENERATE(table<std::string, std::string>(
      {{"zip", "a"}, {"hdf5", "a"}, {"squashfs", "a"}, {"", "a.zip"}, {"", "a.h5"}, {"", "a.sqfs"}}));
  const fs::path path = work.dest / name;
  pack(work.source, path, {.format = format, .classes = work.folder / "classes"});
  for (auto& [file, bytes] : files_in(work.dest)) {
    for (std::size_t at = (bytes.size() - 1) % step; at < bytes.size(); at += step) {
      // JSON means the same with other white space.
      const bool harmless = file.ends_with(".json") && std::isspace(bytes[at]);
      io::Bytes flipped = bytes;
      flipped[at] ^= 1 << at % 8;
      for (const io::ByteSpan content : {io::ByteSpan(flipped), io::ByteSpan(bytes).first(at)}) {
        fs::remove(work.dest / file);
        write_file(work.dest / file, content);
        if (!is_right_or_refused(path))
          FAIL("wrong data from " << file << " at " << at << " of " << content.size());
        if (!harmless && !verify_objects(path))
          FAIL("verify accepts " << file << " at " << at << " of " << content.size());
      }
    }
    write_file(work.dest / file, bytes);
  }
  CHECK(verify(path).problems.empty());
}

}  // namespace

TEST_CASE("a flipped or cut byte gives the right data or an error, and verify sees it") { damage_bytes(19); }

TEST_CASE("that holds for every byte", "[.slow]") { damage_bytes(1); }

TEST_CASE("a flipped payload bit loses only that sample, even with the manifest or index gone") {
  Workspace work;
  draw_classes(work.source, 20, 2);
  write_file(work.source / "notes.txt", "a file that is no sample");
  pack(work.source, work.dest, {.format = GENERATE(from_range(all_formats)), .shard_bytes = 3000});
  damage(work.dest, picture(4, 4, 13));
  damage(work.dest, io::as_bytes("a file that is no sample"));
  std::vector<std::string> expected{"c001/00013.png", "notes.txt"};
  if (const std::string lost = GENERATE("", "manifest.json", "train.index"); !lost.empty()) {
    fs::remove(work.dest / lost);
    expected.insert(std::ranges::upper_bound(expected, lost), lost);
  }
  CHECK(files_named_in(verify(work.dest)) == expected);
  CHECK(files_named_in(unpack(work.dest, work.folder / "back")) == expected);
  Files intact = files_in(work.source);
  for (const std::string& name : expected) intact.erase(name);
  CHECK((files_in(work.folder / "back") == intact));
}

TEST_CASE("a damaged seek table changes no pixel, and is reported") {
  Workspace work;
  draw_classes(work.source, 1, 1, 300, "jpeg");
  pack(work.source, work.dest);
  const Transform crop{CenterCrop{40}};
  const io::Bytes expected = Dataset(work.dest).sample(0, crop, 0).data;
  io::Bytes shard = read_file(work.dest / "train-00000.zip");
  shard[io::as_text(shard).find(io::as_text(picture(300, 300, 0, "jpeg"))) - 100] ^= 1;
  write_file(work.dest / "train-00000.zip", shard);
  CHECK(Dataset(work.dest).sample(0, crop, 0).data == expected);
  CHECK(contains(work.log.text, "is intact, but its seek table is not"));
  CHECK(files_named_in(verify(work.dest)) == std::vector<std::string>{"train-00000.zip"});
}

TEST_CASE("a shard that is missing, or swapped in from another pack, is named") {
  Workspace work;
  draw_classes(work.source, 20, 2);
  pack(work.source, work.dest, {.shard_bytes = 3000});
  pack(work.source, work.folder / "other", {.shard_bytes = 3000, .seed = 1});
  const std::string shard = "train-00001.zip";
  fs::remove(work.dest / shard);
  const bool swapped = GENERATE(false, true);
  if (swapped) fs::copy(work.folder / "other" / shard, work.dest / shard);

  CHECK(files_named_in(verify(work.dest)) == std::vector{shard});
  Loader loader(Dataset(work.dest), {});
  CHECK(contains(message_of<Error>([&] { return drain(loader); }),
                 shard + (swapped ? ": is a shard from elsewhere" : ": cannot open: No such file")));
  CHECK(contains(message_of<DataError>([&] { return make_index(work.dest); }), shard));
}

TEST_CASE("the index and manifest are rebuilt from the shards, byte for byte") {
  Workspace work;
  draw_classes(work.source / "train", 20, 2);
  draw_classes(work.source / "test", 3, 2);
  write_file(work.source / "train/c000/00003.png", "no picture");
  pack(work.source, work.dest,
       {.format = GENERATE(from_range(all_formats)), .shard_bytes = 3000, .strict = false});
  const Files expected = files_in(work.dest);
  write_file(work.dest / "train.index", "junk");
  CHECK(contains(message_of<DataError>([&] { return Dataset(work.dest); }), "`lumi-pack index` rebuilds it"));
  for (const char* name : {"manifest.json", "test.index", "other-files.table"}) fs::remove(work.dest / name);
  CHECK(contains(message_of<DataError>([&] { return Dataset(work.dest); }), "`lumi-pack index` rebuilds it"));
  make_index(work.dest);
  CHECK((files_in(work.dest) == expected));
}

TEST_CASE("another program's manifest.json is never replaced, and a damaged one of ours is") {
  Workspace work;
  draw_classes(work.source, 2, 1);
  pack(work.source, work.dest);
  const Files whole = files_in(work.dest);
  write_file(work.dest / "manifest.json", R"({"shards": ["mine"]})");
  const Files before = files_in(work.dest);
  CHECK(contains(message_of<UsageError>([&] { return make_index(work.dest); }), "manifest.json"));
  CHECK(contains(message_of<UsageError>([&] { return pack(work.source, work.dest, {.overwrite = true}); }),
                 "manifest.json: is in the way"));
  CHECK((files_in(work.dest) == before));

  io::Bytes damaged = whole.at("manifest.json");
  damaged[io::as_text(damaged).find("lumi_pack_format")] ^= 1;
  write_file(work.dest / "manifest.json", damaged);
  make_index(work.dest);
  CHECK((files_in(work.dest) == whole));
}

TEST_CASE("unpack replaces no file, and writes nothing outside its folder") {
  Workspace work;
  draw_classes(work.source, 2, 1);
  pack(work.source, work.dest);
  const fs::path back = work.folder / "inner/back";
  write_file(back / "c000/00000.png", "mine");
  CHECK(files_named_in(unpack(work.dest, back)) == std::vector<std::string>{"c000/00000.png"});
  CHECK(io::as_text(read_file(back / "c000/00000.png")) == "mine");

  // A pack from somebody else, with good checksums and bad names.
  dataset::Manifest manifest = dataset::parse_manifest(io::as_text(read_file(work.dest / "manifest.json")));
  dataset::FileTable table;
  for (const std::string& name :
       {std::string("../up"), std::string("a/../../up"), (work.folder / "absolute").string()}) {
    table.add(name, {.checksum = io::checksum({})});
  }
  dataset::ColumnWriter out;
  table.write(out);
  const io::Bytes columns = out.take();
  write_file(work.dest / "other-files.table", columns);
  manifest.indexes.other_part = {"other-files.table", 0, columns.size(), io::checksum(columns)};
  manifest.header.empty_folders = {"../folder"};
  write_file(work.dest / "manifest.json", dataset::to_json(manifest));
  CHECK(unpack(work.dest, back).problems.size() == 4);
  CHECK(files_in(work.folder / "inner").size() == 2);
  CHECK(!exists(work.folder / "absolute"));
}

}  // namespace lumi_pack::test
