#include "layout/source.hpp"
#include "sample/kinds/objects.hpp"

namespace lumi_pack::test {
namespace {

const std::string box = "0 0.5 0.5 0.25 0.25\n";
const Strings pictures{"images/train/a.jpg", "images/val/b.jpg"};
const Strings both_splits{"train images/train/a.jpg", "val images/val/b.jpg"};
const std::string splits = "train: images/train\nval: images/val\n";

std::map<std::string, std::string> with_yaml(const std::string& yaml) {
  return {{"data.yaml", yaml}, {"labels/train/a.txt", box}};
}

}  // namespace

TEST_CASE("paths find the dataset however they were written") {
  const std::string paths = GENERATE(
      as<std::string>(), splits, "path: ../datasets/gone\n" + splits, "path: /home/someone/data\n" + splits,
      "train: ../images/train\nvalidation: ./images/val/\n", "path: images\ntrain: train\nval: [val]\n",
      "train: /content/drive/images/train\nval: 'C:\\Users\\me\\set\\images\\val'\n", "");
  CAPTURE(paths);
  const Source source(pictures, with_yaml(paths + "names: [cat]"));
  CHECK(samples_of(source.read()) == both_splits);
  const layout::Catalog by_yaml = layout::read_catalog(source.path() / "data.yaml", {});
  CHECK(samples_of(by_yaml) == both_splits);
  CHECK(by_yaml.splits[0].samples[0].get(1) ==
        sample::encode_rows(std::vector<float>{5, 0, 0.5, 0.5, 0.25, 0.25}));
}

TEST_CASE("a YAML file outside the dataset leads to it") {
  const Source source(pictures, {{"labels/train/a.txt", box}});
  const std::string root = source.path();
  const std::string paths = GENERATE_COPY("path: ../source\n" + splits, std::string());
  const auto yaml = source.beside("configs/mine.yaml");
  write_file(
      yaml,
      (paths.empty() ? "train: " + root + "/images/train\nval: " + root + "/images/val\n" : paths) + "nc: 2");
  CHECK(layout::source_root(yaml) == source.path());
  const layout::Catalog catalog = layout::read_catalog(yaml, {});
  CHECK(samples_of(catalog) == both_splits);
  CHECK(catalog.schema.classes == Strings{"class_0", "class_1"});
}

TEST_CASE("an absent split is a warning, and never borrows the pictures of others") {
  const std::string absent = GENERATE("images/test", "../test/images", "/old/test/images", "holdout");
  const layout::Catalog catalog = Source(pictures, with_yaml(splits + "nc: 1\ntest: " + absent)).read();
  CHECK(samples_of(catalog) == both_splits);
  CHECK(warns(catalog, absent));
  CHECK(contains(Source(pictures, with_yaml("nc: 1\ntrain: " + absent)).refusal<DataError>(), absent));
}

TEST_CASE("the download entry is never run") {
  const Source source(pictures);
  source.write("data.yaml",
               splits + "nc: 1\ntest: gone\ndownload: bash -c 'touch " + source.beside("ran").string() + "'");
  CHECK(samples_of(source.read()) == both_splits);
  CHECK(!std::filesystem::exists(source.beside("ran")));
}

TEST_CASE("lists from any machine give their pictures in sorted order") {
  const Source source(
      {"w/data/img/b 1.JPG", "w/data/img/a.jpg", "w/data/img/\xc3\xa4.jpg", "w/data/img/unlisted.jpg"},
      {{"w/data/obj.data",
        "classes= 2\r\ntrain  = data/train.txt\r\nvalid = data/train.txt\r\nnames = data/obj.names"},
       {"w/data/obj.names", "air\r\nbird\r\n"},
       {"w/data/img/a.txt", box},
       {"w/data/train.txt",
        "./img/\xc3\xa4.jpg\r\n\"D:\\yolo\\data\\img\\b "
        "1.JPG\"\r\ndata/img/a.jpg\r\nimg/a.jpg\r\nimg/gone.jpg"}});
  const layout::Catalog catalog = source.read();
  const Strings found = samples_of(catalog);
  CHECK(Strings(found.begin(), found.begin() + 4) ==
        Strings{"train w/data/img/a.jpg", "train w/data/img/b 1.JPG", "train w/data/img/\xc3\xa4.jpg",
                "val w/data/img/a.jpg"});
  CHECK(catalog.schema.classes == Strings{"air", "bird"});
  CHECK(catalog.problems.empty());
  CHECK(warns(catalog, "w/data/train.txt:5"));
  CHECK(warns(catalog, "more than once"));
  CHECK(warns(catalog, "unlisted.jpg"));
  CHECK(contains(catalog.description, "3 images, 1 object, 2 backgrounds, 0 labels without an image"));
}

TEST_CASE("an export with only a classes.txt takes its splits from its folders") {
  const Source source({"train/Images/a.jpg", "valid/Images/b.jpg"}, {{"train/Labels/classes.txt", "cat\ndog"},
                                                                     {"valid/Labels/classes.txt", "cat"},
                                                                     {"train/Labels/a.TXT", box},
                                                                     {"valid/Labels/lost.txt", box}});
  const layout::Catalog catalog = source.read();
  CHECK(samples_of(catalog) == Strings{"train train/Images/a.jpg", "val valid/Images/b.jpg"});
  CHECK(catalog.schema.classes == Strings{"cat", "dog"});
  CHECK(catalog.schema.upright);
  CHECK(contains(catalog.description, "2 images, 1 object, 1 background, 1 label without an image"));

  source.write("valid/Labels/classes.txt", "dog");
  CHECK(contains(source.refusal<UsageError>(), "--classes FILE"));
  CHECK(source.read("auto", "ape").schema.classes == Strings{"ape"});
}

TEST_CASE("a picture whose label cannot be read is no sample, and never a background") {
  const Source source({"images/a.jpg", "images/b.jpg", "images/c.jpg", "images/d.jpg"},
                      {{"labels/a.txt", box},
                       {"labels/b.txt", box + "\n0,0.5,0.5,0.2,0.2"},
                       {"labels/d.txt", std::string((16 << 20) + 1, ' ')}});
  std::filesystem::create_symlink("gone", source.path() / "labels/c.txt");
  const layout::Catalog catalog = source.read();
  CHECK(samples_of(catalog) == Strings{"train images/a.jpg"});
  CHECK(catalog.splits[0].unusable == 3);
  REQUIRE(catalog.problems.size() == 3);
  CHECK(catalog.problems[0].file == "labels/b.txt:3");
  CHECK(catalog.problems[1].file == "labels/c.txt");
  CHECK(contains(catalog.problems[2].cause, "limit"));
}

TEST_CASE("YAML as people save it gives the same classes") {
  const std::string names =
      GENERATE("names: [no, 'big cat']", "names:\n\xc2\xa0-\xc2\xa0no\n - big cat",
               "names:\n\t1: big cat\n\t0: no", "nc: 2.0\r\nnames:\r\n- no\r\n\r\n- big cat",
               "names:\r  '0': no\r  '1': big cat # comment", "all: &all [no, big cat]\nnames: *all");
  CAPTURE(names);
  CHECK(Source(pictures, with_yaml("\xef\xbb\xbf" + splits + names)).read().schema.classes ==
        Strings{"no", "big cat"});
}

TEST_CASE("YAML that is wrong or past a limit gets a message with the cause") {
  std::string aliases = "long: &a " + std::string(100'000, 'x') + "\nnames: [*a";
  for (int i = 0; i < 20; ++i) aliases += ", *a";
  const std::vector<std::pair<std::string, std::string>> cases{
      {"names: [a, b", "is not valid YAML"},
      {"nc: 3\nnames: [a, b]", "3 classes, but 2 are named"},
      {"names: {1: a, 2: b}", "data.yaml:3: expected a whole number from 0 to 1"},
      {"names:\n  0:a\n  1:b", "\"0: cat\""},
      {"nc: 2000000000", "from 1 to 1000000"},
      {"nc: 1\nkpt_shape: [2, 3]\nflip_idx: [0]", "each of the 2 keypoints"},
      {"names: [k\xe4si]", "not UTF-8"},
      {"names: " + std::string(100'000, '['), "is not valid YAML"},
      {"nc: 1\n#" + std::string(1 << 20, ' '), "limit"},
      {aliases + "]", "aliases"}};
  for (const auto& [text, cause] : cases)
    CHECK(contains(Source(pictures, with_yaml(splits + text)).refusal<DataError>(), cause));
}

TEST_CASE("of two YAML files the usual one is taken, and otherwise the user decides") {
  const Source source(pictures, {{"one.yaml", splits + "names: [a]"}, {"two.yaml", splits + "names: [b]"}});
  CHECK(contains(source.refusal<UsageError>(), "both one.yaml and two.yaml"));
  CHECK(layout::read_catalog(source.path() / "two.yaml", {}).schema.classes == Strings{"b"});
  source.write("data.yaml", splits + "names: [c, d]");
  CHECK(source.read().schema.classes == Strings{"c", "d"});
  CHECK(warns(source.read(), "one.yaml"));
  CHECK(contains(source.refusal<UsageError>("auto", "d\nc"), "another order"));
}

TEST_CASE("paths and label files are found with their accents typed or as macOS spells them") {
  const Source source({"images/o\u0308/a\u0308.jpg", "images/u\u0308/1.jpg"},
                      {{"data.yaml", "train: train.txt\nval: images/\u00fc\nnames: [a]"},
                       {"train.txt", "images/\u00f6/\u00e4.jpg"},
                       {"labels/\u00f6/\u00e4.txt", "0 .5 .5 .2 .2"}});
  const layout::Catalog catalog = source.read();
  REQUIRE(samples_of(catalog) == Strings{"train images/o\u0308/a\u0308.jpg", "val images/u\u0308/1.jpg"});
  CHECK(!catalog.splits[0].samples[0].get(1).empty());
  CHECK(contains(catalog.description, "0 labels without an image"));
}

}  // namespace lumi_pack::test
