#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <clocale>
#include <fstream>

#include "fixtures.hpp"
#include "io/threads/parallel.hpp"

namespace lumi_pack::test {
namespace {

namespace fs = std::filesystem;

const std::string mksquashfs = "mksquashfs data a.out -quiet -no-progress -processors 1 ";

Files expanded(const fs::path& source, const archive::TreeOptions& options) {
  const auto tree = archive::open_tree(source, options);
  return read_all(*archive::open_tree(source, options),
                  archive::expand_archives(*tree, tree->list(), options));
}

std::ptrdiff_t open_descriptors() { return std::distance(fs::directory_iterator("/proc/self/fd"), {}); }

}  // namespace

TEST_CASE("archives as their tools make them give the files back, to a tree that never listed them") {
  const TempFolder folder;
  Files files = varied_files();
  write_files(folder / "data", files);
  std::ofstream(folder / "data/sparse").seekp(300'000) << "middle";
  fs::resize_file(folder / "data/sparse", 900'000);
  files["sparse"] = text_of(folder / "data/sparse");
  const std::string zip = "cd data && zip -qr ";
  const std::string bzip2_zip =
      "cd data && python3 -c \"import pathlib, zipfile; z = zipfile.ZipFile('../a.out', 'w', "
      "zipfile.ZIP_BZIP2);"
      " [z.write(path) for path in pathlib.Path().rglob('*')]; z.close()\"";
  const std::string tar = "tar c -C data . ";
  for (const std::string& command :
       Strings{zip + "../a.out .", zip + "-0 ../a.out .", zip + "-fz ../a.out .", zip + "- . | cat >../a.out",
               bzip2_zip, tar + ">a.out", tar + "--format=pax --sparse >a.out",
               tar + "--format=gnu --sparse >a.out", tar + "| gzip -1 >a.out", tar + "| bzip2 -1 >a.out",
               tar + "| xz -0 >a.out", tar + "| zstd >a.out",
               tar + ">t && (head -c 1000 t | gzip; tail -c +1001 t | gzip; head -c 99 /dev/zero) >a.out",
               "cd data && (tar c a; tar c --exclude=./a .) >../a.out", mksquashfs, mksquashfs + "-comp zstd",
               mksquashfs + "-noD -noF", mksquashfs + "-b 4096 -always-use-fragments"}) {
    INFO(command);
    fs::remove(folder / "a.out");
    if (!run(folder.path(), command)) continue;
    const archive::TreeOptions options{.scratch_folder = folder.path()};
    const archive::Listing listing = archive::open_tree(folder / "a.out", options)->list();
    CHECK(listing.problems.empty());
    const auto tree = archive::open_tree(folder / "a.out", options);
    std::atomic<int> wrong = 0;
    io::parallel_for(2 * files.size(), 4, [&](std::size_t i) {
      const archive::Entry& entry = listing.entries.at(i % files.size());
      wrong += io::as_text(tree->read(entry, 1 << 20)) != files.at(entry.name);
    });
    CHECK(wrong == 0);
  }
}

TEST_CASE("a tar's names do not depend on the locale") {
  const TempFolder folder;
  const Files files{{"cafe\xcc\x81", "decomposed"}, {"caf\xc3\xa9", "composed"}, {"caf\xe9", "Latin-1"}};
  write_files(folder / "data", files);
  if (!run(folder.path(), "LC_ALL=C.UTF-8 tar cf a.tar --format=pax -C data .")) return;
  REQUIRE(std::setlocale(LC_ALL, GENERATE("C", "C.UTF-8")) != nullptr);
  const Files found = read_all(folder / "a.tar");
  std::setlocale(LC_ALL, "C");
  CHECK(found == files);
}

TEST_CASE("a zip from Windows has its backslashes read, and its names in the code page that is given") {
  const TempFolder folder;
  write_shard(folder / "a.zip", {{"cats\\caf\x82.jpg", "1"}, {"dogs\\", ""}, {"cats\\\xe7\x8c\xab", "2"}});
  std::string zip = text_of(folder / "a.zip");
  // The system that made an entry is the sixth byte of its central header.
  for (std::size_t at = 0; (at = zip.find("PK\1\2", at + 1)) != std::string::npos;) zip[at + 5] = 0;
  write_file(folder / "a.zip", zip);
  CHECK_THROWS_AS(read_all(folder / "a.zip"), UsageError);
  const archive::Listing listing = archive::open_tree(folder / "a.zip", {.name_encoding = "cp437"})->list();
  REQUIRE(listing.entries.size() == 2);
  CHECK(listing.entries[0].name == "cats/caf\xc3\xa9.jpg");
  CHECK(listing.entries[1].name == "cats/\xe7\x8c\xab");
  CHECK(listing.empty_folders == Strings{"dogs"});
}

TEST_CASE("a compressed tar needs a scratch folder, and leaves nothing in it") {
  const TempFolder folder;
  const TempFolder scratch;
  write_file(folder / "a.tar", tar_entry("a", "1") + tar_end);
  if (!run(folder.path(), "gzip a.tar")) return;
  CHECK(contains(message_of<DataError>([&] { return archive::open_tree(folder / "a.tar.gz", {}); }),
                 "a.tar.gz: is compressed as a whole"));
  const auto tree = archive::open_tree(folder / "a.tar.gz", {.scratch_folder = scratch.path()});
  CHECK(tree->list().entries.size() == 1);
  CHECK(is_empty(scratch.path()));
}

TEST_CASE("archives within archives become folders, also for a fresh tree and a forked child") {
  const TempFolder folder;
  write_files(folder / "data",
              {{"train/n1/a", "1"}, {"train/n2/b", "2"}, {"train/n3/c", "3"}, {"kit/d", "4"}});
  if (!run(folder / "data",
           "(cd train && tar cf n1.tar -C n1 a && zip -qj n2.ZIP n2/b && mksquashfs n3 n3.sqfs -quiet &&"
           " tar cf ../train.tar n1.tar n2.ZIP n3.sqfs) && tar czf kit.tar.gz -C kit d && rm -r train kit &&"
           " printf 5 >plain && zip -q ../deflated.zip * && zip -q0 ../stored.zip * &&"
           " tar czf ../a.tgz * && mksquashfs . ../a.sqfs -quiet")) {
    return;
  }
  const Files files{
      {"kit/d", "4"}, {"plain", "5"}, {"train/n1/a", "1"}, {"train/n2/b", "2"}, {"train/n3/c", "3"}};
  CHECK(expanded(folder / "data", {}) == files);
  for (const char* source : {"data", "deflated.zip", "stored.zip", "a.tgz", "a.sqfs"}) {
    INFO(source);
    const archive::TreeOptions options{.threads = 2, .scratch_folder = folder.path()};
    CHECK(expanded(folder / source, options) == files);

    const auto lister = archive::open_tree(folder / source, options);
    const archive::Listing listing = archive::expand_archives(*lister, lister->list(), options);
    const auto tree = archive::open_tree(folder / source, options);
    CHECK(io::as_text(tree->read(listing.entries[0], 1)) == "4");
    const pid_t child = ::fork();
    if (child == 0) ::_exit(read_all(*tree, listing) == files ? 0 : 1);
    CHECK(read_all(*tree, listing) == files);
    int status = -1;
    ::waitpid(child, &status, 0);
    CHECK(status == 0);
  }
}

TEST_CASE("a folder of many archives is read with a quarter of the descriptors that a process may have") {
  const TempFolder folder;
  Files files;
  for (int i = 0; i < 200; ++i) {
    const std::string name = std::to_string(i);
    write_file(folder / (name + ".tar"), tar_entry("x", name) + tar_end);
    files[name + "/x"] = name;
  }
  if (!run(folder.path(), "gzip 1*.tar")) return;
  rlimit usual{};
  ::getrlimit(RLIMIT_NOFILE, &usual);
  const rlimit low{128, usual.rlim_max};
  ::setrlimit(RLIMIT_NOFILE, &low);
  const std::ptrdiff_t before = open_descriptors();
  const archive::TreeOptions options{.threads = 4, .scratch_folder = folder.path()};
  const auto tree = archive::open_tree(folder.path(), options);
  CHECK(read_all(*tree, archive::expand_archives(*tree, tree->list(), options)) == files);
  CHECK(open_descriptors() - before <= 33);
  ::setrlimit(RLIMIT_NOFILE, &usual);
}

TEST_CASE("an archive that was unpacked beside itself stays a file") {
  const TempFolder folder;
  write_files(folder.path(), {{"a.tar", tar_entry("x", "1") + tar_end}, {"a/x", "1"}});
  const auto tree = archive::open_tree(folder.path(), {});
  const archive::Listing listing = archive::expand_archives(*tree, tree->list(), {});
  CHECK(listing.entries.size() == 2);
  CHECK(problems_of(listing) == Strings{"a.tar is not opened, because a exists too"});
}

}  // namespace lumi_pack::test
