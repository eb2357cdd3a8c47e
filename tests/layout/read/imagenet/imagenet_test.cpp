#include "layout/source.hpp"

namespace lumi_pack::test {
namespace {

const std::string kaggle = "ILSVRC/Data/CLS-LOC/";
const Strings kaggle_pictures{
    kaggle + "train/n00000001/n00000001_5.JPEG", kaggle + "train/n00000002/n00000002_5.JPEG",
    kaggle + "val/ILSVRC2012_val_00000001.JPEG", kaggle + "val/ILSVRC2012_val_00000002.JPEG",
    kaggle + "test/ILSVRC2012_test_00000001.JPEG"};

}  // namespace

TEST_CASE("Kaggle's CSV file labels the flat validation folder, however it was saved") {
  const std::string csv = GENERATE(
      "ImageId,PredictionString\nILSVRC2012_val_00000002,n00000001 1 2 3 4 "
      "\nILSVRC2012_val_00000001,n00000002 1 2 3 4 n00000002 5 6 7 8\n",
      "\xef\xbb\xbf\"ImageId\";\"PredictionString\"\r\n\"ILSVRC2012_val_00000002\";\"n00000001 1 2 3 "
      "4\"\r\n;\r\n\"ILSVRC2012_val_00000001\";n00000002",
      ",ImageId,PredictionString\r0,ILSVRC2012_val_00000002.JPEG,n00000001\r1,ILSVRC2012_val_00000001.JPEG,"
      "n00000002");
  const layout::Catalog catalog =
      Source(kaggle_pictures, {{"LOC_val_solution.csv", csv},
                               {"LOC_synset_mapping.txt", "n00000001 crane, bird\r\nn00000002 crane\r\n"}})
          .read();
  const Strings& name = kaggle_pictures;
  CHECK(samples_of(catalog) == Strings{"train " + name[0] + " 0", "train " + name[1] + " 1",
                                       "val " + name[3] + " 0", "val " + name[2] + " 1",
                                       "test " + name[4] + " -1"});
  CHECK(catalog.schema.layout == "imagenet");
  CHECK(catalog.schema.class_names == Strings{"crane, bird", "crane"});
  CHECK(catalog.warnings.empty());
}

TEST_CASE("validation pictures that nothing labels get -1 and a warning") {
  const layout::Catalog catalog = Source(kaggle_pictures).read();
  CHECK(catalog.splits[1].samples[0].label == -1);
  CHECK(warns(catalog, "neither the devkit nor LOC_val_solution.csv"));
}

TEST_CASE("a table that is damaged or contradicts itself is refused by line") {
  const std::string row = GENERATE("ILSVRC2012_val_00000002,", "ILSVRC2012_val_00000001,n00000002");
  const Source source(kaggle_pictures,
                      {{"LOC_val_solution.csv", "ILSVRC2012_val_00000001,n00000001\n" + row}});
  CHECK(contains(source.refusal<DataError>(), "LOC_val_solution.csv:2: "));
}

TEST_CASE("the devkit's ids are never taken for classes without its meta.mat") {
  const Source source({"val/ILSVRC2012_val_00000001.JPEG"},
                      {{"ILSVRC2012_validation_ground_truth.txt", "1\n"}});
  CHECK(contains(source.refusal<DataError>(), "needs the devkit's meta.mat"));
  source.write("meta.mat", std::string(200, 'x'));
  CHECK(contains(source.refusal<DataError>(), "meta.mat: is damaged"));
}

TEST_CASE("Tiny ImageNet's images folders are no classes") {
  const Source source({"t/train/n00000001/images/a.JPEG", "t/train/n00000002/images/b.JPEG",
                       "t/val/images/val_0.JPEG", "t/test/images/test_0.JPEG"},
                      {{"t/val/val_annotations.txt",
                        "val_0.JPEG\tn00000002\t0\t1\t2\t3\nval_1.JPEG\tn00000009\t0\t1\t2\t3\n"},
                       {"t/words.txt", "n00000002\tgoldfish, Carassius\n"}});
  const layout::Catalog catalog = source.read();
  CHECK(samples_of(catalog) == Strings{"train t/train/n00000001/images/a.JPEG 0",
                                       "train t/train/n00000002/images/b.JPEG 1",
                                       "val t/val/images/val_0.JPEG 1", "test t/test/images/test_0.JPEG -1"});
  CHECK(catalog.schema.class_names == Strings{"n00000001", "goldfish, Carassius"});
}

TEST_CASE("ImageNet's files beside renamed class folders leave the choice to the user") {
  const Source source({"train/tench/a.JPEG", "train/shark/a.JPEG", "LOC_synset_mapping.txt"});
  CHECK(contains(source.refusal<UsageError>(), "--layout imagenet\n"));
  CHECK(contains(source.refusal<UsageError>(), "--layout folders\n"));
}

}  // namespace lumi_pack::test
