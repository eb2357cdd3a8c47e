#include "archive/writer.hpp"

#include <cerrno>

#include "fixtures.hpp"
#include "io/bytes/random.hpp"
#include "support/faults.hpp"

namespace lumi_pack::test {
namespace {

const std::string footer(200, 'F');

std::string prefix_for(const std::string& content) {
  return std::string(content.size() == 1 ? archive::max_prefix_bytes : content.size() % 7, 'p');
}

// In reverse order and with prefixes. Returns the offsets.
std::map<std::string, std::uint64_t> write_like_pack(const std::filesystem::path& path, const Files& files) {
  io::OutputFile out(path);
  const auto writer = archive::format_of(path)->make_writer(out);
  std::map<std::string, std::uint64_t> offsets;
  for (auto file = files.rbegin(); file != files.rend(); ++file) {
    const std::string prefix = prefix_for(file->second);
    const auto content = [&](const io::Sink& sink) { sink(io::as_bytes(file->second)); };
    offsets[file->first] = writer->add({file->first, file->second.size(), content, io::as_bytes(prefix)});
  }
  writer->finish(footer.size());
  out.append(io::as_bytes(footer));
  out.publish();
  return offsets;
}

Files random_files(std::uint64_t seed) {
  io::Random random{seed};
  Files files;
  for (int i = 0; i < 1500; ++i) {
    std::string name;
    for (auto depth = random.below(3); depth > 0; --depth)
      name += Strings{"a/", "a-/", "a.b/"}[random.below(3)];
    files[name + std::string(random.below(90), 'a') + std::to_string(i)] =
        std::string(random.below(9) * 2, 'c');
  }
  return files;
}

}  // namespace

TEST_CASE("each file is one run after its prefix, and the same files give the same bytes") {
  const TempFolder folder;
  const std::string ending = GENERATE(".zip", ".h5", ".sqfs");
  Files files = varied_files();
  files["large"] = io::as_text(random_bytes(5 << 20, 1));
  const auto offsets = write_like_pack(folder / ("a" + ending), files);
  const std::string shard = text_of(folder / ("a" + ending));
  for (const auto& [name, content] : files) {
    const std::string run = prefix_for(content) + content;
    CHECK(shard.compare(offsets.at(name) + content.size() - run.size(), run.size(), run) == 0);
  }
  write_like_pack(folder / ("b" + ending), files);
  CHECK((text_of(folder / ("b" + ending)) == shard));
}

TEST_CASE("unzip and unsquashfs give back the files of a shard") {
  const TempFolder folder;
  Files files = random_files(1);
  files.merge(varied_files());
  const bool zip = GENERATE(true, false);
  const std::filesystem::path shard = folder / (zip ? "a.zip" : "a.sqfs");
  write_like_pack(shard, files);
  CHECK((read_all(shard) == files));
  if (!zip) CHECK(file_size(shard) % 4096 == 0);
  if (!run(folder.path(), zip ? "LC_ALL=C.UTF-8 unzip -q a.zip -d out" : "unsquashfs -d out a.sqfs")) return;
  CHECK((read_all(folder / "out") == files));
}

TEST_CASE("a zip counts past 65,535 files") {
  const TempFolder folder;
  Files files;
  for (int i = 0; i < 65'537; ++i) files[std::to_string(i)];
  write_shard(folder / "a.zip", files);
  CHECK(archive::open_tree(folder / "a.zip", {})->list().entries.size() == files.size());
  run(folder.path(), "unzip -tq a.zip && unzip -Zh a.zip | grep 'entries: 65537'");
}

TEST_CASE("content of another size than promised is an error") {
  const TempFolder folder;
  io::OutputFile out(folder / "a");
  const auto writer = archive::format_named(GENERATE("zip", "hdf5", "squashfs")).make_writer(out);
  const archive::Member member{"x.jpg", 3, [](const io::Sink& sink) { sink(io::as_bytes("12")); }};
  CHECK(message_of<DataError>([&] { return writer->add(member); }) ==
        "x.jpg: has 2 bytes and not the expected 3");
}

TEST_CASE("a large file that changes between a zip's two readings is an error") {
  const TempFolder folder;
  io::OutputFile out(folder / "a");
  std::uint8_t reading = 0;
  const archive::Member member{"x", 5 << 20,
                               [&](const io::Sink& sink) { sink(io::Bytes(5 << 20, ++reading)); }};
  CHECK(message_of<DataError>([&] { return archive::format_named("zip").make_writer(out)->add(member); }) ==
        "x: changed while it was being read");
}

TEST_CASE("a full disk is an IoError in every format") {
  const TempFolder folder;
  const RestoreSystemCalls restore;
  io::system_calls().pwrite = [](int, const void*, size_t, off_t) -> ssize_t { return errno = ENOSPC, -1; };
  const std::string name = GENERATE("a.zip", "a.h5", "a.sqfs");
  CHECK(contains(message_of<IoError>([&] { write_shard(folder / name, varied_files()); }),
                 name + ": cannot write: No space left"));
  CHECK(is_empty(folder.path()));
}

TEST_CASE("formats are found by name and by ending") {
  CHECK(archive::format_of("a.HDF5")->name == "hdf5");
  CHECK(archive::format_of("a.sqsh")->extension == ".sqfs");
  CHECK(archive::format_of("packed") == nullptr);
  CHECK(
      contains(message_of<UsageError>([] { return archive::format_named("hdf"); }), "did you mean \"hdf5\""));
}

}  // namespace lumi_pack::test
