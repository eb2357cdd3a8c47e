#pragma once

#include <string>
#include <string_view>

#include "image/planes.hpp"

// A *deep* picture is one that is more than an 8-bit photo: its values are wider, or it has other bands than
// grey or red, green and blue. Its values are never scaled on the way in, and a Grid is how they are seen.
namespace lumi_pack::image {

constexpr int max_bands = 1024;  ///< A hyperspectral picture has a few hundred.
/// The most that a picture's values may take as they are stored.
constexpr std::int64_t max_value_bytes = std::int64_t{2} << 30;

/// How a value is stored. Tiles store these numbers.
enum class Number : std::uint8_t {
  uint8,
  int8,
  uint16,
  int16,
  uint32,
  int32,
  uint64,
  int64,
  float16,
  float32,
  float64,
  bfloat16,
};

[[nodiscard]] int number_bytes(Number number);
[[nodiscard]] std::string_view number_name(Number number);
/// `kind` is 'u', 'i' or 'f', as in NumPy. Throws DataError if there is no such number.
[[nodiscard]] Number number_called(char kind, int bytes);
[[nodiscard]] Number number_of(DType dtype);
/// The type in which a picture of such values is delivered.
[[nodiscard]] DType delivered_type(Number number);
/// The narrowest type of a picture that holds the values of both.
[[nodiscard]] DType common_type(DType a, DType b);
/// Such as "13 bands of uint16".
[[nodiscard]] std::string bands_text(int bands, Number number);

/// A view of values. Its steps are in bytes and have any sign, so cropping and turning it copy nothing.
struct Grid {
  std::uint8_t* data = nullptr;
  Number number = Number::uint8;
  int width = 0;
  int height = 0;
  int bands = 0;
  std::ptrdiff_t x_step = 0;
  std::ptrdiff_t y_step = 0;
  std::ptrdiff_t band_step = 0;
  bool big_endian = false;

  /// Over memory with no gaps. Nothing may be written to a grid that is made of constant memory.
  [[nodiscard]] static Grid planar(const void* data, Number number, const Shape& shape);
  [[nodiscard]] static Grid interleaved(const void* data, Number number, const Shape& shape);
  /// Planar, in scratch memory.
  [[nodiscard]] static Grid fresh(Number number, const Shape& shape, Scratch& scratch);
  [[nodiscard]] static Grid of(const Planes& planes);
  [[nodiscard]] static Grid of(const Image& image) {
    return interleaved(image.pixels.data(), number_of(image.dtype), image.shape);
  }

  [[nodiscard]] Shape shape() const { return {height, width, bands}; }
  [[nodiscard]] std::uint8_t* at(int band, int y, int x) const {
    return data + band * band_step + y * y_step + x * x_step;
  }
  [[nodiscard]] Grid crop(const Rect& rect) const;
  [[nodiscard]] Grid band(int first, int count = 1) const;
  [[nodiscard]] Grid mirrored() const;
  [[nodiscard]] Grid upside_down() const;
  [[nodiscard]] Grid transposed() const;
};

/// Fills `to` from a grid of its shape. Where `to` holds whole numbers, values are rounded to the nearest one
/// that it has, and NaN becomes the lowest.
void copy_values(const Grid& from, const Grid& to);

[[nodiscard]] Image to_image(const Grid& from, DType dtype);

/// The bands as 8-bit levels, as torchvision scales the type: the upper 8 bits, or 0 to 1 for floats.
[[nodiscard]] Planes to_levels(const Grid& from, Scratch& scratch);

}  // namespace lumi_pack::image
