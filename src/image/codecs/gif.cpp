// OpenCV decodes a GIF, but shows its first frame on a background, where Pillow gives the colour that the
// palette has for each pixel, transparent or not. So OpenCV gets a copy in which that frame is opaque, and
// in which the background is the colour that Pillow puts around a frame that is smaller than the picture.

#include "image/codecs/codec.hpp"

namespace lumi_pack::image {

Header gif_header(io::ByteSpan file) {
  const auto at = [&](int offset) { return static_cast<std::int64_t>(number_at(file, offset, 2, false)); };
  return {at(6), at(8), 3};
}

Planes read_gif(io::ByteSpan file, const Header& header, const Rect& part, Scratch& scratch) {
  constexpr int background = 11;
  constexpr int extension = 0x21;
  constexpr int graphic_control = 0xf9;
  const auto byte = [&](std::size_t at) { return number_at(file, at, 1, false); };
  std::size_t at = 13 + ((byte(10) & 0x80) != 0 ? 6 << (byte(10) & 7) : 0);
  io::Bytes copy(file.begin(), file.end());
  std::uint8_t around = 0;
  for (; byte(at) == extension; ++at) {
    if (byte(at + 1) == graphic_control && byte(at + 2) == 4 && (byte(at + 3) & 1) != 0) {
      around = byte(at + 6);
      copy[at + 3] &= 0xfe;
    }
    for (at += 2; byte(at) != 0;) at += 1 + byte(at);
  }
  copy[background] = (byte(10) & 0x80) != 0 && around < 2 << (byte(10) & 7) ? around : 0;
  return read_with_opencv(copy, header, part, scratch);
}

}  // namespace lumi_pack::image
