#include "image/codecs/tiff_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdio>
#include <new>

#include "image/codecs/codec.hpp"
#include "io/messages/text.hpp"

namespace lumi_pack::image {

TiffFile::TiffFile(io::ByteSpan file, std::uint64_t directory, bool is_scene)
    : file_(file), is_scene_(is_scene) {
  // libtiff makes its list of pieces while it opens a file, so the size is checked before.
  const auto early = [&](int number) { return static_cast<std::int64_t>(tiff_tag(file, number)); };
  check_size(early(TIFFTAG_IMAGEWIDTH), early(TIFFTAG_IMAGELENGTH), is_scene);
  open();
  const bool is_later_page = directory != 0 && directory != TIFFCurrentDirOffset(handle());
  if (is_later_page && TIFFSetSubDirectory(handle(), directory) != 1) fail();
  bits = tag(TIFFTAG_BITSPERSAMPLE);
  if (const int compression = tag(TIFFTAG_COMPRESSION); TIFFIsCODECConfigured(compression) == 0) {
    const TIFFCodec* codec = TIFFFindCODEC(compression);
    throw DataError(fmt::format("has TIFF compression {}, which this build of libtiff does not decode",
                                codec != nullptr ? codec->name : std::to_string(compression)));
  }
  bands = tag(TIFFTAG_SAMPLESPERPIXEL);
  separate = bands > 1 && tag(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE;
  measure();
}

void TiffFile::open() {
  const auto read = [](thandle_t own, void* to, tmsize_t wanted) -> tmsize_t {
    auto& self = *static_cast<TiffFile*>(own);
    const io::ByteSpan rest = self.file_.subspan(std::min<std::uint64_t>(self.position_, self.file_.size()));
    const tmsize_t count = std::min<tmsize_t>(wanted, std::ssize(rest));
    std::copy_n(rest.data(), count, static_cast<std::uint8_t*>(to));
    self.cut_short_ |= count < wanted;
    self.position_ += count;
    return count;
  };
  const auto seek = [](thandle_t own, toff_t offset, int whence) -> toff_t {
    auto& self = *static_cast<TiffFile*>(own);
    const toff_t origin = whence == SEEK_SET ? 0 : whence == SEEK_CUR ? self.position_ : self.file_.size();
    return self.position_ = origin + offset;
  };
  const auto size = [](thandle_t own) -> toff_t { return static_cast<TiffFile*>(own)->file_.size(); };
  const auto complain = [](TIFF*, void* own, const char*, const char* format, va_list arguments) {
    auto& text = static_cast<TiffFile*>(own)->complaint_;
    if (text[0] == 0) std::vsnprintf(text, sizeof text, format, arguments);
    return 1;
  };
  const std::unique_ptr<TIFFOpenOptions, decltype(&TIFFOpenOptionsFree)> options(TIFFOpenOptionsAlloc(),
                                                                                 TIFFOpenOptionsFree);
  if (!options) throw std::bad_alloc();
  TIFFOpenOptionsSetMaxSingleMemAlloc(options.get(), max_tiff_bytes);
  TIFFOpenOptionsSetErrorHandlerExtR(options.get(), complain, this);
  TIFFOpenOptionsSetWarningHandlerExtR(
      options.get(), [](TIFF*, void*, const char*, const char*, va_list) { return 1; }, nullptr);
  handle_.reset(TIFFClientOpenExt(
      "TIFF", "rm", this, read, [](thandle_t, void*, tmsize_t) -> tmsize_t { return -1; }, seek,
      [](thandle_t) { return 0; }, size, nullptr, nullptr, options.get()));
  if (!handle_) fail();
}

void TiffFile::measure() {
  const auto size = [&](int number) -> std::int64_t {
    std::uint32_t value = 0;
    TIFFGetFieldDefaulted(handle(), number, &value);
    return value;
  };
  const std::int64_t columns = size(TIFFTAG_IMAGEWIDTH);
  const std::int64_t rows = size(TIFFTAG_IMAGELENGTH);
  check_size(columns, rows, is_scene_);
  const bool tiled = TIFFIsTiled(handle()) != 0;
  const std::int64_t across = tiled ? size(TIFFTAG_TILEWIDTH) : columns;
  const std::int64_t down = tiled ? size(TIFFTAG_TILELENGTH) : std::min(size(TIFFTAG_ROWSPERSTRIP), rows);
  check_size(across, down);
  width = static_cast<int>(columns);
  height = static_cast<int>(rows);
  piece_width = static_cast<int>(across);
  piece_height = static_cast<int>(down);

  const std::uint32_t pieces = tiled ? TIFFNumberOfTiles(handle()) : TIFFNumberOfStrips(handle());
  if (pieces == 0 || piece_bytes() == 0) fail();
  // A last strip is not padded.
  const double count = tiled ? pieces : 1.0 * height / piece_height * (separate ? bands : 1);
  if ((is_scene_ ? 1 : count) * static_cast<double>(piece_bytes()) > max_tiff_bytes)
    throw DataError(
        fmt::format("decodes to more than {}, the limit for a TIFF", io::size_text(max_tiff_bytes)));
  if (TIFFGetStrileOffset(handle(), pieces - 1) >= file_.size()) throw DataError("is cut short");
}

int TiffFile::tag(int number, int otherwise) const {
  std::uint16_t value = 0;
  return TIFFGetFieldDefaulted(handle(), number, &value) == 1 ? value : otherwise;
}

void TiffFile::convert_jpeg_colours() {
  if (TIFFSetField(handle(), TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB) != 1) fail();
  measure();
}

std::size_t TiffFile::piece_bytes() const {
  return TIFFIsTiled(handle()) != 0 ? TIFFTileSize64(handle()) : TIFFStripSize64(handle());
}

Raster TiffFile::read_piece(int x, int y, int band, std::uint8_t* to) {
  Raster raster{to, 0, separate ? 1 : bands, bits};
  raster.row_step = raster.row_bytes(piece_width);
  const auto bytes = static_cast<tmsize_t>(piece_bytes());
  if (bytes < raster.row_step * piece_height) throw DataError("is a damaged TIFF: its tags disagree");
  const bool tiled = TIFFIsTiled(handle()) != 0;
  const std::uint32_t piece =
      tiled ? TIFFComputeTile(handle(), x, y, 0, band) : TIFFComputeStrip(handle(), y, band);
  const std::uint64_t offset = TIFFGetStrileOffset(handle(), piece);
  const std::uint64_t stored = TIFFGetStrileByteCount(handle(), piece);
  // Some of libtiff's decoders fill only as much as a damaged piece has.
  std::fill_n(to, bytes, 0);
  if (offset == 0 && stored == 0) return raster;  // GDAL leaves empty pieces out.
  cut_short_ = stored > file_.size() || offset > file_.size() - stored;
  complaint_[0] = 0;
  if ((tiled ? TIFFReadEncodedTile : TIFFReadEncodedStrip)(handle(), piece, to, bytes) < 0) fail();
  return raster;
}

void TiffFile::fail() const {
  if (cut_short_) throw DataError("is cut short");
  throw DataError(fmt::format("is a TIFF that libtiff cannot decode: {}", complaint_));
}

}  // namespace lumi_pack::image
