#include "layout/common/values.hpp"

#include <random>

#include "layout/read/yolo/rows.hpp"
#include "support/catch.hpp"

namespace lumi_pack::test {
namespace {

using Floats = std::vector<float>;

layout::Schema schema_with(int keypoint_count = 0, int keypoint_dims = 0) {
  layout::Schema schema{.classes = {"cat", "dog"}};
  schema.add_own(FieldType::objects);
  schema.own().objects = {.keypoint_count = keypoint_count, .keypoint_dims = keypoint_dims};
  return schema;
}

layout::Labels labels_in(std::string_view text, const layout::Schema& schema = schema_with()) {
  return layout::read_labels({"a.txt", io::as_bytes(text)}, schema);
}

}  // namespace

TEST_CASE("rows as people save them give the same numbers") {
  const std::string text = GENERATE(
      "1 0.5 0.5 0.25 0.125\n0 1 0 1 1\n",
      "\xef\xbb\xbf"
      "1 0.5 0.5 0.25 0.125\r\n0 1 0 1 1",
      "1 .5 .5 .25 .125\r0 1 0 1 1\r", "\n\t1.0\t5e-1  +0.5 2.5E-01 0.125 \n \n0.0 1. 0 1 1\n\n",
      "1 0,5 0,5 0,25 0,125\r\r\n0 1 0 1 1", "# class x y w h\n1\xc2\xa0.5 .5 .25 .125 # dog\n0 1 0 1 1");
  CAPTURE(text);
  CHECK(labels_in(text).rows == Floats{5, 1, 0.5, 0.5, 0.25, 0.125, 5, 0, 1, 0, 1, 1});
}

TEST_CASE("a row that cannot be read is named by line and cause") {
  const std::vector<std::pair<std::string, std::string>> cases{{"0,0.5,0.5,0.2,0.2", "separated by spaces"},
                                                               {"cat .5 .5 .2 .2", "found \"cat"},
                                                               {"0 nan .5 .2 .2", "expected numbers"},
                                                               {"0 .5 .5 .2", "has 4 numbers"},
                                                               {"0 .5 .5 .2 .2 .9", "confidence"},
                                                               {"0 .5 .5 .2 .2 .5 .5 2", "kpt_shape"},
                                                               {"2 .5 .5 .2 .2", "from 0 to 1"},
                                                               {"0.5 .5 .5 .2 .2", "the class 0.5"},
                                                               {"-1 .5 .5 .2 .2", "the class -1"},
                                                               {"0 320 240 64 48", "the coordinate 320"},
                                                               {"0 .5 .5 -.2 .2", "negative width"}};
  for (const auto& [row, cause] : cases) {
    const std::string text = "0 .5 .5 .1 .1\r\n\r\n" + row;
    const std::string message = message_of<DataError>([&] { return labels_in(text); });
    CHECK(contains(message, "a.txt:3: "));
    CHECK(contains(message, cause));
  }
}

TEST_CASE("a row a little outside is kept, a repeated one is dropped, and both are counted") {
  const layout::Labels labels = labels_in("0 .5 .5 1 1\n0 -.125 0 1.125 0 1 1\n0 0.5 0.5 1 1");
  CHECK(labels.rows == Floats{5, 0, 0.5, 0.5, 1, 1, 7, 0, -0.125, 0, 1.125, 0, 1, 1});
  CHECK(labels.outside.first == "a.txt:2");
  CHECK(labels.repeats.first == "a.txt:3");
}

TEST_CASE("boxes and polygons in one file become objects in pixels") {
  layout::Schema schema = schema_with();
  schema.own().objects.polygons = true;
  const Objects objects = sample::to_objects(labels_in("1 .5 .5 .5 .25\n0 0 .5 .5 0 1 1").rows,
                                             schema.own().objects, {80, 200, 3});
  CHECK(objects.labels == std::vector<std::int64_t>{1, 0});
  CHECK(objects.boxes == decltype(objects.boxes){{50, 30, 150, 50}, {0, 0, 200, 80}});
  CHECK(objects.polygons == decltype(objects.polygons){{{50, 30}, {150, 30}, {150, 50}, {50, 50}},
                                                       {{0, 40}, {100, 0}, {200, 80}}});
}

TEST_CASE("a keypoint without a visibility is absent where it is negative") {
  const layout::Schema schema = schema_with(2, 2);
  const Objects objects = sample::to_objects(labels_in("0 .5 .5 1 1 .25 .5 -1 -1", schema).rows,
                                             schema.own().objects, {80, 200, 3});
  CHECK(objects.keypoints == decltype(objects.keypoints){{{50, 40, 1}, {-200, -80, 0}}});
  CHECK(contains(message_of<DataError>([&] { return labels_in("0 .5 .5 1 1", schema); }),
                 "kpt_shape [2, 2] are 9"));
}

TEST_CASE("stored rows that are damaged are refused") {
  for (const Floats& rows : {Floats{5, 0, 1, 1, 1}, Floats{0}, Floats{-5}, Floats{1e30F, 0},
                             Floats{5, -1, 1, 1, 1, 1}, Floats{6, 0, 1, 1, 1, 1, 1}}) {
    CHECK_THROWS_AS(sample::to_objects(rows, {}, {8, 8, 3}), DataError);
  }
}

TEST_CASE("any text is either refused by line or gives one object a row") {
  std::mt19937 random(1);
  const std::vector<std::string> pieces{"0 ", "1 ", ".5 ", ".5 ", ".25 ", "0 1 1 1 1\n",
                                        "\n", "\r", "e",   "-",   ",",    "#"};
  std::size_t objects = 0;
  for (int round = 0; round < 3000; ++round) {
    std::string text;
    for (unsigned count = random() % 9; count > 0; --count) text += pieces[random() % pieces.size()];
    try {
      const layout::Labels labels = labels_in(text);
      layout::Schema schema = schema_with();
      schema.own().objects.polygons = labels.polygons;
      REQUIRE(sample::to_objects(labels.rows, schema.own().objects, {8, 8, 3}).boxes.size() ==
              labels.objects);
      objects += labels.objects;
    } catch (const layout::TextError& error) {
      REQUIRE(error.problem().file.starts_with("a.txt:"));
    }
  }
  CHECK(objects > 50);
}

}  // namespace lumi_pack::test
