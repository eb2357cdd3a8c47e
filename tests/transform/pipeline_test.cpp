#include <hwy/targets.h>

#include <algorithm>
#include <cmath>

#include "image/picture.hpp"
#include "support/catch.hpp"
#include "support/pictures.hpp"
#include "transform/geometry.hpp"

// tests/python/steps/test_pixels.py compares the steps with torchvision.
namespace lumi_pack::transform {
namespace {

using image::Encoding;
using image::inspect;
using image::Inspection;
using image::Source;
using test::contains;
using test::draw;
using test::raw;
using test::run;

Step any_step(io::Random& random) {
  const auto up_to = [&](int most) { return 1 + static_cast<int>(random.below(most)); };
  const auto size = [&] { return up_to(random.below(4) == 0 ? 6 : 90); };
  const auto filter = static_cast<Interpolation>(random.below(4));
  switch (random.below(22)) {
    case 0:
      return Resize{up_to(40), 0, filter, 100};
    case 1:
      return Resize{size(), size(), filter};
    case 2:
      return CenterCrop{size(), size()};
    case 3:
      return RandomCrop{size(), size(),    {up_to(9), 0, up_to(40), up_to(9)},
                        true,   {1, 2, 3}, static_cast<PaddingMode>(random.below(4))};
    case 4:
      return RandomResizedCrop{.height = size(), .width = size(), .interpolation = filter};
    case 5:
      return Letterbox{size(), size(), {9, 8, 7}, random.below(2) == 0, filter};
    case 6:
      return RandomHorizontalFlip{0.8};
    case 7:
      return RandomVerticalFlip{0.8};
    case 8:
      return ColorJitter{{0.5, 1.5}, {0.5, 1.5}, {0.5, 1.5}, {-0.3, 0.3}};
    case 9:
      return GaussianBlur{{2 * up_to(12) - 1, 2 * up_to(3) - 1}, {0.1, 4}};
    case 10:
      return PillowBlur{{0, 5}};
    case 11:
      return RandomRotation{{-180, 180}, filter, false, {}, {1, 2, 3}};
    case 12:
      return RandomAffine{{}, {0.4, 0.4}, {0.5, 2}, {}, filter};
    case 13:
      return RandomPerspective{1, 1, filter};
    case 14:
      return RandomErasing{.p = 1, .value = {1, 2, 3}};
    case 15:
      return RandAugment{.num_ops = 3, .interpolation = filter};
    case 16:
      return TimmRandAugment{"rand-m9-n3-p1-mstd2", filter};
    case 17:
      return RandomChoice{{{RandomEqualize{1}, RandomInvert{1}}, {RandomAutocontrast{1}}, {}}};
    case 18:
      return RandomAdjustSharpness{2, 1};
    case 19:
      return RandomHSV{1, 1, 1};
    case 20:
      return RandomWarp{.size = size(), .degrees = 20.0 * random.below(2), .fill = {7, 7, 7}};
    default:
      return Grayscale{3};
  }
}

TEST_CASE("steps run together give what they give one by one, in any layout, on any target, table or not") {
  io::Random random{1};
  for (std::uint64_t round = 0; round < 2500; ++round) {
    const Shape shape{1 + static_cast<int>(random.below(60)), 1 + static_cast<int>(random.below(150)),
                      round % 5 == 0 ? 1 : 3};
    const io::Bytes file = test::make_jpeg(draw(shape, round));
    const Inspection found = inspect(file, false);
    const Source source{file, found.seek_table, Encoding::file, shape};
    Transform transform;
    for (std::uint64_t left = 1 + random.below(4); left > 0; --left) transform.push_back(any_step(random));

    Image expected = test::libjpeg_pixels(file);
    io::Random choices{round};
    for (const Step& step : transform) {
      const Pipeline one({step}, {.channels_last = true});
      Image next{one.output_shape(expected.shape, choices)};
      next.pixels.resize(next.shape.elements());
      Pipeline::View view{&one, choices, next.pixels.data()};
      Pipeline::run(raw(expected), {&view, 1});
      choices = view.random;
      expected = std::move(next);
    }
    io::Bytes planar(expected.pixels.size());
    for (std::size_t i = 0; i < planar.size(); ++i)
      planar[i % 3 * (planar.size() / 3) + i / 3] = expected.pixels[i];

    CAPTURE(round);
    REQUIRE(Pipeline(transform, {}).fixed_shape().value_or(expected.shape) == expected.shape);
    for (const bool without_avx2 : {true, false}) {
      hwy::DisableTargets(without_avx2 ? HWY_AVX2 : 0);
      REQUIRE((run(transform, source, round) == expected.pixels));
      REQUIRE((run(transform, {file, {}, Encoding::file, shape}, round, {}) == planar));
    }
  }
}

TEST_CASE("a mask stays on its pixels, has no new class, and is 255 where the picture is filled") {
  // The picture is its own mask, so with nearest pixels and a white fill both must come out alike.
  const Image picture = draw({50, 70, 1}, 3);
  const auto steps = [](Interpolation filter, int fill) {
    const std::array colour{fill, fill, fill};
    return Transform{RandomCrop{48, 80, {9, 0, 9, 3}, false, colour},
                     RandomResizedCrop{.height = 40, .interpolation = filter},
                     RandomRotation{{-30, 30}, filter, false, {}, colour}, RandomHorizontalFlip{},
                     CenterCrop{33}};
  };
  Transform coloured = steps(Interpolation::bicubic, 0);
  coloured.insert(coloured.end(), {PillowBlur{}, RandomEqualize{1}, CenterCrop{33}});
  const Pipeline pipeline(coloured, {.mode = Mode::grey});
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    io::Bytes pixels(33 * 33);
    io::Bytes mask;
    Pipeline::View view{&pipeline, {seed}, pixels.data(), [&](const transform::Geometry& geometry) {
                          mask = geometry.moved(picture, 255).pixels;
                          const transform::PixelMap map = geometry.pixel_map(geometry.input());
                          io::Bytes mapped = map.apply(picture.pixels, 1);
                          for (std::size_t i = 0; i < mapped.size(); ++i)
                            mapped[i] |= map.sources[i] < 0 ? 255 : 0;
                          REQUIRE((mapped == mask));
                        }};
    Pipeline::run(raw(picture), {&view, 1});
    REQUIRE((mask == run(steps(Interpolation::nearest, 255), raw(picture), seed, {.mode = Mode::grey})));
  }
}

TEST_CASE("the result's shape is fixed once a step sets both sides") {
  const auto fixed = [](const Transform& transform) { return Pipeline(transform, {}).fixed_shape(); };
  CHECK(!fixed({}));
  CHECK(!fixed({Resize{256}, RandomHorizontalFlip{}}));
  CHECK(fixed({Resize{256}, CenterCrop{224}, Grayscale{}}) == Shape{224, 224, 1});
  CHECK(fixed({Letterbox{100, 200}, Resize{50}}) == Shape{50, 100, 3});
}

TEST_CASE("a bad step is refused by name") {
  const auto refusal = [](const Transform& transform) {
    return test::message_of<UsageError>([&] { return Pipeline(transform, {}); });
  };
  CHECK(contains(refusal({Resize{}}), "Resize: size must be from 1"));
  CHECK(contains(refusal({Resize{.size = 9, .max_size = 9}}), "max_size"));
  CHECK(contains(refusal({RandomResizedCrop{.height = 9, .scale = {1, 0.5}}}), "scale"));
  CHECK(contains(refusal({RandomHorizontalFlip{NAN}}), "p must be"));
  CHECK(contains(refusal({ToTensor{}, Resize{9}}), "cannot follow ToTensor"));
  CHECK(contains(refusal({Normalize{{0}, {1}}, RandomCrop{9, 9, {1}}}), "cannot follow Normalize"));
  CHECK(contains(refusal({Grayscale{}, Normalize{{0, 0, 0}, {1, 1, 1}}}),
                 "3 were given and the pictures have 1"));
  CHECK(contains(refusal({Normalize{{0}, {0}}}), "std must not be 0"));
}

TEST_CASE("a picture that a step cannot take is refused") {
  const auto refusal = [](const Transform& transform, const Shape& shape) {
    return test::message_of<DataError>([&] { return Pipeline(transform, {}).output_shape(shape, {0}); });
  };
  CHECK(contains(refusal({RandomCrop{9}}, {8, 20, 3}), "pad_if_needed"));
  CHECK(contains(refusal({ToTensor{}, CenterCrop{9}}, {8, 20, 3}), "crop before converting"));
  CHECK(contains(refusal({Resize{256}}, {1, 60'000, 3}), "the limit is"));
}

TEST_CASE("DCT scaling stays close to the exact pixels, however the picture is turned") {
  Image smooth{{203, 301, 3}};
  for (int y = 0; y < 203; ++y)
    for (int x = 0; x < 301; ++x)
      for (const double wave : {std::sin(x / 19.0), std::sin(y / 19.0), 0.0})
        smooth.pixels.push_back(static_cast<std::uint8_t>(128 + 100 * wave));
  const io::Bytes file =
      test::with_orientation(test::make_jpeg(smooth, {.quality = 98}), GENERATE(1, 3, 6, 8));
  const Inspection found = inspect(file, true);
  const Source source{file, found.seek_table, Encoding::file, found.shape, true};
  const Source bare{file, {}, Encoding::file, found.shape, true};
  const PipelineOptions scaling{.channels_last = true, .dct_scaling = true};
  for (const Transform& transform : {Transform{Resize{90}, CenterCrop{70}},
                                     {Resize{22}, CenterCrop{16}},
                                     {RandomResizedCrop{30, 30, {0.5, 0.6}}, RandomHorizontalFlip{1}}}) {
    const io::Bytes exact = run(transform, source);
    const io::Bytes scaled = run(transform, source, 0, scaling);
    double error = 0;
    for (std::size_t i = 0; i < exact.size(); ++i) error += std::abs(exact[i] - scaled[i]);
    CHECK(error > 0);
    CHECK(error / static_cast<double>(exact.size()) < 1);  // A shift of one pixel would make it 2.
    CHECK((run(transform, bare, 0, scaling) == scaled));
  }
  CHECK((run({Resize{110}}, source, 0, scaling) == run({Resize{110}}, source)));
}

using Boxes = std::vector<std::array<float, 4>>;

Objects moved(Objects objects, const Transform& transform, const std::vector<int>& flip_idx = {}) {
  (void)run(transform, raw(draw({100, 200, 3}, 1)), 0, {},
            [&](const transform::Geometry& geometry) { geometry.move(objects, flip_idx); });
  return objects;
}

TEST_CASE("a box stays on its pixels through any steps") {
  Image image{{80, 120, 1}, io::Bytes(80 * 120)};
  for (int y = 20; y < 50; ++y) std::fill_n(&image.pixels[y * 120 + 30], 40, 255);
  const Transform transform{RandomVerticalFlip{}, RandomCrop{70, 100, {9, 5, 3, 7}},
                            RandomResizedCrop{60, 90}, RandomHorizontalFlip{}, Letterbox{128, 128, {}}};
  int seen = 0;
  for (int seed = 0; seed < 100; ++seed) {
    Objects objects{{7}, {{30, 20, 70, 50}}};
    const io::Bytes pixels = run(transform, raw(image), seed, {.mode = Mode::grey},
                                 [&](const transform::Geometry& geometry) { geometry.move(objects, {}); });
    std::array<int, 4> bright{128, 128, 0, 0};
    for (int y = 0; y < 128; ++y)
      for (int x = 0; x < 128; ++x)
        if (pixels[y * 128 + x] > 127)
          bright = {std::min(bright[0], x), std::min(bright[1], y), std::max(bright[2], x + 1),
                    std::max(bright[3], y + 1)};
    CAPTURE(seed);
    REQUIRE(objects.labels.size() == (bright[2] > 0 ? 1 : 0));
    if (objects.labels.empty()) continue;
    for (int side = 0; side < 4; ++side)
      REQUIRE(std::abs(objects.boxes[0][side] - static_cast<float>(bright[side])) < 1);
    ++seen;
  }
  CHECK(seen > 50);
}

TEST_CASE("a crop clips objects, tightens boxes to outlines and drops what it leaves out") {
  // The crop keeps x from 50 to 150.
  const Objects objects =
      moved({{1, 2, 3, 4, 5},
             {{0, 0, 40, 40}, {10, 10, 90, 50}, {10, 10, 90, 90}, {10, 10, 90, 90}, {0, 0, 200, 100}},
             {{},
              {},
              {{10, 10}, {90, 50}, {10, 90}},
              {{10, 10}, {90, 10}, {90, 20}, {20, 20}, {20, 80}, {50, 80}, {50, 90}, {10, 90}},
              {{0, 0}, {200, 0}, {200, 100}, {0, 100}}}},
            {CenterCrop{100}});
  CHECK(objects.labels == std::vector<std::int64_t>{2, 3, 4, 5});
  CHECK(objects.boxes == Boxes{{0, 10, 40, 50}, {0, 30, 40, 70}, {0, 10, 40, 20}, {0, 0, 100, 100}});
  CHECK(objects.polygons[1] == std::vector<std::array<float, 2>>{{0, 30}, {40, 50}, {0, 70}});
}

TEST_CASE("keypoints change sides in a mirror and become absent outside a crop") {
  using Keypoints = std::vector<std::array<float, 3>>;
  const Objects person{{0}, {{20, 10, 120, 90}}, {}, {{{100, 20, 2}, {30, 40, 2}, {110, 40, 1}, {0, 0, 0}}}};
  CHECK(moved(person, {RandomHorizontalFlip{1}}, {0, 2, 1, 3}).keypoints[0] ==
        Keypoints{{100, 20, 2}, {90, 40, 1}, {170, 40, 2}, {0, 0, 0}});
  CHECK(moved(person, {CenterCrop{100}, Letterbox{70, 50}}).keypoints[0] ==
        Keypoints{{25, 20, 2}, {0, 0, 0}, {30, 30, 1}, {0, 0, 0}});
}

}  // namespace
}  // namespace lumi_pack::transform
