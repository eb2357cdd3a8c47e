#include "image/kernels/median.hpp"

#include <hwy/targets.h>

#include <algorithm>
#include <vector>

#include "io/bytes/random.hpp"
#include "support/catch.hpp"

namespace lumi_pack::image {
namespace {

std::uint8_t sorted_median(const Planes& from, int x, int y, int size) {
  std::vector<std::uint8_t> square;
  for (int i = 0; i < size * size; ++i) {
    const std::uint8_t* row = from.row(0, std::clamp(y + i / size - size / 2, 0, from.height - 1));
    square.push_back(row[std::clamp(x + i % size - size / 2, 0, from.width - 1)]);
  }
  std::ranges::sort(square);
  return square[square.size() / 2];
}

TEST_CASE("a counted median is the middle of the sorted square, on any target") {
  io::Random random{1};
  for (int round = 0; round < 40; ++round) {
    hwy::DisableTargets(round % 2 == 0 ? HWY_AVX2 : 0);
    const int size = 7 + round % 5 * 2;
    const Shape shape{1 + static_cast<int>(random.below(9)), 1 + static_cast<int>(random.below(40)), 1};
    std::vector<std::uint8_t> pixels(shape.elements());
    for (std::uint8_t& level : pixels) level = round % 3 == 0 ? 255 * random.below(2) : random.below(256);
    const Planes from = Planes::packed(pixels.data(), shape);
    Scratch scratch;
    const Planes medians = counted_median(from, size, scratch);
    for (int y = 0; y < shape.height; ++y)
      for (int x = 0; x < shape.width; ++x) REQUIRE(medians.row(0, y)[x] == sorted_median(from, x, y, size));
  }
}

}  // namespace
}  // namespace lumi_pack::image
