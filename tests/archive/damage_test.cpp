#include "fixtures.hpp"

namespace lumi_pack::test {
namespace {

std::string refusal_of(const std::filesystem::path& source) {
  return message_of<DataError>([&] {
    const auto tree = archive::open_tree(source, {.scratch_folder = source.parent_path()});
    return read_all(*tree, archive::expand_archives(*tree, tree->list(), {}));
  });
}

const Files tiny{{"d/a", std::string(5000, 'a')}, {"d/b", "second"}};

}  // namespace

TEST_CASE("no unsafe name becomes an entry") {
  const TempFolder folder;
  const Files files{{"../up", "1"},  {"./a//fine", "2"}, {"/etc/passwd", "3"},
                    {"a/../b", "4"}, {"both", "5"},      {"both/inner", "6"}};
  std::string tar;
  for (const auto& [name, content] : files) tar += tar_entry(name, content);
  write_file(folder / "a.tar", tar + tar_end);
  write_shard(folder / "a.zip", files);
  const auto tree = archive::open_tree(folder / GENERATE("a.tar", "a.zip"), {});
  const archive::Listing listing = tree->list();
  CHECK(read_all(*tree, listing) == Files{{"a/fine", "2"}, {"both/inner", "6"}});
  CHECK(problems_of(listing) == Strings{"../up has \"..\" in its name", "/etc/passwd is an absolute path",
                                        "a/../b has \"..\" in its name",
                                        "both is both a file and a folder; the folder is used"});
}

TEST_CASE("links never lead out of an archive, and of two entries with one name the last is used") {
  const TempFolder folder;
  write_file(folder / "outside", "private");
  write_file(folder / "a.tar", tar_entry("absolute", folder / "outside", '2') +
                                   tar_entry("relative", "../outside", '2') +
                                   tar_entry("hard", "../outside", '1') + tar_entry("pipe", "", '6') +
                                   tar_entry("twice", "old") + tar_entry("twice", "new") +
                                   tar_entry("twice", "./twice", '1') + tar_end);
  const auto tree = archive::open_tree(folder / "a.tar", {});
  const archive::Listing listing = tree->list();
  CHECK(read_all(*tree, listing) == Files{{"twice", "new"}});
  CHECK(problems_of(listing) == Strings{"absolute is a link that leads outside the archive",
                                        "hard is a link to nothing", "pipe is not a regular file",
                                        "relative is a link that leads outside the archive",
                                        "twice occurs more than once; the last is used"});
}

TEST_CASE("a zip's encrypted and repeated entries are reported") {
  const TempFolder folder;
  write_files(folder.path(), {{"name1", "old"}, {"name2", "new"}, {"shut", "3"}});
  if (!run(folder.path(), "zip -q a.zip name1 name2 && zip -q -P word a.zip shut")) return;
  std::string zip = text_of(folder / "a.zip");
  for (std::size_t at = 0; (at = zip.find("name2")) != std::string::npos;) zip[at + 4] = '1';
  write_file(folder / "a.zip", zip);
  CHECK(read_all(folder / "a.zip") == Files{{"name1", "new"}});
  CHECK(problems_of(archive::open_tree(folder / "a.zip", {})->list()) ==
        Strings{"name1 occurs more than once; the last is used", "shut is encrypted"});
}

TEST_CASE("an archive that is cut short is an error that names it") {
  const TempFolder folder;
  write_files(folder / "data", tiny);
  const std::string command =
      GENERATE("zip -qr a.out data", "tar c -b1 data | head -c -512 >a.out", "tar cz data >a.out",
               "tar cJ data >a.out", "tar c data | zstd >a.out", "mksquashfs data a.out -quiet -nopad");
  if (!run(folder.path(), command)) return;
  INFO(command);
  const std::size_t size = read_file(folder / "a.out").size();
  CHECK(read_all(folder / "a.out").size() == tiny.size());
  const std::size_t step = size % 512 == 0 ? 256 : 29;
  for (std::size_t cut = (size - 1) / step * step + step; cut >= step; cut -= step) {
    resize_file(folder / "a.out", cut - step);
    CHECK(refusal_of(folder / "a.out").starts_with((folder / "a.out").string() + ": "));
  }
}

TEST_CASE("a changed byte gives a DataError or a listing, and no wrong content where there is a checksum") {
  const TempFolder folder;
  write_files(folder / "data", tiny);
  const std::string command =
      GENERATE("zip -qrX -fz a.out data", "tar cz data >a.out", "mksquashfs data a.out -quiet -nopad -b 4096",
               "mksquashfs data a.out -quiet -nopad -b 4096 -noI");
  if (!run(folder.path(), command)) return;
  const std::string whole = text_of(folder / "a.out");
  std::size_t refused = 0;
  std::size_t wrong = 0;
  for (std::size_t at = 0; at < whole.size(); ++at) {
    for (const int bits : {0x01, 0xff}) {
      std::string changed = whole;
      changed[at] ^= bits;
      write_file(folder / "b.out", changed);
      try {
        for (const auto& [name, content] : read_all(folder / "b.out")) {
          wrong += content != tiny.at("d/a") && content != tiny.at("d/b") && !content.empty();
        }
      } catch (const DataError&) {
        ++refused;
      }
    }
  }
  INFO(command);
  CHECK(refused > whole.size() / 4);
  // SquashFS has none for the blocks that it stores as they are.
  if (!command.starts_with("mksquashfs")) CHECK(wrong == 0);
}

TEST_CASE("damage to a tar that is stored in a zip is found by the zip's checksum") {
  const TempFolder folder;
  write_shard(folder / "a.zip", {{"in.tar", tar_entry("x", "content") + tar_end}});
  std::string zip = text_of(folder / "a.zip");
  zip[zip.find("content")] = 'C';
  write_file(folder / "a.zip", zip);
  CHECK(contains(refusal_of(folder / "a.zip"), "a.zip: in.tar fails its checksum"));
}

TEST_CASE("nesting has a limit") {
  const TempFolder folder;
  std::string tar = tar_entry("x", "1") + tar_end;
  for (int depth = 1; depth <= 4; ++depth) tar = tar_entry("in.tar", tar).append(tar_end);
  write_file(folder / "a.tar", tar);
  const auto tree = archive::open_tree(folder / "a.tar", {});
  CHECK(read_all(*tree, archive::expand_archives(*tree, tree->list(), {})) == Files{{"in/in/in/in/x", "1"}});
  write_file(folder / "b.tar", tar_entry("in.tar", tar) + tar_end);
  CHECK(contains(refusal_of(folder / "b.tar"), "past the limit of 4 archives within one another"));
}

TEST_CASE("expansion has a limit") {
  const TempFolder folder;
  const std::string command = GENERATE("truncate -s 1G big && tar cSf a.out big",
                                       "truncate -s 300M big && tar c big | zstd -1 >a.out",
                                       "mkdir d && truncate -s 300M d/big && mksquashfs d a.out -quiet",
                                       "truncate -s 200M big && tar cSf 1.tar big && cp 1.tar 2.tar && tar "
                                       "cf in.tar ?.tar && tar cf a.out in.tar");
  if (run(folder.path(), command))
    CHECK(contains(refusal_of(folder / "a.out"), "past the limit of 500 times"));
}

TEST_CASE("a zip entry that claims a huge size is refused unread") {
  const TempFolder folder;
  write_shard(folder / "a.zip", {{"big", "1"}});
  std::string zip = text_of(folder / "a.zip");
  zip[zip.find("PK\1\2") + 27] = 0x7f;  // The top byte of its size.
  write_file(folder / "a.zip", zip);
  CHECK(contains(refusal_of(folder / "a.zip"), "a.zip: big: expands past the limit"));
}

TEST_CASE("links that multiply a folder are refused") {
  const TempFolder folder;
  std::string tar = tar_entry("30/x", "");
  for (int level = 0; level < 30; ++level) {
    for (const char* name : {"/a", "/b"}) {
      tar += tar_entry(std::to_string(level) + name, "../" + std::to_string(level + 1), '2');
    }
  }
  write_file(folder / "a.tar", tar + tar_end);
  CHECK(contains(refusal_of(folder / "a.tar"), "its links repeat its entries past the limit"));
}

}  // namespace lumi_pack::test
