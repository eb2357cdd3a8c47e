#include "image/codecs/seekable.hpp"

#include "image/codecs/decode.hpp"
#include "image/jpeg/jpeg.hpp"
#include "image/tiles/tiles.hpp"

namespace lumi_pack::image {
namespace {

std::optional<Seekable> as_baseline(io::ByteSpan file) {
  const Jpeg jpeg = parse_jpeg(file);
  if (jpeg.seekable || jpeg.max_reduction == 1) return std::nullopt;
  const Image pixels = decode({file}, Mode::rgb);
  try {
    io::Bytes baseline = rewrite_as_baseline(jpeg);
    if (baseline.empty() || (jpeg.sequential_huffman && !parse_jpeg(baseline).seekable)) return std::nullopt;
    // libjpeg smooths a progressive JPEG that lacks its last scans, and would not smooth the copy.
    if (decode({baseline}, Mode::rgb).pixels != pixels.pixels) return std::nullopt;
    return Seekable{std::move(baseline)};
  } catch (const DataError&) {
    return std::nullopt;  // It has coefficients that a baseline JPEG cannot hold.
  }
}

std::optional<Seekable> as_tiles(io::ByteSpan file) {
  const std::optional<Original> original = take_apart(file);
  if (!original) return std::nullopt;
  const std::size_t around = original->head.size() + original->tail.size();
  const std::uint64_t file_bytes = plain_file_bytes(original->form, around);
  if (file_bytes > max_file_bytes) return std::nullopt;

  const auto seekable = [&](io::Bytes tiles) {
    return Seekable{std::move(tiles), Encoding::tiles, static_cast<std::uint32_t>(file_bytes)};
  };
  const Form& form = original->form;
  if (form.value_bytes > 1) {
    io::Bytes words = write_words(*original);
    if (4 * words.size() <= 5 * file.size()) return seekable(std::move(words));
  }
  if (form.number != Number::uint8 && form.number != Number::uint16) return std::nullopt;

  // A PNG is its own measure unless it is hardly compressed, as are those that `file_of_tiles` gives.
  const bool is_png = file[0] == 0x89;
  std::size_t png_bytes = file.size();
  if (!is_png || file.size() >= original->values.size())
    png_bytes = std::min(around + 12 + png_stream(*original).size(), is_png ? file.size() : SIZE_MAX);
  const auto small_enough = [&](const io::Bytes& tiles) { return 5 * tiles.size() <= 6 * png_bytes; };
  io::Bytes tiles = write_tiles(*original, TileSize::small);
  if (!small_enough(tiles)) tiles = write_tiles(*original, TileSize::large);
  if (!small_enough(tiles)) return std::nullopt;
  return seekable(std::move(tiles));
}

}  // namespace

std::optional<Seekable> make_seekable(io::ByteSpan file) {
  return is_jpeg(file) ? as_baseline(file) : as_tiles(file);
}

io::Bytes file_of_tiles(io::ByteSpan tiles, bool compact) {
  return put_together(read_original(tiles), compact);
}

}  // namespace lumi_pack::image
