#include <algorithm>

#include "dataset/format/manifest.hpp"
#include "support/catch.hpp"
#include "support/packs.hpp"

namespace lumi_pack::test {

TEST_CASE("ids follow the names, however the samples are stored") {
  Workspace work;
  draw_classes(work.source, 30, 3);
  pack(work.source, work.dest, {.format = GENERATE(from_range(all_formats)), .shard_bytes = 2000, .seed = 5});
  const Dataset data(work.dest, {.label_offset = 1});
  REQUIRE(data.size() == 30);
  for (std::size_t id = 0; id < data.size(); ++id) {
    CHECK(data.label(id) == id / 10 + 1);
    CHECK(data.read(id) == picture(4, 4, id));
    CHECK(data.image(id).pixels == random_bytes(48, id));
  }
  CHECK(data.name(12) == "c001/00012.png");
  CHECK_THROWS_AS(data.read(30), UsageError);
}

TEST_CASE("opening a dataset touches no shard") {
  Workspace work;
  draw_classes(work.source, 3, 1);
  pack(work.source, work.dest);
  std::filesystem::remove(work.dest / "train-00000.zip");
  CHECK(Dataset(work.dest).shape(2) == Shape{4, 4, 3});
}

TEST_CASE("what cannot be opened says why and what to do") {
  Workspace work;
  draw_classes(work.source / "train", 3, 1);
  pack(work.source, work.dest);
  const auto refusal = [](const std::filesystem::path& path, const std::string& split = "") {
    return message_of<Error>([&] { return Dataset(path, {.split = split}); });
  };
  CHECK(contains(refusal(work.dest, "trian"), "did you mean \"train\"?"));
  CHECK(contains(refusal(work.source), "make one with `lumi-pack pack`"));
  CHECK(contains(refusal(work.folder / "absent"), "absent: cannot open: No such file or directory"));
  CHECK(contains(refusal(work.dest / "train-00000.zip"), "is one shard of a pack"));
  write_file(work.dest / "manifest.json", R"({"lumi_pack_format": 4, "all": "new"})");
  CHECK(contains(refusal(work.dest), "manifest.json: has format version 4"));
}

TEST_CASE("a reader notices that its dataset was replaced") {
  Workspace work;
  draw_classes(work.source, 20, 2);
  pack(work.source, work.dest);
  Loader loader(Dataset(work.dest), {.max_bad_samples = 100});
  pack(work.source, work.dest, {.format = GENERATE("zip", "hdf5"), .seed = 1, .overwrite = true});
  CHECK(contains(message_of<DataError>([&] { return drain(loader); }),
                 "was replaced by another pack while open"));
}

TEST_CASE("identity follows the samples, not the format") {
  Workspace work;
  draw_classes(work.source, 4, 2);
  pack(work.source, work.dest);
  pack(work.source, work.folder / "same.h5");
  write_file(work.source / "c000/00000.png", picture(4, 4, 99));
  pack(work.source, work.folder / "other.h5");
  CHECK(Dataset(work.dest).identity() == Dataset(work.folder / "same.h5").identity());
  CHECK(Dataset(work.dest).identity() != Dataset(work.folder / "other.h5").identity());
}

TEST_CASE("a picture in memory is transformed with its boxes") {
  const Image row{{1, 4, 1}, {1, 2, 3, 4}};
  const Sample flipped =
      transformed(row, {RandomHorizontalFlip{1}}, 0, {.labels = {7}, .boxes = {{0, 0, 1, 1}}});
  CHECK(flipped.data == io::Bytes{4, 3, 2, 1});
  CHECK(flipped.objects.boxes.at(0) == std::array<float, 4>{3, 0, 4, 1});
  CHECK_THROWS_AS(transformed({row.shape, {1, 2, 3}}, {}, 0), UsageError);
}

TEST_CASE("random_split deals every number once") {
  const auto parts = random_split(std::vector<std::size_t>{70, 0, 30}, 3);
  REQUIRE(parts[0].size() == 70);
  CHECK(!std::ranges::is_sorted(parts[0]));
  std::vector<int> counts(100);
  for (const auto& part : parts) {
    for (const std::size_t number : part) ++counts.at(number);
  }
  CHECK(counts == std::vector<int>(100, 1));
}

}  // namespace lumi_pack::test
