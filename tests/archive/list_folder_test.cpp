#include <sys/stat.h>
#include <unistd.h>

#include "fixtures.hpp"

namespace lumi_pack::test {

namespace fs = std::filesystem;

TEST_CASE("a folder lists its files in byte order on any number of threads") {
  const TempFolder folder;
  const Files files = varied_files();
  write_files(folder.path(), files);
  const auto tree = archive::open_tree(folder.path(), {.threads = GENERATE(1, 4)});
  const archive::Listing listing = tree->list();
  CHECK((read_all(*tree, listing) == files));
  auto expected = files.begin();
  for (const auto& entry : listing.entries) CHECK(entry.name == expected++->first);
}

TEST_CASE("links, hidden files and empty folders list alike in a folder and in archives of it") {
  const TempFolder folder;
  const fs::path root = folder / "data";
  write_files(root,
              {{"cats/1", "one"}, {".store/2", "two"}, {"__MACOSX/cats/._1", ""}, {"bare/.DS_Store", ""}});
  fs::create_directories(root / "outer/empty");
  fs::create_hard_link(root / "cats/1", root / "hard");
  for (const auto& [name, target] : Files{{"cats/2", "../.store/2"},
                                          {"kittens", "cats"},
                                          {"through", "kittens/../cats/./1"},
                                          {"dangling", "gone"},
                                          {"self", "self"},
                                          {"outer/up", ".."}}) {
    fs::create_symlink(target, root / name);
  }
  const std::string command = GENERATE("ln -s data source", "tar cf source -C data .",
                                       "cd data && zip -qry ../s.zip . && mv ../s.zip ../source",
                                       "mksquashfs data source -quiet -no-progress -processors 1");
  if (!run(folder.path(), command)) return;
  INFO(command);
  const auto tree = archive::open_tree(folder / "source", {});
  const archive::Listing listing = tree->list();
  CHECK(read_all(*tree, listing) == Files{{"cats/1", "one"},
                                          {"cats/2", "two"},
                                          {"hard", "one"},
                                          {"kittens/1", "one"},
                                          {"kittens/2", "two"},
                                          {"through", "one"}});
  CHECK(listing.empty_folders == Strings{"bare", "outer/empty"});
  CHECK(listing.hidden == 3);
  CHECK(problems_of(listing) == Strings{"dangling is a link to nothing",
                                        "outer/up is a link that loops back to a folder above it",
                                        "self is a link that loops"});
}

TEST_CASE("what cannot be read is reported and the rest is listed") {
  const TempFolder folder;
  write_files(folder.path(), {{"good", "1"}, {"secret", "2"}, {"shut/a", "3"}});
  REQUIRE(::mkfifo((folder / "pipe").c_str(), 0644) == 0);
  fs::permissions(folder.path(), fs::perms::all);
  fs::permissions(folder / "secret", fs::perms::none);
  fs::permissions(folder / "shut", fs::perms::none);
  // Root reads everything.
  const bool is_root = ::geteuid() == 0;
  if (is_root) REQUIRE(::setresuid(65534, 65534, 0) == 0);
  const archive::Listing listing = archive::open_tree(folder.path(), {})->list();
  if (is_root) REQUIRE(::setresuid(0, 0, 0) == 0);
  fs::permissions(folder / "shut", fs::perms::all);
  CHECK(listing.entries.size() == 1);
  CHECK(problems_of(listing) == Strings{"pipe is not a regular file",
                                        "secret cannot be read: Permission denied",
                                        "shut cannot be listed: Permission denied"});
}

TEST_CASE("a file that changed size since the listing is an error that says so") {
  const TempFolder folder;
  write_file(folder / "a", "123");
  const auto tree = archive::open_tree(folder.path(), {});
  const archive::Listing listing = tree->list();
  write_file(folder / "a", GENERATE("12", "1234"));
  CHECK(contains(message_of<DataError>([&] { return read_all(*tree, listing); }), "/a: changed size from 3"));
}

TEST_CASE("a source that is missing or no archive is named") {
  const TempFolder folder;
  CHECK(contains(message_of<IoError>([&] { return read_all(folder / "gone"); }), "gone: cannot open"));
  write_file(folder / "page.zip", "<html>" + std::string(1000, ' '));
  CHECK(contains(message_of<DataError>([&] { return read_all(folder / "page.zip"); }),
                 "page.zip: is not a folder, or a zip, tar or SquashFS archive"));
}

TEST_CASE("a tick that throws ends a listing") {
  const TempFolder folder;
  write_file(folder / "a.tar", tar_entry("a", "1") + tar_end);
  const archive::TreeOptions options{.tick = [](std::uint64_t) { throw UsageError("stop"); }};
  CHECK_THROWS_AS(archive::open_tree(folder / GENERATE("", "a.tar"), options)->list(), UsageError);
  const auto tree = archive::open_tree(folder.path(), {});
  CHECK_THROWS_AS(archive::expand_archives(*tree, tree->list(), options), UsageError);
}

}  // namespace lumi_pack::test
