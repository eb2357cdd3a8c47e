// The form in which a deep picture is stored anew: a TIFF that any program reads, with a strip for each band.

#include <fmt/format.h>
#include <tiff.h>
#include <zstd.h>

#include <map>
#include <new>

#include "image/codecs/encode.hpp"
#include "image/codecs/tiff_pages.hpp"
#include "image/tiles/original.hpp"

namespace lumi_pack::image {
namespace {

constexpr int tiff_head_bytes = 8;

struct WrittenTag {
  int type = 0;
  std::vector<std::uint32_t> items;
};

io::Bytes compressed_strip(io::Bytes values, TiffCompression compression) {
  if (compression == TiffCompression::none) return values;
  if (compression == TiffCompression::deflate) return zlib_stream(values);
  io::Bytes frame(ZSTD_compressBound(values.size()));
  const std::size_t size = ZSTD_compress(frame.data(), frame.size(), values.data(), values.size(), 3);
  if (ZSTD_isError(size) != 0) throw std::bad_alloc();
  frame.resize(size);
  return frame;
}

void append_directory(const std::map<int, WrittenTag>& tags, io::Bytes& file) {
  io::Bytes directory;
  put_number(directory, tags.size(), 2, false);
  for (const auto& [number, tag] : tags) {
    const int bytes = tag.type == TIFF_LONG ? 4 : tag.type == TIFF_SHORT ? 2 : 1;
    put_number(directory, number, 2, false);
    put_number(directory, tag.type, 2, false);
    put_number(directory, tag.items.size(), 4, false);
    const bool fits = tag.items.size() * bytes <= 4;
    file.resize(file.size() + file.size() % 2);
    if (!fits) put_number(directory, file.size(), 4, false);
    for (const std::uint32_t item : tag.items) put_number(fits ? directory : file, item, bytes, false);
    if (fits) directory.resize(directory.size() + 4 - tag.items.size() * bytes);
  }
  put_number(directory, 0, 4, false);
  file.resize(file.size() + file.size() % 2);
  io::Bytes head{'I', 'I', 42, 0};
  put_number(head, file.size(), 4, false);
  std::ranges::copy(head, file.begin());
  file.insert(file.end(), directory.begin(), directory.end());
}

}  // namespace

io::Bytes write_tiff(const Grid& values, bool is_rgb, float nodata, TiffCompression compression) {
  io::Bytes file(tiff_head_bytes);
  std::map<int, WrittenTag> tags{{TIFFTAG_STRIPOFFSETS, {TIFF_LONG}}, {TIFFTAG_STRIPBYTECOUNTS, {TIFF_LONG}}};
  const Shape plane{values.height, values.width, 1};
  for (int band = 0; band < values.bands; ++band) {
    io::Bytes strip(plane.elements() * number_bytes(values.number));
    copy_values(values.band(band), Grid::planar(strip.data(), values.number, plane));
    strip = compressed_strip(std::move(strip), compression);
    tags[TIFFTAG_STRIPOFFSETS].items.push_back(file.size());
    tags[TIFFTAG_STRIPBYTECOUNTS].items.push_back(strip.size());
    file.insert(file.end(), strip.begin(), strip.end());
  }
  const auto shorts = [](int count, int item) {
    return WrittenTag{TIFF_SHORT, std::vector<std::uint32_t>(count, item)};
  };
  const auto one_long = [](std::uint32_t item) { return WrittenTag{TIFF_LONG, {item}}; };
  const char kind = number_name(values.number)[0];
  const int format = kind == 'u' ? SAMPLEFORMAT_UINT : kind == 'i' ? SAMPLEFORMAT_INT : SAMPLEFORMAT_IEEEFP;
  tags[TIFFTAG_IMAGEWIDTH] = one_long(values.width);
  tags[TIFFTAG_IMAGELENGTH] = tags[TIFFTAG_ROWSPERSTRIP] = one_long(values.height);
  tags[TIFFTAG_BITSPERSAMPLE] = shorts(values.bands, 8 * number_bytes(values.number));
  tags[TIFFTAG_SAMPLEFORMAT] = shorts(values.bands, format);
  tags[TIFFTAG_COMPRESSION] = shorts(1, static_cast<int>(compression));
  tags[TIFFTAG_PHOTOMETRIC] = shorts(1, is_rgb ? PHOTOMETRIC_RGB : PHOTOMETRIC_MINISBLACK);
  tags[TIFFTAG_SAMPLESPERPIXEL] = shorts(1, values.bands);
  tags[TIFFTAG_PLANARCONFIG] = shorts(1, values.bands > 1 ? PLANARCONFIG_SEPARATE : PLANARCONFIG_CONTIG);
  if (const int extra = values.bands - (is_rgb ? 3 : 1); extra > 0)
    tags[TIFFTAG_EXTRASAMPLES] = shorts(extra, EXTRASAMPLE_UNSPECIFIED);
  if (!std::isnan(nodata)) {
    const std::string text = fmt::to_string(static_cast<double>(nodata)) + '\0';
    tags[gdal_nodata_tag] = {TIFF_ASCII, {text.begin(), text.end()}};
  }
  append_directory(tags, file);
  return file;
}

}  // namespace lumi_pack::image
