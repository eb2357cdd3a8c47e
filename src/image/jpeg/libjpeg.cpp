#include <fmt/format.h>

#include <csetjmp>
#include <cstdio>
#include <cstdlib>
#include <new>

// jpeglib.h needs <cstdio> before it, and jerror.h needs jpeglib.h.
#include <jpeglib.h>

#include <jerror.h>

#include "image/codecs/raster.hpp"
#include "image/jpeg/jpeg.hpp"
#include "image/kernels/channels.hpp"

namespace lumi_pack::image {
namespace {

/// Makes libjpeg jump to `escape` on an error, and print nothing.
struct Errors : jpeg_error_mgr {
  Errors() : jpeg_error_mgr{} {
    jpeg_std_error(this);
    error_exit = [](j_common_ptr info) { std::longjmp(static_cast<Errors*>(info->err)->escape, 1); };
    emit_message = note;
  }

  // As Pillow does, go on after any warning unless the picture needs data from beyond the end of the file.
  // A file that lacks only its end marker is whole.
  static void note(j_common_ptr info, int level) {
    auto& self = *static_cast<Errors*>(info->err);
    if (level >= 0) return;
    const bool lacks_data = self.msg_code == JWRN_HIT_MARKER || self.msg_code == JWRN_MUST_RESYNC;
    self.at_end |= self.msg_code == JWRN_JPEG_EOF;
    self.cut_short = self.at_end && (lacks_data || self.needs_end_marker);
    if (self.cut_short) self.error_exit(info);
  }

  [[noreturn]] void raise(j_common_ptr info, std::string_view prefix) const {
    if (msg_code == JERR_OUT_OF_MEMORY) throw std::bad_alloc();
    if (cut_short) throw DataError("is cut short");
    char cause[JMSG_LENGTH_MAX];
    format_message(info, cause);
    throw DataError(fmt::format("{}: {}", prefix, cause));
  }

  std::jmp_buf escape{};
  bool needs_end_marker = true;
  bool at_end = false;
  bool cut_short = false;
};

// The values are inverted, as Adobe writes them and as Pillow assumes.
void split_cmyk(const std::uint8_t* from, const Planes& to) {
  for (int x = 0; x < to.width; ++x, from += 4) {
    for (int channel = 0; channel < 3; ++channel)
      to.row(channel, 0)[x] = through_inks(from[channel], from[3]);
  }
}

// A new one for each picture, because libjpeg keeps a file's tables for the next file that lacks them.
struct Decompressor : jpeg_decompress_struct {
  Decompressor() : jpeg_decompress_struct{} { err = &errors; }
  Decompressor(const Decompressor&) = delete;
  Decompressor& operator=(const Decompressor&) = delete;
  ~Decompressor() { jpeg_destroy_decompress(this); }

  void read(const Jpeg& jpeg, const Rect& part, int reduction, std::uint8_t* row, const Planes& to) {
    if (setjmp(errors.escape) != 0) errors.raise(reinterpret_cast<j_common_ptr>(this), "is a damaged JPEG");
    jpeg_create_decompress(this);
    jpeg_mem_src(this, jpeg.file.data(), jpeg.file.size());
    jpeg_read_header(this, TRUE);
    errors.needs_end_marker = jpeg_has_multiple_scans(this) != 0 || arith_code != 0;
    scale_denom = reduction;
    jpeg_calc_output_dimensions(this);
    if (output_width != divide_up(jpeg.width, reduction) ||
        output_height != divide_up(jpeg.height, reduction) || output_components != jpeg.component_count)
      throw DataError("is a damaged JPEG: two frame headers disagree");
    monitor.progress_monitor = limit_scans;
    progress = &monitor;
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

  // `parse_jpeg` counts the scans of progressive files. This covers those that only libjpeg finds.
  static void limit_scans(j_common_ptr info) {
    if (reinterpret_cast<j_decompress_ptr>(info)->input_scan_number > max_jpeg_scans)
      ERREXIT1(info, JERR_BAD_PROG_SCRIPT, max_jpeg_scans);
  }

  Errors errors;
  jpeg_progress_mgr monitor{};
};

struct Compressor : jpeg_compress_struct {
  Compressor() : jpeg_compress_struct{} { err = &errors; }
  Compressor(const Compressor&) = delete;
  Compressor& operator=(const Compressor&) = delete;
  ~Compressor() {
    jpeg_destroy_compress(this);
    std::free(bytes);
  }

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

  Errors errors;
  unsigned char* bytes = nullptr;
  unsigned long size = 0;
};

}  // namespace

Planes read_jpeg(const Jpeg& jpeg, const Rect& part, int reduction, Scratch& scratch) {
  const Planes planes = scratch.planes(part.width, part.height, jpeg.channels());
  Decompressor().read(jpeg, part, reduction, scratch.take<std::uint8_t>(4 * jpeg.width), planes);
  return planes;
}

io::Bytes write_jpeg(const Image& image, int quality) {
  Compressor compressor;
  compressor.write(image, quality);
  return {compressor.bytes, compressor.bytes + compressor.size};
}

}  // namespace lumi_pack::image
