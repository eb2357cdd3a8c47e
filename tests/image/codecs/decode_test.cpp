#include <algorithm>

#include "image/codecs/encode.hpp"
#include "image/jpeg/jpeg.hpp"
#include "support/catch.hpp"
#include "support/pictures.hpp"
#include "transform/shrink.hpp"

namespace lumi_pack::image {
namespace {

using namespace std::string_view_literals;
using test::contains;
using test::draw;
using test::make_jpeg;

std::string refusal(io::ByteSpan file) {
  return test::message_of<DataError>([&] { return inspect(file, false); });
}

std::size_t find(const io::Bytes& file, std::string_view bytes) { return io::as_text(file).find(bytes); }

TEST_CASE("a picture cut short anywhere in its pixels is refused") {
  const Image image = draw({24, 40, 3}, 1);
  // The last number is how many bytes at the end carry no pixels.
  for (const auto& [file, trailer] : {std::pair{make_jpeg(image), 2},
                                      {make_jpeg(image, {.restart_interval = 2}), 2},
                                      {make_jpeg(image, {.sampling = {4, 1, 1, 1}}), 2},
                                      {make_jpeg(image, {.progressive = true}), 0},
                                      {encode(image, "png", 0).bytes, 12}}) {
    for (std::size_t size = 8; size < file.size() - trailer; ++size) {
      CAPTURE(file.size(), size);
      REQUIRE(refusal(io::ByteSpan(file).first(size)) == "is cut short");
    }
  }
  CHECK(refusal({}) == "is empty");
  CHECK(contains(refusal(io::as_bytes("<html>404</html>")), "is not a JPEG"));
}

TEST_CASE("harmless oddities in a JPEG change no pixel") {
  const io::Bytes plain = make_jpeg(draw({30, 50, 3}, 2));
  const auto inserted = [&](std::size_t at, std::string_view bytes) {
    io::Bytes file = plain;
    file.insert(file.begin() + static_cast<std::ptrdiff_t>(at), bytes.begin(), bytes.end());
    return file;
  };
  for (const io::Bytes& file :
       {io::Bytes(plain.begin(), plain.end() - 2), inserted(plain.size(), "more \xff\xd8 data"),
        inserted(plain.size() - 2, "\0\0\0"sv), inserted(find(plain, "\xff\xc0"), "stray\xff\xff"),
        test::with_segment(plain, 0xe1, "Exif\0\0II*\0\xff\xff\xff\x7f"sv),
        test::with_segment(plain, 0xfe, "\xff\xd9\xff\xda")}) {
    const Inspection found = inspect(file, true);
    CHECK(!found.seek_table.empty());
    CHECK((decode({file, found.seek_table, Encoding::file, found.shape, true}, Mode::rgb).pixels ==
           test::libjpeg_pixels(plain).pixels));
    CHECK((decode({file}, Mode::rgb).pixels == test::libjpeg_pixels(plain).pixels));
  }
}

TEST_CASE("a JPEG without quantisation tables does not borrow those of the one before") {
  const io::Bytes whole = make_jpeg(draw({16, 16, 1}, 3));
  io::Bytes bare = whole;
  bare[find(bare, "\xff\xdb") + 1] = 0xfe;
  (void)decode({whole}, Mode::rgb);
  CHECK(contains(refusal(bare), "Quantization table"));
}

TEST_CASE("every codec refuses too many pixels from the header alone") {
  io::Bytes jpeg = make_jpeg(draw({8, 8, 3}, 4));
  std::fill_n(&jpeg[find(jpeg, "\xff\xc0") + 5], 4, 0xf0);
  for (const std::string_view file :
       {io::as_text(jpeg), "\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\xff\xff\0\0\xff\xff\x08\x02\0\0\0"sv,
        "RIFF\x16\0\0\0WEBPVP8X\n\0\0\0\0\0\0\0\xff\xff\0\xff\xff\0"sv, "GIF89a\xff\xff\xff\xff"sv,
        "BM\0\0\0\0\0\0\0\0\0\0\0\0\x28\0\0\0\xff\xff\0\0\0\0\xff\xff"sv,
        "P6 # big\n99999999999999999999 7 255 "sv,
        "II*\0\x08\0\0\0\x02\0\0\x01\x03\0\x01\0\0\0\xff\xff\0\0\x01\x01\x03\0\x01\0\0\0\xff\xff\0\0"sv}) {
    CHECK(contains(refusal(io::as_bytes(file)), "the limit is 178,956,970"));
    CHECK_THROWS_AS(probe(io::as_bytes(file), false), DataError);
  }
}

TEST_CASE("a progressive JPEG with too many scans is refused from its headers") {
  io::Bytes file = make_jpeg(draw({16, 16, 1}, 5), {.progressive = true});
  const io::Bytes last_scan(file.begin() + static_cast<std::ptrdiff_t>(io::as_text(file).rfind("\xff\xda")),
                            file.end() - 2);
  for (int i = 0; i < max_jpeg_scans; ++i) file.insert(file.end() - 2, last_scan.begin(), last_scan.end());
  CHECK(contains(test::message_of<DataError>([&] { return probe(file, false); }), "more than 256 scans"));
}

TEST_CASE("EXIF rotation is applied only when asked for, to crops too") {
  const io::Bytes plain = make_jpeg(draw({37, 90, 3}, 6));
  const Image stored = test::libjpeg_pixels(plain);
  for (int orientation = 1; orientation <= 8; ++orientation) {
    Image expected{orientation > 4 ? Shape{90, 37, 3} : stored.shape};
    for (int y = 0; y < expected.shape.height; ++y) {
      for (int x = 0; x < expected.shape.width; ++x) {
        const std::array<std::pair<int, int>, 8> sources{{{x, y},
                                                          {89 - x, y},
                                                          {89 - x, 36 - y},
                                                          {x, 36 - y},
                                                          {y, x},
                                                          {y, 36 - x},
                                                          {89 - y, 36 - x},
                                                          {89 - y, x}}};
        const auto [from_x, from_y] = sources[orientation - 1];
        std::copy_n(&stored.pixels[(from_y * 90 + from_x) * 3], 3, std::back_inserter(expected.pixels));
      }
    }
    const io::Bytes file = test::with_orientation(plain, orientation);
    const Inspection found = inspect(file, true);
    const Source source{file, found.seek_table, Encoding::file, found.shape, true};
    CAPTURE(orientation);
    CHECK(probe(file, true) == expected.shape);
    CHECK((decode(source, Mode::rgb).pixels == expected.pixels));
    CHECK((test::run({RandomCrop{20}}, source) == test::run({RandomCrop{20}}, test::raw(expected))));
    CHECK((decode({file}, Mode::rgb).pixels == stored.pixels));
  }
}

TEST_CASE("lossless encodings give back the pixels, and JPEG is what libjpeg writes") {
  const Image image = draw({33, 47, GENERATE(1, 3)}, 7);
  const Mode mode = image.shape.channels == 1 ? Mode::grey : Mode::rgb;
  for (const char* how : {"png", "raw", "zstd"}) {
    const Encoded stored = encode(image, how, 90);
    CHECK((decode({stored.bytes, {}, stored.encoding, stored.shape}, mode).pixels == image.pixels));
    const Shape taller{34, 47, image.shape.channels};
    CHECK_THROWS_AS(decode({stored.bytes, {}, stored.encoding, taller}, mode), DataError);
  }
  const int luma = mode == Mode::grey ? 1 : 2;
  CHECK(
      (encode(image, "jpeg", 70).bytes == make_jpeg(image, {.sampling = {luma, luma, 1, 1}, .quality = 70})));
  CHECK_THROWS_AS(encode(image, "jpeg", 0), UsageError);
  CHECK_THROWS_AS(encode(image, "gif", 90), UsageError);
}

TEST_CASE("shrinking is a Resize that never enlarges") {
  const Image image = draw({40, 61, 3}, 8);
  CHECK(transform::shrink(test::raw(image), Mode::grey, 20).shape == Shape{20, 30, 1});
  CHECK((transform::shrink(test::raw(image), Mode::rgb, 20).pixels ==
         test::run({Resize{20}}, test::raw(image))));
  CHECK((transform::shrink(test::raw(image), Mode::rgb, 41).pixels == image.pixels));
}

}  // namespace
}  // namespace lumi_pack::image
