#include "image/codecs/mask.hpp"

#include <algorithm>
#include <optional>

#include "image/codecs/decode.hpp"
#include "image/codecs/png.hpp"

namespace lumi_pack::image {
namespace {

// Nothing unless each pixel has one value, which stands for itself or for a palette's entry.
std::optional<Image> png_values(io::ByteSpan file) {
  const Png png(file);
  const bool has_palette = png.header().channels > png.colour_bands();
  if (png.colour_bands() != 1 || (png.layout.bits < 8 && !has_palette)) return std::nullopt;
  check_size(png.width, png.height);
  Image mask{{static_cast<int>(png.height), static_cast<int>(png.width), 1}};
  mask.pixels.resize(mask.shape.elements());
  const Planes planes = Planes::packed(mask.pixels.data(), mask.shape);
  Scratch scratch;
  Raster raster = png.read({0, 0, planes.width, planes.height}, scratch);
  if (raster.bits == 8 && raster.bands == 1) {
    for (int y = 0; y < planes.height; ++y) std::copy_n(raster.row(y), planes.width, planes.row(0, y));
    return mask;
  }
  copy_bands(raster, 0, 0, planes);
  // Of 16 bits those were the upper 8. They are all ones in white, and otherwise the number is in the
  // lower 8.
  if (raster.bits == 16) {
    if (std::ranges::any_of(mask.pixels, [](std::uint8_t upper) { return upper != 0 && upper != 255; }))
      throw DataError("has a value above 255, which is the limit for a class in a mask");
    raster.big_endian = false;
    copy_bands(raster, 0, 0, planes);
  }
  return mask;
}

void drop_equal_channels(Image& image) {
  std::vector<std::uint8_t>& pixels = image.pixels;
  for (std::size_t i = 0; i < pixels.size(); i += 3) {
    if (pixels[i] != pixels[i + 1] || pixels[i] != pixels[i + 2]) return;
  }
  for (std::size_t i = 0; i < pixels.size() / 3; ++i) pixels[i] = pixels[3 * i];
  pixels.resize(pixels.size() / 3);
  image.shape.channels = 1;
}

Image classes_of_colours(const Image& colours, const std::vector<int>& table) {
  Image mask{{colours.shape.height, colours.shape.width, 1}};
  mask.pixels.resize(mask.shape.elements());
  int last = -1;
  std::uint8_t number = no_class;
  for (std::size_t i = 0; i < mask.pixels.size(); ++i) {
    const int colour =
        colours.pixels[3 * i] << 16 | colours.pixels[3 * i + 1] << 8 | colours.pixels[3 * i + 2];
    if (colour != last) {
      const auto found = std::ranges::find(table, last = colour);
      number = found == table.end() ? no_class : found - table.begin();
    }
    mask.pixels[i] = number;
  }
  return mask;
}

}  // namespace

Image mask_values(io::ByteSpan file, bool as_colours) {
  if (as_colours) return decode({file}, Mode::rgb);
  if (io::as_text(file).starts_with("\x89PNG")) {
    if (std::optional<Image> values = png_values(file)) return std::move(*values);
  } else if (!io::as_text(file).starts_with("\xff\xd8") && find_codec(file).header(file).bits > 8) {
    throw DataError("has more than 8 bits, which only a mask that is a PNG may have");
  }
  Image values = decode({file}, probe(file, false).channels == 1 ? Mode::grey : Mode::rgb);
  if (values.shape.channels == 3) drop_equal_channels(values);
  return values;
}

Image decode_mask(io::ByteSpan file, const MaskFormat& format) {
  Image mask = mask_values(file, !format.colours.empty());
  if (!format.colours.empty()) return classes_of_colours(mask, format.colours);
  // A JPEG of black and white can have a tint.
  if (mask.shape.channels == 3 && format.binary) mask = decode({file}, Mode::grey);
  if (mask.shape.channels == 3) throw DataError("has colours, but the other masks hold class numbers");
  if (format.binary) {
    for (std::uint8_t& value : mask.pixels) value >>= 7;
  }
  return mask;
}

}  // namespace lumi_pack::image
