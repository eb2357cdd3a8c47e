#include <zlib.h>

#include "io/threads/parallel.hpp"
#include "layout/source.hpp"

namespace lumi_pack::test {
namespace {

std::string idx(const std::vector<std::uint32_t>& sizes, std::string_view content) {
  std::string file{0, 0, 8, static_cast<char>(sizes.size())};
  for (const std::uint32_t size : sizes) {
    for (const int shift : {24, 16, 8, 0}) file += static_cast<char>(size >> shift);
  }
  return file.append(content);
}

std::string gzipped(const std::string& content) {
  const TempFolder folder;
  gzFile file = gzopen((folder / "a.gz").c_str(), "wb");
  gzwrite(file, content.data(), content.size());
  gzclose(file);
  return std::string(io::as_text(read_file(folder / "a.gz")));
}

}  // namespace

TEST_CASE("IDX files give bare pixels, also to a process that has not listed them") {
  const std::string train = idx({2, 2, 3}, "abcdefghijkl");
  const Source source(
      {}, {{"raw/train-images-idx3-ubyte.gz", gzipped(train.substr(0, 7)) + gzipped(train.substr(7))},
           {"raw/train-labels-idx1-ubyte.gz", idx({2}, "\2\1")},
           {"raw/t10k-images.idx3-ubyte", idx({1, 2, 3}, "mnopqr")},
           {"raw/t10k-images.idx3-ubyte.gz", gzipped(idx({1, 2, 3}, "mnopqr"))},
           {"backup.zip", "never opened"}});
  const layout::Catalog catalog = source.read();
  CHECK(samples_of(catalog) == Strings{"train .lumi-pack/pixels/train/00000000 2",
                                       "train .lumi-pack/pixels/train/00000001 1",
                                       "test .lumi-pack/pixels/test/00000000 -1"});
  CHECK(catalog.splits[0].raw_shape == Shape{2, 3, 1});
  CHECK(catalog.schema.fields[0].mode == Mode::grey);
  CHECK(catalog.schema.classes == Strings{"0", "1", "2"});
  CHECK(source.read("auto", "a\nb\nc").schema.classes == Strings{"a", "b", "c"});
  CHECK(contains(source.refusal<UsageError>("auto", "a\nb"), "labels go from 0 to 2"));

  const std::vector<archive::Entry>& entries = catalog.listing.entries;
  REQUIRE(entries.size() == 8);
  CHECK(std::ranges::is_sorted(entries, {}, &archive::Entry::name));
  for (const auto& tree : {catalog.tree, layout::reopen_tree(source.path(), {})}) {
    Strings contents(4);
    io::parallel_for(4, 4, [&](std::size_t i) { contents[i] = io::as_text(tree->read(entries[i], 100)); });
    CHECK(contents == Strings{"mnopqr", "abcdef", "ghijkl", "never opened"});
  }
}

TEST_CASE("an IDX file that is damaged or past the limit is refused with the cause") {
  const std::string good = gzipped(idx({1, 2, 2}, "abcd"));
  std::string flipped = good;
  flipped[good.size() - 6] ^= 1;
  const std::vector<std::pair<std::string, std::string>> cases{
      {"<html>404</html>", "is no IDX file"},
      {idx({2, 2, 2}, "abcd"), "cut short"},
      {good.substr(0, good.size() - 3), "cut short"},
      {flipped, "damaged gzip"},
      {gzipped(idx({1, 2, 2}, std::string(1 << 20, 0))), "longer than its header"},
      {idx({1U << 31, 1U << 31, 4}, ""), "limit"},
      {idx({4}, "abcd"), "no array of pictures"},
      {idx({2, 1, 1}, "ab"), "1 label for 2 pictures"}};
  for (const auto& [file, cause] : cases) {
    const Source source({},
                        {{"train-images-idx3-ubyte.gz", file}, {"train-labels-idx1-ubyte", idx({1}, "\1")}});
    CHECK(contains(source.refusal<DataError>(), cause));
  }
}

TEST_CASE("two IDX datasets in one source are not mixed") {
  const Source source({"MNIST/train-images-idx3-ubyte", "KMNIST/train-images-idx3-ubyte"});
  CHECK(contains(source.refusal<UsageError>(), "two datasets"));
}

}  // namespace lumi_pack::test
