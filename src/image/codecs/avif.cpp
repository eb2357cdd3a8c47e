// As in Pillow, an AVIF gives its first frame with 8 bits, its own crop is not applied, and its rotation and
// mirroring count as EXIF rotation.

#include <avif/avif.h>
#include <fmt/format.h>

#include <array>
#include <memory>
#include <new>

#include "image/codecs/codec.hpp"
#include "image/codecs/raster.hpp"

namespace lumi_pack::image {
namespace {

using AvifDecoder = std::unique_ptr<avifDecoder, decltype(&avifDecoderDestroy)>;

void require_avif(avifResult result) {
  if (result == AVIF_RESULT_TRUNCATED_DATA) throw DataError("is cut short");
  if (result != AVIF_RESULT_OK)
    throw DataError(fmt::format("is an AVIF that libavif cannot decode: {}", avifResultToString(result)));
}

AvifDecoder parsed_avif(io::ByteSpan file) {
  AvifDecoder decoder(avifDecoderCreate(), avifDecoderDestroy);
  if (!decoder) throw std::bad_alloc();
  decoder->strictFlags = AVIF_STRICT_DISABLED;  // Early encoders broke rules that change no pixel.
  decoder->ignoreExif = decoder->ignoreXMP = AVIF_TRUE;
  require_avif(avifDecoderSetIOMemory(decoder.get(), file.data(), file.size()));
  require_avif(avifDecoderParse(decoder.get()));
  return decoder;
}

int avif_orientation(const avifImage& image) {
  // By quarter turns anticlockwise: as it is, then with top and bottom exchanged, then with left and right.
  constexpr std::array<std::array<int, 4>, 3> orientations{{{1, 8, 3, 6}, {4, 5, 2, 7}, {2, 7, 4, 5}}};
  const int turns = (image.transformFlags & AVIF_TRANSFORM_IROT) != 0 ? image.irot.angle & 3 : 0;
  if ((image.transformFlags & AVIF_TRANSFORM_IMIR) == 0) return orientations[0][turns];
  const auto [axis] = image.imir;  // Its name differs between releases of libavif.
  return orientations[axis == 0 ? 1 : 2][turns];
}

}  // namespace

Header avif_header(io::ByteSpan file) {
  const AvifDecoder decoder = parsed_avif(file);
  const avifImage& image = *decoder->image;
  return {image.width, image.height, image.yuvFormat == AVIF_PIXEL_FORMAT_YUV400 ? 1 : 3,
          avif_orientation(image)};
}

Planes read_avif(io::ByteSpan file, const Header& header, const Rect& part, Scratch& scratch) {
  const AvifDecoder decoder = parsed_avif(file);
  require_avif(avifDecoderNextImage(decoder.get()));
  avifRGBImage rgb;
  avifRGBImageSetDefaults(&rgb, decoder->image);
  if (rgb.width != header.width || rgb.height != header.height)
    throw DataError("is a damaged AVIF: two headers disagree");
  const int bands = decoder->alphaPresent != 0 ? 4 : 3;
  rgb.depth = 8;
  rgb.format = bands == 4 ? AVIF_RGB_FORMAT_RGBA : AVIF_RGB_FORMAT_RGB;
  rgb.rowBytes = bands * rgb.width;
  rgb.pixels = scratch.take<std::uint8_t>(std::size_t{rgb.rowBytes} * rgb.height);
  require_avif(avifImageYUVToRGB(decoder->image, &rgb));
  const Planes planes = scratch.planes(part.width, part.height, header.channels);
  copy_bands({rgb.pixels, rgb.rowBytes, bands}, part.x, part.y, planes);
  return planes;
}

}  // namespace lumi_pack::image
