#include "image/kernels/resample.hpp"

#include <hwy/targets.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "image/kernels/filter.hpp"
#include "io/bytes/random.hpp"
#include "support/catch.hpp"

namespace lumi_pack::image {
namespace {

/// One output pixel in one direction, a tap at a time. `at` gives an input pixel.
template <class At>
int plain_pixel(const Axis& axis, Interpolation interpolation, int output, At at) {
  if (interpolation == Interpolation::nearest) return at(Nearest(axis, output).pixel());
  const Filter filter(axis, interpolation);
  const auto [begin, end] = filter.reach(output);
  double total = 0;
  for (int input = begin; input < end; ++input) total += filter.weight(output, input);
  double so_far = 0;
  int given = 0;
  int sum = 8192;
  for (int input = begin; input < end; ++input) {
    so_far += filter.weight(output, input);
    const int due = static_cast<int>(so_far * (16384 / total) + 16384.5) - 16384;
    sum += (due - std::exchange(given, due)) * at(input);
  }
  return std::clamp(sum >> 14, 0, 255);
}

// Black and white noise takes every sum to its limits.
TEST_CASE("a resize has the bytes of plain arithmetic, at any scale and on every SIMD target") {
  const bool without_avx2 = GENERATE(true, false);
  hwy::DisableTargets(without_avx2 ? HWY_AVX2 : 0);
  io::Random random{without_avx2 ? 1U : 2U};
  const auto up_to = [&](int most) { return 1 + static_cast<int>(random.below(most)); };
  constexpr std::array filters{Interpolation::bilinear, Interpolation::bilinear, Interpolation::bilinear,
                               Interpolation::bicubic,  Interpolation::nearest,  Interpolation::lanczos};
  for (int round = 0; round < 300; ++round) {
    const auto any_axis = [&](int longest) {
      const int output = up_to(longest);
      const double scale = round % 7 == 0 ? 2 : random.uniform(0.3, round % 5 == 0 ? 9 : 2.2);
      Axis axis{std::max(static_cast<int>(output * scale), 1), output};
      axis.as_opencv = round % 11 == 0;
      return axis;
    };
    const Resample resample{any_axis(round % 2 == 0 ? 100 : 8), any_axis(round % 2 == 0 ? 8 : 40),
                            filters[round / 2 % 6]};
    Rect part{up_to(resample.x.output) / 4, up_to(resample.y.output) / 4};
    part.width = resample.x.output - part.x;
    part.height = resample.y.output - part.y;
    const bool mirror = random.below(2) == 0;
    const Rect held = resample.needs(part);

    Scratch scratch;
    const Planes from = scratch.planes(held.width, held.height, 1);
    for (int y = 0; y < held.height; ++y)
      std::generate_n(from.row(0, y), held.width, [&] { return random.below(2) * 255; });
    std::vector<std::uint8_t> got(std::size_t{1} * part.width * part.height);
    resample.run(from, part, mirror, Planes::packed(got.data(), {part.height, part.width, 1}), scratch);

    std::vector<std::uint8_t> expected(got.size());
    std::vector<int> column(held.height);
    for (int x = 0; x < part.width; ++x) {
      for (int y = 0; y < held.height; ++y) {
        column[y] = plain_pixel(resample.x, resample.interpolation, part.x + x,
                                [&](int input) { return from.row(0, y)[input - held.x]; });
      }
      for (int y = 0; y < part.height; ++y) {
        expected[y * part.width + (mirror ? part.width - 1 - x : x)] =
            plain_pixel(resample.y, resample.interpolation, part.y + y,
                        [&](int input) { return column[input - held.y]; });
      }
    }
    CAPTURE(round);
    REQUIRE(got == expected);
  }
  hwy::DisableTargets(0);
}

}  // namespace
}  // namespace lumi_pack::image
