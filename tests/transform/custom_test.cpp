#include "lumi_pack/custom.hpp"

#include <algorithm>
#include <random>
#include <set>

#include "lumi_pack/error.hpp"
#include "support/catch.hpp"
#include "support/pictures.hpp"

namespace lumi_pack::transform {
namespace {

struct Shift {
  int most = 200;
  void operator()(Pixels picture, Draws& draws) const {
    const int shift = draws.below(most);
    for (std::uint8_t& level : picture.levels) level = static_cast<std::uint8_t>(level + shift);
  }
};

TEST_CASE("a custom step sees the whole picture, between the steps before and after it") {
  const Image picture = test::draw({30, 40, 3}, 0);
  const Custom negative{[](Pixels own, Draws&) {
    REQUIRE(own.shape == Shape{20, 24, 3});
    for (int channel = 0; channel < 3; ++channel) {
      for (int y = 0; y < 20; ++y) {
        for (std::uint8_t& level : own.row(channel, y)) level = 255 - level;
      }
    }
  }};
  const auto around = [&](const Step& step) {
    return test::run(
        {Resize{20, 24}, RandomHorizontalFlip{1}, Grayscale{3}, step, CenterCrop{7, 9}, ToTensor{}},
        test::raw(picture));
  };
  CHECK(around(negative) == around(RandomInvert{1}));
}

TEST_CASE("a custom step's draws follow the seed, and do not change those of later steps") {
  const Image picture = test::draw({16, 16, 3}, 0);
  const Custom greedy{[](Pixels, Draws& draws) { (void)std::normal_distribution()(draws); }};
  const Custom idle{[](Pixels, Draws&) {}};
  std::set<io::Bytes> results;
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    const auto with = [&](const Transform& steps) { return test::run(steps, test::raw(picture), seed); };
    results.insert(with({Custom{Shift{}}}));
    CHECK(with({Custom{Shift{}}}) == with({Custom{Shift{}}}));
    CHECK(with({greedy, RandomCrop{4}}) == with({idle, RandomCrop{4}}));
  }
  CHECK(results.size() > 10);
}

TEST_CASE(
    "a custom step without a function or after a conversion is refused, and its own error gets through") {
  const Image picture = test::draw({8, 8, 3}, 0);
  CHECK_THROWS_AS(test::run({Custom{}}, test::raw(picture)), UsageError);
  CHECK_THROWS_AS(test::run({ToTensor{}, Custom{Shift{}}}, test::raw(picture)), UsageError);
  const Custom failing{[](Pixels, Draws&) { throw std::range_error("mine"); }};
  CHECK_THROWS_AS(test::run({failing}, test::raw(picture)), std::range_error);
}

}  // namespace
}  // namespace lumi_pack::transform
