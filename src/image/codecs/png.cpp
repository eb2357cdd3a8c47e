// A PNG is one deflate stream of rows, each of which may depend on the one above, and each byte on those to
// its left. So for a crop, libdeflate inflates from the top to the crop's last row. The filters are undone
// from the last row above the crop that needs no other, and only as far as the crop's right edge. That covers
// regular files that are not interlaced. For any other, and for any damage, libpng has the last word.

#include "image/codecs/png.hpp"

#include <libdeflate.h>

#include <algorithm>
#include <optional>

#include "image/codecs/inflate.hpp"
#include "image/kernels/unfilter.hpp"

namespace lumi_pack::image {
namespace {

constexpr int palette_type = 3;

bool has_regular_header(const Png& png) {
  const int bits = png.layout.bits;
  const int fewest = png.layout.bands > 1 ? 8 : 1;
  const int most = png.colour_type == palette_type ? 8 : 16;
  // The three zeros say deflate, the five filters and no interlacing.
  return number_at(png.file, 8, 4, true) == 13 && number_at(png.file, 26, 3, true) == 0 &&
         std::has_single_bit<unsigned>(bits) && bits >= fewest && bits <= most;
}

/// The content of the IDAT chunks in one piece, or none if they or the chunks before them are irregular.
io::ByteSpan deflated_rows(const Png& png, Scratch& scratch) {
  auto* joined = scratch.take<std::uint8_t>(png.file.size());
  std::size_t size = 0;
  int headers = 0;
  int palettes = 0;
  bool regular = true;
  png.walk([&](const Png::Chunk& chunk) {
    const io::ByteSpan content = chunk.content();
    if (chunk.name() == "IDAT") {
      size = std::ranges::copy(content, joined + size).out - joined;
    } else if (size != 0) {
      return false;
    } else if (chunk.name() == "PLTE") {
      regular = ++palettes == 1 && !content.empty() && content.size() <= 768 && content.size() % 3 == 0;
    } else if (chunk.name()[0] >= 'a') {
      return true;  // Such a chunk changes no pixel.
    } else {
      regular = chunk.name() == "IHDR" && ++headers == 1;
    }
    return regular = regular && chunk.intact();
  });
  return {joined, regular && (palettes == 1 || png.colour_type != palette_type) ? size : 0};
}

std::optional<Raster> read_regular(const Png& png, const Rect& part, Scratch& scratch) {
  const io::ByteSpan stream = has_regular_header(png) ? deflated_rows(png, scratch) : io::ByteSpan();
  if (stream.empty()) return std::nullopt;
  // Each row begins with its filter's number. It is unfiltered to a place a little before its own, and above
  // the first lies a row of zeros.
  Raster raster = png.layout;
  const std::ptrdiff_t step = raster.row_step = 1 + raster.row_bytes(png.width);
  auto* const values = scratch.take<std::uint8_t>(step * (png.height + 1) + unfilter_lead) + step;
  std::uint8_t* const rows = values + unfilter_lead;
  if (!inflate_start(stream, rows, step * part.bottom(), step * png.height)) return std::nullopt;
  std::fill_n(values - step, step, 0);
  int first = part.y;
  while (first > 0 && rows[first * step] > 1) --first;
  const int pixel_bytes = static_cast<int>(raster.row_bytes(1));
  for (std::ptrdiff_t at = first * step; at < part.bottom() * step; at += step) {
    if (rows[at] > 4) return std::nullopt;
    unfilter_row(rows[at], pixel_bytes, rows + at + 1, values + at - step, values + at,
                 raster.row_bytes(part.right()));
  }
  raster.data = values;
  return raster;
}

}  // namespace

bool Png::Chunk::intact() const {
  return libdeflate_crc32(0, &whole[4], whole.size() - 8) == number_at(whole, whole.size() - 4, 4, true);
}

Png::Png(io::ByteSpan file) : file(file) {
  const auto at = [&](int offset, int count) {
    return static_cast<std::int64_t>(number_at(file, offset, count, true));
  };
  width = at(16, 4);
  height = at(20, 4);
  colour_type = static_cast<int>(at(25, 1));
  if (io::as_text(file).substr(12, 4) != "IHDR") throw DataError("is a damaged PNG: it has no header");
  constexpr std::array<int, 7> bands{1, 0, 3, 1, 2, 0, 4};
  if (colour_type > 6 || bands[colour_type] == 0 || at(24, 1) == 0 || at(24, 1) > 16)
    throw DataError("is a damaged PNG: its header names no known kind of pixel");
  layout = {.bands = bands[colour_type], .bits = static_cast<int>(at(24, 1)), .big_endian = true};
}

io::ByteSpan Png::find(std::string_view name) const {
  io::ByteSpan found;
  walk([&](const Chunk& chunk) {
    if (chunk.name() == name) found = chunk.content();
    return chunk.name() != name;
  });
  return found;
}

Header Png::header() const {
  return {.width = width,
          .height = height,
          .channels = colour_type == palette_type ? 3 : colour_bands(),
          .orientation = exif_orientation(find("eXIf")),
          .bits = layout.bits,
          .bands = colour_type != palette_type && layout.bits >= 8 ? layout.bands : 0,
          .number = layout.bits == 16 ? Number::uint16 : Number::uint8,
          .is_deep = colour_type != palette_type && layout.bits == 16};
}

Palette Png::palette() const {
  if (colour_type != palette_type) return Palette::greys(layout.bits, false);
  Palette palette{3};
  const io::ByteSpan levels = find("PLTE");
  for (std::size_t i = 0; i < std::min<std::size_t>(levels.size(), 768); ++i)
    palette.levels[i % 3][i / 3] = levels[i];
  return palette;
}

Raster Png::read(const Rect& part, Scratch& scratch) const {
  const std::optional<Raster> raster = read_regular(*this, part, scratch);
  return raster ? *raster : read_with_libpng(*this, scratch);
}

Header png_header(io::ByteSpan file) { return Png(file).header(); }

Planes read_png(io::ByteSpan file, const Header& /*header*/, const Rect& part, Scratch& scratch) {
  const Png png(file);
  const Planes planes = scratch.planes(part.width, part.height, png.colour_bands());
  copy_bands(png.read(part, scratch), part.x, part.y, planes);
  return png.palette().paint(planes, scratch);
}

void read_png_values(io::ByteSpan file, const Header& header, const Wanted& wanted, Scratch& scratch) {
  const Raster raster = Png(file).read(wanted.part, scratch);
  Grid values = Grid::interleaved(raster.data, header.number,
                                  {wanted.part.bottom(), wanted.part.right(), raster.bands});
  values.y_step = raster.row_step;
  values.big_endian = true;
  wanted.put(values, 0, 0, 0);
}

}  // namespace lumi_pack::image
