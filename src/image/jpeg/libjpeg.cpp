#include "image/jpeg/libjpeg.hpp"

#include "image/codecs/raster.hpp"
#include "image/kernels/channels.hpp"

namespace lumi_pack::image {
namespace {

// The values are inverted, as Adobe writes them and as Pillow assumes.
void split_cmyk(const std::uint8_t* from, const Planes& to) {
  for (int x = 0; x < to.width; ++x, from += 4) {
    for (int channel = 0; channel < 3; ++channel)
      to.row(channel, 0)[x] = through_inks(from[channel], from[3]);
  }
}

struct Reader : libjpeg::Decompressor {
  void read(const Jpeg& jpeg, const Rect& part, int reduction, std::uint8_t* row, const Planes& to) {
    if (setjmp(errors.escape) != 0) errors.raise(reinterpret_cast<j_common_ptr>(this), "is a damaged JPEG");
    open(jpeg.file);
    jpeg_read_header(this, TRUE);
    errors.needs_end_marker = jpeg_has_multiple_scans(this) != 0 || arith_code != 0;
    scale_denom = reduction;
    jpeg_calc_output_dimensions(this);
    if (output_width != divide_up(jpeg.width, reduction) ||
        output_height != divide_up(jpeg.height, reduction) || output_components != jpeg.component_count)
      throw DataError("is a damaged JPEG: two frame headers disagree");
    jpeg_start_decompress(this);
    for (int y = -part.y; y < part.height; ++y) {
      jpeg_read_scanlines(this, &row, 1);
      if (y < 0) continue;
      const Planes line = to.crop({0, y, part.width, 1});
      if (output_components == 4) {
        split_cmyk(row + 4 * part.x, line);
      } else {
        split_channels(row + output_components * part.x, 0, line);
      }
    }
  }
};

struct Writer : libjpeg::Compressor {
  void write(const Image& image, int quality) {
    if (setjmp(errors.escape) != 0)
      errors.raise(reinterpret_cast<j_common_ptr>(this), "cannot be stored as JPEG");
    jpeg_create_compress(this);
    image_width = image.shape.width;
    image_height = image.shape.height;
    input_components = image.shape.channels;
    in_color_space = input_components == 1 ? JCS_GRAYSCALE : JCS_RGB;
    jpeg_set_defaults(this);
    jpeg_set_quality(this, quality, TRUE);
    jpeg_mem_dest(this, &bytes, &size);
    jpeg_start_compress(this, TRUE);
    while (next_scanline < image_height) {
      auto* row = const_cast<std::uint8_t*>(
          &image.pixels[std::size_t{next_scanline} * image_width * input_components]);
      jpeg_write_scanlines(this, &row, 1);
    }
    jpeg_finish_compress(this);
  }
};

}  // namespace

Planes read_jpeg(const Jpeg& jpeg, const Rect& part, int reduction, Scratch& scratch) {
  const Planes planes = scratch.planes(part.width, part.height, jpeg.channels());
  Reader().read(jpeg, part, reduction, scratch.take<std::uint8_t>(4 * jpeg.width), planes);
  return planes;
}

io::Bytes write_jpeg(const Image& image, int quality) {
  Writer writer;
  writer.write(image, quality);
  return {writer.bytes, writer.bytes + writer.size};
}

}  // namespace lumi_pack::image
