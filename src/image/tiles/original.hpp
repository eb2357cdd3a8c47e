#pragma once

#include <cmath>
#include <optional>
#include <vector>

#include "image/codecs/raster.hpp"
#include "image/grid.hpp"
#include "io/bytes/bytes.hpp"

// A picture file taken apart into its values and everything else, and put together again.
namespace lumi_pack::image {

/// How the values lie between the head and the tail of a file. The numbers are stored.
enum class Wrapping : std::uint8_t {
  interleaved = 0,  ///< Bare, with each pixel's values side by side.
  planar = 1,       ///< Bare, one band after the other.
  png = 2,          ///< As a PNG's IDAT chunk.
};

/// What is needed to show the values.
struct Form {
  int width = 0;
  int height = 0;
  int bands = 0;
  int value_bytes = 1;  ///< Above 2 only in words.
  bool big_endian = false;
  int colour_bands = 0;  ///< How many of the first bands make the colour: 1 or 3.
  int orientation = 1;
  bool always_upright = false;
  Wrapping wrapping = Wrapping::png;
  Palette palette;
  Number number = Number::uint8;  ///< These two are stored only with words.
  float nodata = NAN;

  [[nodiscard]] int pixel_bytes() const { return bands * value_bytes; }
  [[nodiscard]] std::size_t row_bytes() const { return static_cast<std::size_t>(width) * pixel_bytes(); }
  /// The places of a pixel's bytes: first those that are shown, the upper ones of the colour, then the
  /// others.
  [[nodiscard]] std::vector<int> byte_order() const;
  /// Where the 16 bits of a plane of words lie among a pixel's. A band's planes begin with its lowest bits.
  [[nodiscard]] int word_place(int plane) const { return big_endian ? plane ^ (value_bytes / 2 - 1) : plane; }
};

struct Original {
  Form form;
  io::Bytes head;
  io::Bytes values;  ///< Rows from the top, bands interleaved, no gaps.
  io::Bytes tail;

  /// `values` as words of 16 bits, with a band for each word of a pixel.
  [[nodiscard]] Grid words() const {
    Grid grid =
        Grid::interleaved(values.data(), Number::uint16, {form.height, form.width, form.pixel_bytes() / 2});
    grid.big_endian = form.big_endian;
    return grid;
  }

  /// Takes `values` from rows that have the form's bands.
  void copy_values(const std::uint8_t* first_row, std::ptrdiff_t row_step);
};

/// Whether it is of a format that `take_apart` knows.
[[nodiscard]] bool can_take_apart(io::ByteSpan file);

/// A PNG of up to 4 bands of uint8 or uint16.
[[nodiscard]] Original png_of(const Grid& values);

/// Nothing if something in the file would be lost, or if it would be too large uncompressed. Throws DataError
/// for a damaged file.
[[nodiscard]] std::optional<Original> take_apart(io::ByteSpan file);
[[nodiscard]] std::optional<Original> take_tiff_apart(io::ByteSpan file);

/// An ordinary file: the PNG, TIFF or PNM that was taken apart, or a PNG for a BMP or WebP. Unless `compact`,
/// it has `plain_file_bytes`.
[[nodiscard]] io::Bytes put_together(const Original& original, bool compact);
[[nodiscard]] std::uint64_t plain_file_bytes(const Form& form, std::uint64_t head_and_tail_bytes);

/// The values as the content of a PNG's IDAT chunk.
[[nodiscard]] io::Bytes png_stream(const Original& original);
[[nodiscard]] io::Bytes zlib_stream(io::ByteSpan content);
void put_png_chunk(io::Bytes& file, std::string_view name, io::ByteSpan content);
void put_number(io::Bytes& to, std::uint64_t number, int bytes, bool big_endian);

}  // namespace lumi_pack::image
