#include "image/codecs/raster.hpp"

#include <algorithm>

#include "image/kernels/channels.hpp"

namespace lumi_pack::image {
namespace {

void copy_bytes(const std::uint8_t* in, std::ptrdiff_t step, std::uint8_t* out, int count) {
#pragma GCC unroll 4
  for (int i = 0; i < count; ++i) out[i] = in[i * step];
}

/// `count` values of `bits` bits, `step` bits apart, the first of which is at bit `at`.
void copy_bits(const std::uint8_t* row, std::size_t at, std::size_t step, int bits, std::uint8_t* out,
               int count) {
  for (int i = 0; i < count; ++i, at += step) {
    const unsigned both = row[at / 8] << 8 | row[(at + bits - 1) / 8];
    out[i] = (both << at % 8 & 0xffff) >> (16 - bits);
  }
}

}  // namespace

void copy_bands(const Raster& from, int x, int y, const Planes& to) {
  const std::size_t pixel_bits = from.bands * from.bits;
  if (from.bits == 8 && from.bands == to.channels && (to.channels == 1 || to.channels == 3))
    return split_channels(from.row(y) + x * from.bands, from.row_step, to);
  for (int line = 0; line < to.height; ++line) {
    const std::uint8_t* in = from.row(y + line);
    for (int band = 0; band < to.channels; ++band) {
      const std::size_t at = x * pixel_bits + band * from.bits;
      if (from.bits % 8 == 0) {
        const int upper = from.bits == 16 && !from.big_endian ? 1 : 0;
        copy_bytes(in + at / 8 + upper, pixel_bits / 8, to.row(band, line), to.width);
      } else {
        copy_bits(in, at, pixel_bits, std::min(from.bits, 8), to.row(band, line), to.width);
      }
    }
  }
}

Planes from_cmyk(Planes inks) {
  inks.channels = 3;
  for (int channel = 0; channel < 3; ++channel) {
    for (int y = 0; y < inks.height; ++y) {
      std::uint8_t* own = inks.row(channel, y);
      std::transform(own, own + inks.width, inks.row(3, y), own,
                     [](int ink, int black) { return through_inks(255 - ink, 255 - black); });
    }
  }
  return inks;
}

Palette Palette::greys(int bits, bool inverted) {
  if (bits >= 8 && !inverted) return {};
  Palette palette{1};
  const int most = (1 << std::min(bits, 8)) - 1;
  for (int value = 0; value <= most; ++value)
    palette.levels[0][inverted ? most - value : value] = (value * 255 + most / 2) / most;
  return palette;
}

Planes Palette::paint(const Planes& values, Scratch& scratch) const {
  if (channels == 0) return values;
  const Planes to = scratch.planes(values.width, values.height, channels);
  for (int y = 0; y < to.height; ++y) {
    const std::uint8_t* in = values.row(0, y);
    for (int channel = 0; channel < channels; ++channel) {
      std::transform(in, in + to.width, to.row(channel, y),
                     [&own = levels[channel]](std::uint8_t value) { return own[value]; });
    }
  }
  return to;
}

}  // namespace lumi_pack::image
