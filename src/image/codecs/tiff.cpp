// libtiff only decompresses here. Its own conversion to RGB, which OpenCV uses, drops or misreads many
// layouts without an error, so the bands are picked from each strip or tile by their description. Only the
// pieces that the wanted part touches are decoded.

#include "image/codecs/tiff.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "image/codecs/tiff_pages.hpp"
#include "image/jpeg/jpeg.hpp"

namespace lumi_pack::image {
namespace {

Palette colour_map(const TiffFile& tiff) {
  std::array<const std::uint16_t*, 3> map{};
  if (tiff.bits > 8) throw DataError("is a TIFF with a palette of more than 256 colours; convert it to RGB");
  if (TIFFGetField(tiff.handle(), TIFFTAG_COLORMAP, &map[0], &map[1], &map[2]) != 1)
    throw DataError("is a damaged TIFF: it lacks its palette");
  const int count = 1 << tiff.bits;
  // Some programs write levels up to 255 where TIFF has 65535. libtiff allows for that in the same way.
  const bool wide = std::ranges::any_of(
      map, [&](const std::uint16_t* levels) { return *std::max_element(levels, levels + count) > 255; });
  Palette palette{3};
  for (int channel = 0; channel < 3; ++channel)
    for (int i = 0; i < count; ++i) palette.levels[channel][i] = map[channel][i] >> (wide ? 8 : 0);
  return palette;
}

Planes read_bands(TiffFile& tiff, int bands, const Rect& part, Scratch& scratch) {
  const Planes planes = scratch.planes(part.width, part.height, bands);
  auto* buffer = scratch.take<std::uint8_t>(tiff.piece_bytes());
  for (int band = 0; band < (tiff.separate ? bands : 1); ++band) {
    Planes own = planes;
    if (tiff.separate) own = {planes.row(band, 0), planes.row_step, 0, part.width, part.height, 1};
    for (int y = part.y, bottom = 0; y < part.bottom(); y = bottom) {
      bottom = std::min((y / tiff.piece_height + 1) * tiff.piece_height, part.bottom());
      for (int x = part.x, right = 0; x < part.right(); x = right) {
        right = std::min((x / tiff.piece_width + 1) * tiff.piece_width, part.right());
        copy_bands(tiff.read_piece(x, y, band, buffer), x % tiff.piece_width, y % tiff.piece_height,
                   own.crop({x - part.x, y - part.y, right - x, bottom - y}));
      }
    }
  }
  return planes;
}

Planes read_converted(const TiffFile& tiff, const Rect& part, Scratch& scratch) {
  check_size(tiff.width, tiff.height);
  const std::size_t count = static_cast<std::size_t>(tiff.width) * tiff.height;
  auto* pixels = scratch.take<std::uint32_t>(count);
  std::fill_n(pixels, count, 0);
  // Asking for the file's own orientation keeps the rows as they are stored.
  const int orientation = tiff.tag(TIFFTAG_ORIENTATION);
  if (TIFFReadRGBAImageOriented(tiff.handle(), tiff.width, tiff.height, pixels, orientation, 1) != 1)
    tiff.fail();
  const Planes planes = scratch.planes(part.width, part.height, 3);
  copy_bands({reinterpret_cast<const std::uint8_t*>(pixels), 4 * tiff.width, 4}, part.x, part.y, planes);
  return planes;
}

bool is_unsigned_up_to_16_bits(const TiffPage& page) {
  return (page.format == SAMPLEFORMAT_UINT || page.format == SAMPLEFORMAT_VOID) && page.bits >= 1 &&
         page.bits <= 16;
}

}  // namespace

TiffColours::TiffColours(TiffFile& tiff) {
  const int kind = tiff.tag(TIFFTAG_PHOTOMETRIC, tiff.bands >= 3 ? PHOTOMETRIC_RGB : PHOTOMETRIC_MINISBLACK);
  if (kind == PHOTOMETRIC_MINISBLACK || kind == PHOTOMETRIC_MINISWHITE) {
    palette = Palette::greys(tiff.bits, kind == PHOTOMETRIC_MINISWHITE);
    return;
  }
  if (kind == PHOTOMETRIC_PALETTE) {
    palette = colour_map(tiff);
    return;
  }
  const bool cmyk = kind == PHOTOMETRIC_SEPARATED && tiff.tag(TIFFTAG_INKSET) == INKSET_CMYK;
  by_libtiff = kind == PHOTOMETRIC_YCBCR || kind == PHOTOMETRIC_CIELAB;
  if (kind != PHOTOMETRIC_RGB && !cmyk && !by_libtiff) {
    throw DataError(fmt::format(
        "is a TIFF with photometric interpretation {}, which is not read; convert it to grey or RGB", kind));
  }
  bands = cmyk ? 4 : 3;
  if (tiff.bands < bands)
    throw DataError(fmt::format("is a damaged TIFF: its colours need {} bands, not {}", bands, tiff.bands));
  if (tiff.bits < 8)
    throw DataError(fmt::format("is a colour TIFF with {}-bit values; convert it to 8 bits", tiff.bits));
  if (kind == PHOTOMETRIC_YCBCR && tiff.tag(TIFFTAG_COMPRESSION) == COMPRESSION_JPEG && !tiff.separate) {
    tiff.convert_jpeg_colours();
    by_libtiff = false;
  }
}

// As in Pillow and OpenCV, a TIFF is always turned upright.
Header tiff_header(io::ByteSpan file) {
  const std::vector<TiffPage> pages = tiff_stack(file);
  const TiffPage& page = pages[0];
  Header header{.width = page.width,
                .height = page.height,
                .channels = page.photometric == PHOTOMETRIC_RGB ? 3 : 1,
                .orientation = page.orientation,
                .always_upright = true,
                .bits = page.bits};
  if (page.has_values()) {
    header.bands = static_cast<int>(std::min<std::int64_t>(page.samples * std::ssize(pages), INT32_MAX));
    header.number = page.number();
    header.is_deep = !page.is_photo() || pages.size() > 1;
    header.nodata = page.nodata;
    if (page.pages_as_rows > 0) {
      header.bands = static_cast<int>(page.width);
      header.width = page.height;
      header.height = page.pages_as_rows;
    }
    return header;
  }
  if (!is_unsigned_up_to_16_bits(page))
    throw DataError("has signed or floating-point values that stand for colours; convert it to grey or RGB");
  header.channels = page.photometric <= PHOTOMETRIC_MINISBLACK ? 1 : 3;
  if (page.width * page.height > max_pixels) return header;  // Only a scene gets any further.
  TiffFile tiff(file);
  header.channels = TiffColours(tiff).channels();
  return header;
}

Planes read_tiff(io::ByteSpan file, const Header& header, const Rect& part, Scratch& scratch) {
  const bool is_unsigned = header.number == Number::uint8 || header.number == Number::uint16;
  if (header.bands > 0 && (!is_unsigned || TiffPage(file).pages_as_rows > 0))
    return read_scaled(read_tiff_values, file, header, part, scratch);
  TiffFile tiff(file, 0, header.is_scene);
  const TiffColours colours(tiff);
  if (colours.by_libtiff) return read_converted(tiff, part, scratch);
  const Planes planes = read_bands(tiff, colours.bands, part, scratch);
  return colours.bands == 4 ? from_cmyk(planes) : colours.palette.paint(planes, scratch);
}

std::optional<Grid> tiff_mask_numbers(io::ByteSpan file, const Rect& part, bool is_scene, Scratch& scratch) {
  if (is_jpeg(file) || find_codec(file).header != tiff_header) return std::nullopt;
  const TiffPage page(file);
  const bool is_grey = page.photometric <= PHOTOMETRIC_MINISBLACK;
  if (page.has_values() || page.bits > 8 || !(is_grey || page.photometric == PHOTOMETRIC_PALETTE))
    return std::nullopt;
  TiffFile tiff(file, 0, is_scene);
  const bool is_upright = page.orientation == 1;
  Planes planes = read_bands(tiff, 1, is_upright ? part : Rect{0, 0, tiff.width, tiff.height}, scratch);
  if (is_grey && page.bits == 1) planes = Palette::greys(1, false).paint(planes, scratch);
  Grid numbers = Grid::of(planes);
  if (is_upright) return numbers;
  if (page.orientation > 4) numbers = numbers.transposed();
  if (page.orientation % 4 >= 2) numbers = numbers.mirrored();
  if (page.orientation % 4 == 0 || page.orientation % 4 == 3) numbers = numbers.upside_down();
  return numbers.crop(part);
}

bool tiff_is_stack(io::ByteSpan file) {
  const std::vector<TiffPage> pages = tiff_stack(file);
  if (pages[0].depth > 1) return true;
  if (pages.back().next == 0) return false;
  const TiffPage next(file, pages.back().next);
  return !next.is_aside && next.width == pages[0].width && next.height == pages[0].height;
}

}  // namespace lumi_pack::image
