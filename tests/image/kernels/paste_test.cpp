#include "image/kernels/paste.hpp"

#include <algorithm>
#include <vector>

#include "io/bytes/random.hpp"
#include "support/catch.hpp"

namespace lumi_pack::image {
namespace {

TEST_CASE("a background shows wherever nothing is pasted, and nowhere else") {
  constexpr int width = 20;
  io::Random random{1};
  for (int round = 0; round < 300; ++round) {
    std::vector<std::uint8_t> row(width, 0);
    std::vector<std::uint8_t> expected(width, 114);
    Background background(Planes::packed(row.data(), {1, width, 1}), {114, 114, 114});
    for (int left = round % 5; left > 0; --left) {
      const int first = static_cast<int>(random.below(width));
      const int end = first + 1 + static_cast<int>(random.below(std::min(6, width - first)));
      std::fill(row.begin() + first, row.begin() + end, left);
      std::fill(expected.begin() + first, expected.begin() + end, left);
      background.leave(0, first, end);
    }
    background.fill_rest();
    REQUIRE(row == expected);
  }
}

}  // namespace
}  // namespace lumi_pack::image
