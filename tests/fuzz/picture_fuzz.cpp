// The input is a picture file, whose last 16 bytes also choose a crop and damage to its tiles. A PNG's
// checksums are put right first, or no changed byte would get past them.
#include <zlib.h>

#include <cstdlib>

#include "image/codecs/png.hpp"
#include "image/codecs/remarks.hpp"
#include "image/codecs/seekable.hpp"
#include "image/codecs/tiff_file.hpp"
#include "image/kernels/channels.hpp"
#include "image/picture.hpp"
#include "image/tiles/tiles.hpp"
#include "io/bytes/checksum.hpp"
#include "io/bytes/random.hpp"

namespace lumi_pack::image {
namespace {

constexpr std::int64_t max_elements = 1 << 18;

void mend_checksums(io::Bytes& file) {
  Png(file).walk([&](const Png::Chunk& chunk) {
    const std::uint32_t sum = __builtin_bswap32(crc32(0, &chunk.whole[4], chunk.whole.size() - 8));
    std::memcpy(&file[&chunk.whole.back() - file.data() - 3], &sum, sizeof sum);
    return true;
  });
}

Image pixels(const Picture& picture, const Rect& part) {
  Scratch scratch;
  return to_image(picture.read(part, 1, scratch), Mode::rgb);
}

Image whole_pixels(const Picture& picture) {
  return pixels(picture, {0, 0, picture.shape().width, picture.shape().height});
}

void check_crop_of_values(const Picture& picture, const Rect& part) {
  Scratch scratch;
  const auto values = [&](const Rect& some) {
    return picture.read_bands({}, Number::float32, some, scratch);
  };
  const Image crop = to_image(values(part), DType::float32);
  // The second read has other memory, so it differs if some value was left unwritten.
  if (to_image(values(part), DType::float32).pixels != crop.pixels) std::abort();
  (void)values(picture.whole());
}

void check_crop(const Picture& picture, io::Random& random) {
  const auto [height, width, channels] = picture.shape();
  const auto below = [&](int bound) { return static_cast<int>(random.below(bound)); };
  Rect part{below(width), below(height)};
  part.width = 1 + below(width - part.x);
  part.height = 1 + below(height - part.y);
  if (picture.header().is_deep && picture.band_count() <= 16) check_crop_of_values(picture, part);
  const Image crop = pixels(picture, part);
  const Image whole = whole_pixels(picture);
  for (int y = 0; y < part.height; ++y) {
    if (std::memcmp(&crop.pixels[3 * y * part.width], &whole.pixels[3 * ((part.y + y) * width + part.x)],
                    3 * part.width) != 0)
      std::abort();
  }
}

void check_against_libpng(const Png& png) {
  Scratch scratch;
  const Raster ours = png.read({0, 0, static_cast<int>(png.width), static_cast<int>(png.height)}, scratch);
  const Raster theirs = read_with_libpng(png, scratch);
  // libpng leaves the unused bits of a row's last byte as they were.
  const std::size_t bytes = png.width * ours.bands * ours.bits / 8;
  for (int y = 0; y < png.height; ++y)
    if (std::memcmp(ours.row(y), theirs.row(y), bytes) != 0) std::abort();
}

void check_tiles(const Original& original, const Image& expected, io::Random& random) {
  const Number number = original.form.number;
  const bool as_words = original.form.value_bytes > 1 && (number != Number::uint16 || random.below(2) == 0);
  if (number == Number::int8) return;  // It is never made seekable.
  const TileSize size = random.below(8) == 0 ? TileSize::large : TileSize::small;
  io::Bytes tiles = as_words ? write_words(original) : write_tiles(original, size);
  const auto open = [&] { return Picture({.bytes = tiles, .encoding = Encoding::tiles, .upright = true}); };
  try {
    check_crop(open(), random);
    const Original back = read_original(tiles);
    if (whole_pixels(open()).pixels != expected.pixels || back.values != original.values ||
        back.head != original.head || back.tail != original.tail ||
        put_together(back, false).size() != plain_file_bytes(back.form, back.head.size() + back.tail.size()))
      std::abort();
  } catch (const DataError&) {
    std::abort();
  }
  // Most of the damage goes to the header and the list of parts.
  for (int left = 1 + static_cast<int>(random.below(3)); left > 0; --left)
    tiles[random.below(random.below(2) == 0 ? std::min<std::size_t>(tiles.size(), 48) : tiles.size())] =
        random.next();
  if (open().shape().elements() > max_elements) return;
  check_crop(open(), random);
  if (number_at(tiles, 16, 4, false) + number_at(tiles, 20, 4, false) < 1 << 20)
    (void)file_of_tiles(tiles, false);
}

void try_file(io::Bytes file) {
  io::Random random{io::checksum(io::ByteSpan(file).last(16))};
  const bool is_png = file[0] == 0x89;
  if (is_png) mend_checksums(file);
  const Picture picture({.bytes = file, .upright = true});
  if (std::int64_t{picture.shape().width} * picture.shape().height > max_elements / 4) return;
  if (picture.jpeg() != nullptr) return (void)make_seekable(file);
  if (file[0] == 'I' || file[0] == 'M') {
    const TiffFile tiff(file);
    if (tiff.piece_bytes() > 4 * max_elements || tiff.bands > 16) return;
  }
  check_crop(picture, random);
  (void)remarks_on(file, {}, true);
  if (const auto original = take_apart(file)) check_tiles(*original, whole_pixels(picture), random);
  if (is_png) check_against_libpng(Png(file));
}

}  // namespace
}  // namespace lumi_pack::image

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer chose the name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    if (size >= 16) lumi_pack::image::try_file({data, data + size});
  } catch (const lumi_pack::DataError&) {
    return 0;
  }
  return 0;
}
