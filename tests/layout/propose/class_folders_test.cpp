#include "layout/source.hpp"

namespace lumi_pack::test {

TEST_CASE("samples come by class, then folder, then name") {
  const Source source({"a b/1.jpg", "a/z.PNG", "a/m/2.jpg", "a/m/k/0.jpg", "a/m n/1.jpg", "a/notes.md",
                       "B/1.jpeg", ".cache/1.jpg"});
  const layout::Catalog catalog = source.read();
  CHECK(catalog.schema.classes == Strings{"B", "a", "a b"});
  CHECK(samples_of(catalog) == Strings{"train B/1.jpeg 0", "train a/z.PNG 1", "train a/m/2.jpg 1",
                                       "train a/m n/1.jpg 1", "train a/m/k/0.jpg 1", "train a b/1.jpg 2"});
  CHECK(catalog.warnings.empty());
}

TEST_CASE("one numbering serves all splits, and unlabelled pictures get no class") {
  const Source source({"x/y/Train/cat/1.jpg", "x/y/Train/dog/1.jpg", "x/y/Train/cow/",
                       "x/y/validation/dog/2.jpg", "x/y/test/images/3.jpg", "x/y/extra/4.jpg",
                       "x/docs/readme.md"});
  const layout::Catalog catalog = source.read();
  CHECK(samples_of(catalog) == Strings{"train x/y/Train/cat/1.jpg 0", "train x/y/Train/dog/1.jpg 2",
                                       "val x/y/validation/dog/2.jpg 2", "test x/y/test/images/3.jpg -1",
                                       "extra x/y/extra/4.jpg -1"});
  CHECK(catalog.schema.classes == Strings{"cat", "cow", "dog"});
}

TEST_CASE("splits with names of their own keep them") {
  const Source source(
      {"seg_train/seg_train/a/1.jpg", "seg_train/seg_train/b/1.jpg", "seg_test/seg_test/b/1.jpg"});
  CHECK(samples_of(source.read()) == Strings{"seg_test seg_test/seg_test/b/1.jpg 1",
                                             "seg_train seg_train/seg_train/a/1.jpg 0",
                                             "seg_train seg_train/seg_train/b/1.jpg 1"});
}

TEST_CASE("a class may be called train") {
  CHECK(Source({"bus/1.jpg", "train/1.jpg"}).read().schema.classes == Strings{"bus", "train"});

  const Source nested({"bus/red/1.jpg", "train/old/1.jpg", "train/new/1.jpg"});
  CHECK(contains(nested.refusal<UsageError>(), "may be splits or classes"));
  CHECK(nested.read("auto", "train\nbus").splits.size() == 1);
  CHECK(nested.read("auto", "red\nold\nnew").splits.size() == 2);
}

TEST_CASE("classes that are taken for splits are a question that a list of classes answers") {
  const Source source({"car/1.jpg", "test/1.jpg", "train/1.jpg"});
  CHECK(
      contains(source.refusal<UsageError>(), R"("car" and the folders beside it may be splits or classes)"));
  CHECK(source.read("auto", "car\ntest\ntrain").schema.classes == Strings{"car", "test", "train"});
  CHECK(Source({"test/1.jpg", "train/1.jpg"}).read().warnings.empty());
}

TEST_CASE("labels that lie beside the source get a warning") {
  const Source source({"images/train/1.jpg", "labels/train/1.txt"});
  const std::string inner = GENERATE("images", "images/train/");
  CHECK(warns(layout::read_catalog(source.path() / inner, {}), "source/labels lies outside the source"));
}

TEST_CASE("a wrapper may be called test") {
  CHECK(samples_of(Source({"test/train/a/1.jpg", "test/val/a/1.jpg"}).read()) ==
        Strings{"train test/train/a/1.jpg 0", "val test/val/a/1.jpg 0"});
}

TEST_CASE("two folders for one split stay apart") {
  CHECK(samples_of(Source({"val/a/1.jpg", "valid/a/1.jpg"}).read()) ==
        Strings{"val val/a/1.jpg 0", "valid valid/a/1.jpg 0"});
}

TEST_CASE("a picture beside the class folders is a question, and is counted once it is answered") {
  const Source source({"a/1.jpg", "b/1.jpg", "b/2.gif", "stray.jpg"});
  CHECK(contains(source.refusal<UsageError>(), "such as stray.jpg"));
  const layout::Catalog catalog = source.read("folders");
  CHECK(warns(catalog, "stray.jpg"));
  CHECK(warns(catalog, "b/2.gif"));
}

TEST_CASE("numbers sorted as text get a warning, and a list of classes renumbers without reordering") {
  const Source source({"1/a.jpg", "10/a.jpg", "2/a.jpg"});
  CHECK(warns(source.read(), R"("10" comes before "2")"));

  const layout::Catalog catalog = source.read("auto",
                                              "\xef\xbb\xbf"
                                              "1\r\n\r\n2 \r\n10\r\n");
  CHECK(samples_of(catalog) == Strings{"train 1/a.jpg 0", "train 10/a.jpg 2", "train 2/a.jpg 1"});
  CHECK(catalog.warnings.empty());
  CHECK(contains(source.refusal<UsageError>("auto", "1\n2"), R"(does not list "10")"));
  CHECK(contains(source.refusal<UsageError>("auto", "1\n2\n10\n2"), R"("2" twice)"));
}

TEST_CASE("a class is the same with its accents typed or as macOS spells them") {
  const Source source({"train/a\u0308/1.jpg", "train/b/1.jpg", "val/\u00e4/1.jpg"});
  CHECK(source.read().schema.classes == Strings{"a\u0308", "b"});
  CHECK(samples_of(source.read("auto", "b\n\u00e4")) ==
        Strings{"train train/a\u0308/1.jpg 1", "train train/b/1.jpg 0", "val val/\u00e4/1.jpg 1"});
}

TEST_CASE("other YAML files and a backup leave class folders as they are") {
  const Source source({"a/1.jpg", "b/1.jpg"}, {{"a/notes.txt", "2 cats on a mat"},
                                               {"images.zip", "never opened"},
                                               {"broken.yaml", "a: ["},
                                               {"model.yaml", "nc: 2\nbackbone: []"},
                                               {"iris.data", "5.1,3.5,setosa"}});
  const layout::Catalog catalog = source.read();
  CHECK(catalog.schema.layout == "folders");
  CHECK(catalog.listing.entries.size() == 7);
  CHECK(warns(catalog, "images.zip"));
}

TEST_CASE("two readings get a message with both flags, and either flag decides") {
  const Source source({"cat/1.jpg", "dog/1.jpg"}, {{"cat/1.txt", "0 .5 .5 .2 .2"}});
  CHECK(contains(source.refusal<UsageError>(), "--layout yolo\n"));
  CHECK(contains(source.refusal<UsageError>(), "--layout folders\n"));
  CHECK(source.read("yolo").schema.label_is(FieldType::objects));
  CHECK(source.read("folders").schema.classes == Strings{"cat", "dog"});
  CHECK(contains(source.refusal<UsageError>("yollo"), R"(did you mean "yolo")"));
}

TEST_CASE("a source without pictures is refused") {
  CHECK(contains(Source({"a/notes.txt"}).refusal<DataError>(), "holds no pictures"));
  CHECK(contains(Source({"train.hdf5"}).refusal<DataError>(), "give that file itself"));
}

}  // namespace lumi_pack::test
