#pragma once

#include <cmath>
#include <span>
#include <string_view>

#include "image/grid.hpp"
#include "io/bytes/bytes.hpp"

// The file formats. Everything here is in a picture's stored orientation.
namespace lumi_pack::image {

struct Header {
  std::int64_t width = 0;
  std::int64_t height = 0;
  int channels = 0;             ///< 1 for grey, 3 for colour, 0 if only decoding tells.
  int orientation = 1;          ///< As EXIF numbers them.
  bool always_upright = false;  ///< Whether the orientation is applied even if nobody asks for it.
  int bits = 8;                 ///< In a value. More than 8 are scaled to 8.
  int bands = 0;  ///< That `read_values` gives, or 0 if the file has only 8-bit colours to give.
  Number number = Number::uint8;
  bool is_deep = false;
  float nodata = NAN;     ///< The value that stands for none.
  bool is_scene = false;  ///< As in Source.
};

/// The values that are wanted of a picture, and where they go.
struct Wanted {
  Rect part;
  std::span<const int> bands;
  Grid to;  ///< It has the part's size, and a band for each of `bands`.

  [[nodiscard]] bool has_any(int first_band, int count) const;
  /// Copies what is wanted of `from`, which is the picture from that pixel and band on.
  void put(const Grid& from, int x, int y, int first_band) const;
};

struct Codec {
  bool (*matches)(std::string_view file);
  Header (*header)(io::ByteSpan file);
  /// `part` lies inside the picture, whose header has passed `check_size`.
  Planes (*read)(io::ByteSpan file, const Header& header, const Rect& part, Scratch& scratch);
  /// The stored values themselves, for a header that has `bands`.
  void (*read_values)(io::ByteSpan file, const Header& header, const Wanted& wanted,
                      Scratch& scratch) = nullptr;
};

/// A `read` for a file that has no colours of its own: it scales the first band, or the first three.
[[nodiscard]] Planes read_scaled(decltype(Codec::read_values) read_values, io::ByteSpan file,
                                 const Header& header, const Rect& part, Scratch& scratch);

/// Throws DataError if the content is of no known format.
[[nodiscard]] const Codec& find_codec(io::ByteSpan file);

[[nodiscard]] Header png_header(io::ByteSpan file);
[[nodiscard]] Planes read_png(io::ByteSpan file, const Header& header, const Rect& part, Scratch& scratch);
void read_png_values(io::ByteSpan file, const Header& header, const Wanted& wanted, Scratch& scratch);

[[nodiscard]] Header tiff_header(io::ByteSpan file);
[[nodiscard]] Planes read_tiff(io::ByteSpan file, const Header& header, const Rect& part, Scratch& scratch);
void read_tiff_values(io::ByteSpan file, const Header& header, const Wanted& wanted, Scratch& scratch);
/// Whether pages or slices of the first one's size follow it that are not read as its bands.
[[nodiscard]] bool tiff_is_stack(io::ByteSpan file);

constexpr std::string_view npy_signature = "\x93NUMPY";
[[nodiscard]] Header npy_header(io::ByteSpan file);
[[nodiscard]] Planes read_npy(io::ByteSpan file, const Header& header, const Rect& part, Scratch& scratch);
void read_npy_values(io::ByteSpan file, const Header& header, const Wanted& wanted, Scratch& scratch);

[[nodiscard]] Header jpeg2000_header(io::ByteSpan file);
[[nodiscard]] Planes read_jpeg2000(io::ByteSpan file, const Header& header, const Rect& part,
                                   Scratch& scratch);
void read_jpeg2000_values(io::ByteSpan file, const Header& header, const Wanted& wanted, Scratch& scratch);

[[nodiscard]] Header avif_header(io::ByteSpan file);
[[nodiscard]] Planes read_avif(io::ByteSpan file, const Header& header, const Rect& part, Scratch& scratch);

[[nodiscard]] Header gif_header(io::ByteSpan file);
[[nodiscard]] Planes read_gif(io::ByteSpan file, const Header& header, const Rect& part, Scratch& scratch);

[[nodiscard]] Header pnm_header(io::ByteSpan file);
[[nodiscard]] Planes read_pnm(io::ByteSpan file, const Header& header, const Rect& part, Scratch& scratch);
void read_pnm_values(io::ByteSpan file, const Header& header, const Wanted& wanted, Scratch& scratch);

/// The values of a binary PGM or PPM whose maximum is 255, and none of any other. Throws DataError.
[[nodiscard]] io::ByteSpan plain_pnm_values(io::ByteSpan file);

/// The content of the first chunk of that name, or none.
[[nodiscard]] io::ByteSpan webp_chunk(io::ByteSpan file, std::string_view name);

[[nodiscard]] Planes read_with_opencv(io::ByteSpan file, const Header& header, const Rect& part,
                                      Scratch& scratch);

/// The number of `count` bytes at `offset`. Throws DataError past the end.
[[nodiscard]] std::uint64_t number_at(io::ByteSpan bytes, std::uint64_t offset, int count, bool big_endian);

/// A tag's first value in the first directory of TIFF or EXIF data, or 0. Throws DataError past the end.
[[nodiscard]] std::uint64_t tiff_tag(io::ByteSpan tiff, int tag);

/// From 1 to 8. Broken EXIF data counts as 1, upright.
[[nodiscard]] int exif_orientation(io::ByteSpan exif);

}  // namespace lumi_pack::image
