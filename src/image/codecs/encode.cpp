#include "image/codecs/encode.hpp"

#include <fmt/format.h>
#include <png.h>
#include <zstd.h>

#include <array>
#include <new>
#include <string>

#include "image/jpeg/jpeg.hpp"
#include "image/tiles/original.hpp"
#include "io/messages/text.hpp"

namespace lumi_pack::image {
namespace {

io::Bytes write_png(const Image& image) {
  png_image png{};
  png.version = PNG_IMAGE_VERSION;
  png.width = image.shape.width;
  png.height = image.shape.height;
  png.format = image.shape.channels == 1 ? PNG_FORMAT_GRAY : PNG_FORMAT_RGB;
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(png);
  io::Bytes bytes(size);
  if (png_image_write_to_memory(&png, bytes.data(), &size, 0, image.pixels.data(), 0, nullptr) == 0)
    throw DataError(fmt::format("cannot be stored as PNG: {}", png.message));
  bytes.resize(size);
  return bytes;
}

io::Bytes write_zstd(const Image& image) {
  io::Bytes bytes(ZSTD_compressBound(image.pixels.size()));
  const std::size_t size =
      ZSTD_compress(bytes.data(), bytes.size(), image.pixels.data(), image.pixels.size(), 3);
  if (ZSTD_isError(size) != 0) throw std::bad_alloc();
  bytes.resize(size);
  return bytes;
}

}  // namespace

Encoded encode(const Image& image, std::string_view how, int quality) {
  if (how == "png") return {write_png(image), Encoding::file, image.shape};
  if (how == "raw") return {image.pixels, Encoding::raw, image.shape};
  if (how == "zstd") return {write_zstd(image), Encoding::zstd, image.shape};
  if (how != "jpeg")
    throw UsageError(
        io::unknown_choice("encoding", how, std::array<std::string, 4>{"jpeg", "png", "raw", "zstd"}));
  if (quality < 1 || quality > 100)
    throw UsageError(fmt::format("quality must be from 1 to 100, not {}", quality));
  return {write_jpeg(image, quality), Encoding::file, image.shape};
}

io::Bytes encode_values(const Grid& values, float nodata, std::string_view how) {
  if (how == "raw") return write_tiff(values, false, nodata, TiffCompression::none);
  if (how == "zstd") return write_tiff(values, false, nodata, TiffCompression::zstd);
  if (how == "tiff") return write_tiff(values, false, nodata, TiffCompression::deflate);
  const bool is_unsigned = values.number == Number::uint8 || values.number == Number::uint16;
  if (how != "png" || !is_unsigned || values.bands > 4 || !std::isnan(nodata)) {
    throw UsageError(fmt::format("--encode {} cannot keep {}{}; choose seekable, zstd or raw", how,
                                 bands_text(values.bands, values.number),
                                 std::isnan(nodata) ? "" : " with a no-data value"));
  }
  return put_together(png_of(values), true);
}

}  // namespace lumi_pack::image
