#pragma once

#include <tiffio.h>

#include <memory>

#include "image/codecs/raster.hpp"
#include "io/bytes/bytes.hpp"

namespace lumi_pack::image {

/// The most that a TIFF's strips or tiles may decode to, with every band and the tiles' padding.
constexpr std::int64_t max_tiff_bytes = std::int64_t{2} << 30;

/// One page of a TIFF, opened with libtiff, which prints nothing. A piece is a strip or a tile.
class TiffFile {
 public:
  /// The page whose directory is at that offset, or else the first. Throws DataError if it is damaged, or is
  /// past a limit and no scene.
  explicit TiffFile(io::ByteSpan file, std::uint64_t directory = 0, bool is_scene = false);
  TiffFile(const TiffFile&) = delete;
  TiffFile& operator=(const TiffFile&) = delete;

  [[nodiscard]] TIFF* handle() const { return handle_.get(); }

  /// A 16-bit tag, or libtiff's default for it, or `otherwise`.
  [[nodiscard]] int tag(int number, int otherwise = 0) const;

  /// Makes libtiff turn the YCbCr of JPEG pieces into RGB.
  void convert_jpeg_colours();

  /// Decodes the piece that holds pixel `x`, `y` into `to`, which has `piece_bytes()`. `band` counts only if
  /// the bands are `separate`.
  [[nodiscard]] Raster read_piece(int x, int y, int band, std::uint8_t* to);
  [[nodiscard]] std::size_t piece_bytes() const;

  /// Throws DataError with libtiff's complaint.
  [[noreturn]] void fail() const;

  int width = 0;
  int height = 0;
  int bands = 0;
  int bits = 0;
  bool separate = false;  ///< Whether each band has pieces of its own.
  int piece_width = 0;
  int piece_height = 0;

 private:
  void open();
  void measure();

  io::ByteSpan file_;
  bool is_scene_;
  std::uint64_t position_ = 0;
  bool cut_short_ = false;
  char complaint_[200] = {};
  std::unique_ptr<TIFF, decltype(&TIFFClose)> handle_{nullptr, TIFFClose};
};

}  // namespace lumi_pack::image
