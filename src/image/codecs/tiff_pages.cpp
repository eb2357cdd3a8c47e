// libtiff takes longer to open a small GeoTIFF than it takes to copy its values. So the few tags that say
// where the values lie are read here.

#include "image/codecs/tiff_pages.hpp"

#include <fmt/format.h>
#include <tiff.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <tuple>

namespace lumi_pack::image {
namespace {

constexpr std::array<int, 19> tag_type_bytes{0, 1, 1, 2, 4, 8, 1, 1, 2, 4, 8, 4, 8, 4, 0, 0, 8, 8, 8};
constexpr std::int64_t most_pages_as_rows = 100'000;

int tiff_word(io::ByteSpan file) { return number_at(file, 2, 2, file[0] == 'M') == 43 ? 8 : 4; }

float nodata_in(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
  double value = NAN;
  std::from_chars(text.data(), text.data() + text.size(), value);
  return static_cast<float>(value);
}

// tifffile writes an array (H, W, C) as H pages unless it is told better, and describes its shape. The last
// axis is the bands if the others are a square, or if it is the shortest and too short for a picture.
std::int64_t rows_described(std::string_view description, const TiffPage& page) {
  constexpr std::string_view start = R"({"shape": [)";
  constexpr std::int64_t most_bands_of_an_oblong = 16;
  if (!description.starts_with(start) || page.samples != 1 || !page.has_values()) return 0;
  std::int64_t pages = 0;
  const char* end = description.data() + description.size();
  const std::string_view rest(std::from_chars(description.data() + start.size(), end, pages).ptr, end);
  if (!rest.starts_with(fmt::format(", {}, {}]", page.height, page.width))) return 0;
  const bool is_square = pages == page.height && page.width != page.height;
  const bool is_narrow = page.width <= most_bands_of_an_oblong && page.width < std::min(pages, page.height);
  return is_square || is_narrow ? pages : 0;
}

}  // namespace

TiffPage::TiffPage(io::ByteSpan file)
    : TiffPage(file, number_at(file, tiff_word(file), tiff_word(file), file[0] == 'M')) {}

TiffPage::TiffPage(io::ByteSpan file, std::uint64_t offset) : offset(offset) {
  const auto at = [&](std::uint64_t place, int count) {
    return number_at(file, place, count, file[0] == 'M');
  };
  const int word = tiff_word(file);
  const int count_bytes = word == 8 ? 8 : 2;
  std::int64_t strip_rows = INT32_MAX;
  std::string_view description;
  std::uint64_t entry = offset + count_bytes;
  for (std::uint64_t left = at(offset, count_bytes); left > 0; --left, entry += 4 + 2 * word) {
    const std::uint64_t type = at(entry + 2, 2);
    List list{entry + 4 + word, at(entry + 4, word), type < tag_type_bytes.size() ? tag_type_bytes[type] : 0};
    if (list.bytes == 0 || list.count == 0) continue;
    if (list.count > word / list.bytes) list.start = at(list.start, word);
    const auto first = [&] {
      return static_cast<int>(std::min<std::uint64_t>(at(list.start, list.bytes), INT32_MAX));
    };
    switch (at(entry, 2)) {
      case TIFFTAG_SUBFILETYPE:
        is_aside = (first() & (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK)) != 0;
        break;
      case TIFFTAG_IMAGEWIDTH:
        width = first();
        break;
      case TIFFTAG_IMAGELENGTH:
        height = first();
        break;
      case TIFFTAG_IMAGEDEPTH:
        depth = first();
        break;
      case TIFFTAG_SAMPLESPERPIXEL:
        samples = first();
        break;
      case TIFFTAG_BITSPERSAMPLE:
        bits = first();
        break;
      case TIFFTAG_SAMPLEFORMAT:
        format = first();
        break;
      case TIFFTAG_PHOTOMETRIC:
        photometric = first();
        break;
      case TIFFTAG_COMPRESSION:
        compression = first();
        break;
      case TIFFTAG_PREDICTOR:
        predictor = first();
        break;
      case TIFFTAG_FILLORDER:
        fill_order = first();
        break;
      case TIFFTAG_ORIENTATION:
        orientation = first() >= 1 && first() <= 8 ? first() : 1;
        break;
      case TIFFTAG_EXTRASAMPLES:
        has_alpha = first() != EXTRASAMPLE_UNSPECIFIED;
        break;
      case TIFFTAG_PLANARCONFIG:
        separate = first() == PLANARCONFIG_SEPARATE;
        break;
      case TIFFTAG_ROWSPERSTRIP:
        strip_rows = first();
        break;
      case TIFFTAG_TILEWIDTH:
        piece_width = first();
        break;
      case TIFFTAG_TILELENGTH:
        piece_height = first();
        break;
      case TIFFTAG_STRIPOFFSETS:
      case TIFFTAG_TILEOFFSETS:
        offsets = list;
        break;
      case TIFFTAG_STRIPBYTECOUNTS:
      case TIFFTAG_TILEBYTECOUNTS:
        byte_counts = list;
        break;
      case TIFFTAG_IMAGEDESCRIPTION:
        if (list.start < file.size()) description = io::as_text(file).substr(list.start, list.count);
        break;
      case gdal_nodata_tag:
        has_nodata = list.start < file.size();
        if (has_nodata) nodata = nodata_in(io::as_text(file).substr(list.start, list.count));
        break;
      default:
        break;
    }
  }
  if (entry + word <= file.size()) next = at(entry, word);
  if (photometric < 0) photometric = samples >= 3 ? PHOTOMETRIC_RGB : PHOTOMETRIC_MINISBLACK;
  pages_as_rows = rows_described(description, *this);
  tiled = piece_width != 0;
  if (tiled) return;
  piece_width = width;
  piece_height = std::min(strip_rows, height);
}

bool TiffPage::has_values() const {
  const bool is_inverted_photo = photometric == PHOTOMETRIC_MINISWHITE && bits == 8;
  const int least_samples = photometric == PHOTOMETRIC_RGB ? 3 : 1;
  return photometric <= PHOTOMETRIC_RGB && !is_inverted_photo && bits >= 8 && samples >= least_samples &&
         compression != COMPRESSION_OJPEG;
}

Number TiffPage::number() const {
  if (format == SAMPLEFORMAT_UINT || format == SAMPLEFORMAT_VOID)
    return bits > 8 && bits < 16 ? Number::uint16 : number_called('u', bits % 8 == 0 ? bits / 8 : 0);
  const char kind = format == SAMPLEFORMAT_INT ? 'i' : format == SAMPLEFORMAT_IEEEFP ? 'f' : 'c';
  return number_called(kind, bits % 8 == 0 ? bits / 8 : 0);
}

bool TiffPage::is_photo() const {
  const int colours = photometric == PHOTOMETRIC_RGB ? 3 : 1;
  return number() == Number::uint8 && samples == colours + (has_alpha ? 1 : 0);
}

std::vector<TiffPage> tiff_stack(io::ByteSpan file) {
  std::vector<TiffPage> pages{TiffPage(file)};
  if (!pages[0].has_values() || (pages[0].is_photo() && pages[0].samples > 1)) return pages;
  const auto form = [](const TiffPage& page) {
    return std::tuple(page.width, page.height, page.samples, page.bits, page.format, page.has_values());
  };
  // One page past the limit is enough to refuse the file, and ends a chain that runs in a circle.
  const std::int64_t limit = std::clamp<std::int64_t>(pages[0].pages_as_rows, max_bands, most_pages_as_rows);
  while (pages.back().next != 0 && std::ssize(pages) <= limit) {
    const TiffPage page(file, pages.back().next);
    if (page.is_aside || form(page) != form(pages[0])) break;
    pages.push_back(page);
  }
  if (pages[0].pages_as_rows > 0 && pages[0].pages_as_rows != std::ssize(pages))
    throw DataError("has not a page for each row of its array; write it with planarconfig=\"contig\"");
  return pages;
}

}  // namespace lumi_pack::image
