#pragma once

#include <array>

#include "image/planes.hpp"

// From values as files hold them to the 8-bit planes that the loader works on.
namespace lumi_pack::image {

/// A view of rows in which each pixel's values lie side by side. Each row begins with a new byte.
struct Raster {
  const std::uint8_t* data = nullptr;
  std::ptrdiff_t row_step = 0;
  int bands = 1;            ///< Values in a pixel.
  int bits = 8;             ///< In a value, from 1 to 16.
  bool big_endian = false;  ///< Of 16-bit values. Other widths always begin with their highest bit.

  [[nodiscard]] const std::uint8_t* row(int y) const { return data + y * row_step; }
  [[nodiscard]] std::ptrdiff_t row_bytes(std::int64_t width) const { return (width * bands * bits + 7) / 8; }
};

/// Fills `to` with the first bands of the pixels from `x`, `y` on. Of more than 8 bits it takes the upper 8.
void copy_bands(const Raster& from, int x, int y, const Planes& to);

/// What the values of a picture's only band stand for.
struct Palette {
  int channels = 0;  ///< 0 if the values stand for themselves.
  std::array<std::array<std::uint8_t, 256>, 3> levels{};

  /// From black to white or, if `inverted`, from white to black.
  [[nodiscard]] static Palette greys(int bits, bool inverted);

  [[nodiscard]] Planes paint(const Planes& values, Scratch& scratch) const;
};

/// One of red, green and blue, from how much of the paper its own ink and the black ink leave white. This is
/// Pillow's conversion of CMYK.
inline std::uint8_t through_inks(int own_white, int black_white) {
  const int ink = (255 - own_white) * black_white + 128;
  return black_white - (((ink >> 8) + ink) >> 8);
}

/// Turns four planes of ink into RGB, in place.
[[nodiscard]] Planes from_cmyk(Planes inks);

}  // namespace lumi_pack::image
