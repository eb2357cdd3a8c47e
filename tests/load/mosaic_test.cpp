// YOLO's steps as a C++ program uses them. tests/python/steps/test_mosaic.py has the details.
#include <algorithm>
#include <cmath>
#include <set>

#include "lumi_pack/loader.hpp"
#include "lumi_pack/pack.hpp"
#include "lumi_pack/transforms.hpp"
#include "support/catch.hpp"
#include "support/packs.hpp"

namespace lumi_pack::test {
namespace {

constexpr int count = 12;
constexpr int side = 64;

// Picture n is black, with a red square of class n in its middle.
void draw_squares(const std::filesystem::path& source) {
  std::string file = "P6 40 40 255\n";
  for (int y = 0; y < 40; ++y)
    for (int x = 0; x < 40; ++x)
      file += {std::min(x, y) >= 10 && std::max(x, y) < 30 ? '\xc8' : '\0', '\0', '\0'};
  for (int number = 0; number < count; ++number) {
    const std::string name = std::to_string(number);
    write_file(source / "images/train" / (name + ".ppm"), file);
    write_file(source / "labels/train" / (name + ".txt"), name + " 0.5 0.5 0.5 0.5");
  }
  write_file(source / "data.yaml", "train: images/train\nnc: " + std::to_string(count));
}

}  // namespace

TEST_CASE("a Loader's mosaics have their boxes on their objects, whose colour changes from one to the next") {
  const Workspace work;
  draw_squares(work.source);
  pack(work.source, work.dest);
  Loader loader(Dataset(work.dest),
                {.batch_size = count,
                 .transform = {Mosaic{side}, RandomWarp{side}, RandomHSV{}, RandomHorizontalFlip{}}});
  const Images images = loader.next().value_or(Batch()).views.at(0);
  REQUIRE(images.shapes == std::vector(count, Shape{side, side, 3}));

  std::set<int> reds;
  std::size_t most_objects = 0;
  for (int i = 0; i < count; ++i) {
    const auto level = [&](int channel, float x, float y) {
      return images.data.get()[((i * 3 + channel) * side + static_cast<int>(y)) * side + static_cast<int>(x)];
    };
    most_objects = std::max(most_objects, images.objects[i].boxes.size());
    for (const auto& [x1, y1, x2, y2] : images.objects[i].boxes) {
      if (x2 - x1 < 6 || y2 - y1 < 6) continue;
      const int red = level(0, x1 + 3, y1 + 3);
      CHECK(std::abs(red - 200) <= 80);
      CHECK(level(0, x2 - 3, y2 - 3) == red);
      CHECK(level(1, x2 - 3, y2 - 3) < red);
      if (x1 > 3) CHECK(level(0, x1 - 3, y1 + 3) == 0);
      reds.insert(red);
    }
  }
  CHECK(most_objects > 1);
  CHECK(reds.size() > 4);
}

}  // namespace lumi_pack::test
