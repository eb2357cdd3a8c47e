#include "image/jpeg/seek_table.hpp"

#include <hwy/targets.h>

#include <algorithm>

#include "image/kernels/channels.hpp"
#include "support/catch.hpp"
#include "support/files.hpp"
#include "support/pictures.hpp"

namespace lumi_pack::image {
namespace {

using test::draw;
using test::make_jpeg;

int between(io::Random& random, int low, int high) {
  return low + static_cast<int>(random.below(high - low + 1));
}

/// Compares the whole picture and then random crops with libjpeg's full decode.
void check_crops(io::ByteSpan file, io::ByteSpan table, int reduction, int crops, io::Random& random) {
  const Jpeg jpeg = parse_jpeg(file);
  const Image whole = test::libjpeg_pixels(file, reduction);
  const auto [height, width, channels] = whole.shape;
  Rect part{0, 0, width, height};
  for (int crop = 0; crop <= crops; ++crop) {
    Scratch scratch;
    const Planes planes = table.empty()
                              ? read_jpeg(jpeg, part, reduction, scratch)
                              : read_jpeg_part(jpeg, SeekTable(jpeg, table), part, reduction, scratch);
    const Image got = to_image(planes, channels == 1 ? Mode::grey : Mode::rgb);
    int wrong_rows = 0;
    for (int y = 0; y < part.height; ++y) {
      const std::uint8_t* expected = &whole.pixels[((part.y + y) * width + part.x) * channels];
      wrong_rows +=
          std::memcmp(&got.pixels[y * part.width * channels], expected, part.width * channels) != 0 ? 1 : 0;
    }
    CAPTURE(width, height, reduction, part.x, part.y, part.width, part.height);
    REQUIRE(wrong_rows == 0);
    part = {between(random, 0, width - 1), between(random, 0, height - 1)};
    part.width = between(random, 1, width - part.x);
    part.height = between(random, 1, height - part.y);
  }
}

TEST_CASE("a crop decoded from a seek table has the pixels of a full decode, on every SIMD target") {
  constexpr std::array<std::array<int, 4>, 8> samplings{{{1, 1, 1, 1},
                                                         {2, 1, 1, 1},
                                                         {1, 2, 1, 1},
                                                         {2, 2, 1, 1},
                                                         {2, 2, 1, 2},
                                                         {2, 2, 2, 1},
                                                         {2, 1, 2, 1},
                                                         {1, 2, 1, 2}}};
  const bool without_avx2 = GENERATE(true, false);
  hwy::DisableTargets(without_avx2 ? HWY_AVX2 : 0);
  io::Random random{without_avx2 ? 1U : 2U};
  for (int round = 0; round < 400; ++round) {
    const int most = round % 5 == 0 ? 6 : round % 5 == 1 ? 330 : 90;
    const Shape shape{between(random, 1, std::min(most, 120)), between(random, 1, most),
                      round % 7 == 0 ? 1 : 3};
    const test::JpegOptions options{.sampling = samplings[round % 8],
                                    .quality = std::min(between(random, 20, 110), 100),
                                    .optimise = random.below(2) == 0,
                                    .restart_interval = round % 3 == 0 ? between(random, 1, 25) : 0};
    const io::Bytes file = make_jpeg(draw(shape, round), options);
    const Inspection found = inspect(file, false);
    CAPTURE(round);
    REQUIRE(found.shape == shape);
    REQUIRE(!found.seek_table.empty());
    for (const int reduction : {1, 2, 4, 8})
      check_crops(file, found.seek_table, reduction, reduction == 1 ? 8 : 2, random);
  }
}

TEST_CASE("JPEGs that get no seek table give the same crops") {
  io::Random random{3};
  for (const test::JpegOptions& options : {test::JpegOptions{.progressive = true},
                                           {.sampling = {4, 1, 1, 1}},
                                           {.sampling = {4, 2, 1, 1}},
                                           {.sampling = {3, 1, 1, 1}},
                                           {.sampling = {1, 1, 2, 2}}}) {
    const io::Bytes file = make_jpeg(draw({70, 150, 3}, 1), options);
    CHECK(inspect(file, false).seek_table.empty());
    for (const int reduction : {1, 4}) check_crops(file, {}, reduction, 8, random);
  }
}

TEST_CASE("crops of every real JPEG have the pixels of a full decode") {
  if (!test::real_data()) return;
  io::Random random{4};
  int tables = 0;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(*test::real_data())) {
    if (!entry.is_regular_file()) continue;
    const io::Bytes file = test::read_file(entry.path());
    io::Bytes table;
    try {
      if (is_jpeg(file)) table = inspect(file, false).seek_table;
    } catch (const DataError&) {
      continue;  // Which files are refused is compared with Pillow in the Python tests.
    }
    CAPTURE(entry.path());
    if (entry.path().parent_path().filename() == "imagenet-photos" && is_jpeg(file)) CHECK(!table.empty());
    if (table.empty()) continue;
    check_crops(file, table, 1, 2, random);
    ++tables;
  }
  CHECK(tables > 250);
}

TEST_CASE("a seek table has the documented layout") {
  // At quality 100 a flat block of level 130 has the DC value 16. With the standard codes that takes 3 + 5
  // bits, no change takes 2, and the end of a block takes 4.
  const Image flat{{24, 16, 1}, io::Bytes(24 * 16, 130)};
  const io::Bytes plain = make_jpeg(flat, {.sampling = {1, 1}, .quality = 100});
  CHECK(inspect(plain, false).seek_table ==
        io::Bytes{2, 0, 0, 0, 0, 0, 0, 0, 18, 0, 0, 0, 16, 0, 30, 0, 0, 0, 16, 0});
  // Each row now fills 3 bytes, and a marker of 2 follows it.
  const io::Bytes restarts = make_jpeg(flat, {.sampling = {1, 1}, .quality = 100, .restart_interval = 2});
  CHECK(inspect(restarts, false).seek_table ==
        io::Bytes{2, 0, 0, 0, 0, 0, 0, 0, 40, 0, 0, 0, 0, 0, 80, 0, 0, 0, 0, 0});
}

TEST_CASE("a large photo gets a table that fits its field") {
  const io::Bytes file = make_jpeg(draw({8 * 900, 600, 3}, 5), {.sampling = {1, 1, 1, 1}, .quality = 97});
  const io::Bytes table = inspect(file, false).seek_table;
  CHECK(table.size() > max_seek_table_bytes / 2);
  CHECK(table.size() <= max_seek_table_bytes);
  io::Random random{5};
  check_crops(file, table, 1, 3, random);
}

TEST_CASE("a wrong seek table gives an error or the same wrong pixels, whatever was decoded before") {
  const int restart_interval = GENERATE(0, 5);
  const io::Bytes file =
      make_jpeg(draw({40, 200, 3}, 6), {.quality = 98, .restart_interval = restart_interval});
  const io::Bytes other = make_jpeg(draw({90, 220, 3}, 7), {.optimise = true});
  const Inspection found = inspect(file, false);
  const Inspection other_found = inspect(other, false);
  const auto outcome = [&](io::ByteSpan table) {
    try {
      return test::run({CenterCrop{30, 50}}, {file, table, Encoding::file, found.shape});
    } catch (const DataError&) {
      return io::Bytes();
    }
  };
  const io::Bytes right = outcome(found.seek_table);
  CHECK(outcome(other_found.seek_table).empty());
  CHECK(outcome(io::ByteSpan(found.seek_table).first(found.seek_table.size() - 1)).empty());
  for (std::size_t bit = 0; bit < 8 * found.seek_table.size(); ++bit) {
    io::Bytes table = found.seek_table;
    table[bit / 8] ^= 1 << bit % 8;
    const io::Bytes first = outcome(table);
    (void)decode({other, other_found.seek_table}, Mode::rgb);
    REQUIRE((outcome(table) == first));
    REQUIRE((outcome(found.seek_table) == right));
  }
}

TEST_CASE("a JPEG with an AC table that has no codes gets no seek table, however often it is seen") {
  const io::Bytes file = make_jpeg(draw({8, 8, 1}, 9), {});
  Jpeg jpeg = parse_jpeg(file);
  const io::Bytes no_codes(16);
  jpeg.components[0].ac_codes = no_codes;
  for (int time = 0; time < 2; ++time) {
    Scratch scratch;
    CHECK(build_seek_table(jpeg, scratch).empty());
  }
}

TEST_CASE("a damaged JPEG that gets a seek table has libjpeg's pixels") {
  io::Random random{8};
  const io::Bytes sound = make_jpeg(draw({40, 90, 3}, 8), {.restart_interval = GENERATE(0, 4)});
  int tables = 0;
  for (int round = 0; round < 2000; ++round) {
    io::Bytes file = sound;
    file[random.below(file.size())] ^= 1 << random.below(8);
    io::Bytes table;
    try {
      table = inspect(file, false).seek_table;
    } catch (const DataError&) {
      continue;
    }
    if (table.empty()) continue;
    CAPTURE(round);
    REQUIRE((decode({file, table}, Mode::rgb).pixels == test::libjpeg_pixels(file).pixels));
    ++tables;
  }
  CHECK(tables > 100);
}

}  // namespace
}  // namespace lumi_pack::image
