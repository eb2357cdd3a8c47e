#pragma once

#include <array>

#include "image/planes.hpp"
#include "io/bytes/bytes.hpp"

namespace lumi_pack::image {

/// A progressive JPEG has about ten, and each costs a pass over the whole picture.
constexpr int max_jpeg_scans = 256;

/// What a JPEG says before its first scan. The spans point into the file.
struct Jpeg {
  struct Component {
    int across = 1;  ///< Blocks in an MCU.
    int down = 1;
    io::ByteSpan quantisation;  ///< 64 steps in zigzag order.
    io::ByteSpan dc_codes;      ///< 16 counts and then the symbols.
    io::ByteSpan ac_codes;
  };

  io::ByteSpan file;
  io::ByteSpan exif;
  int width = 0;
  int height = 0;
  int component_count = 0;
  int max_reduction = 8;           ///< 1 for a lossless JPEG, which has no DCT.
  bool sequential_huffman = true;  ///< False if it is progressive, arithmetic or lossless.

  /// Whether this is one Huffman-coded scan of grey, or of YCbCr with chroma at full or half size. Only then
  /// is the rest filled in.
  bool seekable = false;
  std::array<Component, 3> components;
  int restart_interval = 0;  ///< In MCUs, or 0.
  io::ByteSpan scan;         ///< From the first coded byte to the end of the file.

  [[nodiscard]] int channels() const { return component_count == 1 ? 1 : 3; }
  [[nodiscard]] int mcu_width() const { return 8 * components[0].across; }
  [[nodiscard]] int mcu_height() const { return 8 * components[0].down; }
  [[nodiscard]] int mcu_columns() const { return divide_up(width, mcu_width()); }
  [[nodiscard]] int mcu_rows() const { return divide_up(height, mcu_height()); }
};

[[nodiscard]] inline bool is_jpeg(io::ByteSpan file) { return io::as_text(file).starts_with("\xff\xd8\xff"); }

/// Throws DataError for a header that is broken or past a limit.
[[nodiscard]] Jpeg parse_jpeg(io::ByteSpan file);

/// Decodes with libjpeg as far down as `part` reaches. `part` is in the picture at 1/`reduction` size.
[[nodiscard]] Planes read_jpeg(const Jpeg& jpeg, const Rect& part, int reduction, Scratch& scratch);

/// The same coefficients, segments and trailing bytes as one Huffman-coded scan. Empty for a file with
/// several pictures, which refers to their places. Throws DataError.
[[nodiscard]] io::Bytes rewrite_as_baseline(const Jpeg& jpeg);

/// Baseline, 4:2:0.
[[nodiscard]] io::Bytes write_jpeg(const Image& image, int quality);

}  // namespace lumi_pack::image
