#include "image/codecs/mask.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

#include "image/codecs/decode.hpp"
#include "image/codecs/png.hpp"
#include "image/codecs/tiff_pages.hpp"
#include "image/picture.hpp"

namespace lumi_pack::image {
namespace {

constexpr std::int32_t deep_white = UINT16_MAX;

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
  return mask;
}

// NaN is no class.
Image whole_numbers(const Picture& picture) {
  Scratch scratch;
  const std::array first_band{0};
  const Number stored = picture.header().number;
  if (number_bytes(stored) <= 2 && delivered_type(stored) != DType::float32) {
    Image mask{{picture.shape().height, picture.shape().width, 1}, {}, DType::int32};
    mask.pixels.resize(4 * mask.shape.elements());
    copy_values(picture.read_bands(first_band, stored, picture.whole(), scratch), Grid::of(mask));
    return mask;
  }
  const Grid exact = picture.read_bands(first_band, Number::float64, picture.whole(), scratch);
  for (double& value : std::span(reinterpret_cast<double*>(exact.data), exact.shape().elements())) {
    if (std::isnan(value)) value = no_wide_class;
    if (value != std::floor(value) || value < INT32_MIN || value > INT32_MAX)
      throw DataError("has a value that is no whole number of 32 bits, as those of a mask are");
  }
  return to_image(exact, DType::int32);
}

bool fits_a_byte(std::int32_t number) { return number >> 8 == 0; }

// White in 16 bits becomes 255.
Image narrowed(const Image& mask) {
  const std::span<const std::int32_t> numbers = wide_numbers(mask);
  return {mask.shape, {numbers.begin(), numbers.end()}};
}

std::optional<Image> tiff_numbers(io::ByteSpan file) {
  Scratch scratch;
  const std::optional<Grid> numbers = tiff_mask_numbers(file, Picture({file}).whole(), false, scratch);
  return numbers ? std::optional(to_image(*numbers, DType::uint8)) : std::nullopt;
}

// A palette or a few bits can hold white as any number but 0.
void to_zeros_and_ones(Image& mask, io::ByteSpan file) {
  constexpr int mid_grey = 128;
  const auto is_dark = [](int value) { return value < mid_grey; };
  const int least_white = std::ranges::all_of(mask.pixels, is_dark) && tiff_numbers(file) ? 1 : mid_grey;
  for (std::uint8_t& value : mask.pixels) value = value >= least_white ? 1 : 0;
}

// Nothing unless the file is deep, and has no colours.
std::optional<Picture> deep_mask(io::ByteSpan file) {
  Picture picture({file});
  const Header& header = picture.header();
  const bool is_png = io::as_text(file).starts_with("\x89PNG");
  if (!header.is_deep || (is_png && header.channels == 3)) return std::nullopt;
  if (header.bands > 1 && !is_png)
    throw DataError("has " + bands_text(header.bands, header.number) + ", and a mask has one");
  return picture;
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
  if (const std::optional<Picture> deep = deep_mask(file)) {
    Image mask = whole_numbers(*deep);
    const auto is_black_or_white = [](std::int32_t number) { return number == 0 || number == deep_white; };
    const bool fits = std::ranges::all_of(wide_numbers(mask), fits_a_byte) ||
                      (deep->header().number == Number::uint16 &&
                       std::ranges::all_of(wide_numbers(mask), is_black_or_white));
    return fits ? narrowed(mask) : mask;
  }
  if (io::as_text(file).starts_with("\x89PNG")) {
    if (std::optional<Image> values = png_values(file)) return std::move(*values);
  }
  if (std::optional<Image> numbers = tiff_numbers(file)) return std::move(*numbers);
  Image values = decode({file}, probe(file, false).channels == 1 ? Mode::grey : Mode::rgb);
  if (values.shape.channels == 3) drop_equal_channels(values);
  return values;
}

bool has_deep_white(io::ByteSpan file) {
  const std::optional<Picture> deep = deep_mask(file);
  if (!deep) return false;
  const Image mask = whole_numbers(*deep);
  return std::ranges::count(wide_numbers(mask), deep_white) > 0;
}

std::span<const std::int32_t> wide_numbers(const Image& mask) {
  return {reinterpret_cast<const std::int32_t*>(mask.pixels.data()), mask.shape.elements()};
}

Image widened(const Image& mask) { return to_image(Grid::of(mask), DType::int32); }

Image decode_mask(io::ByteSpan file, const MaskFormat& format) {
  if (const std::optional<Picture> deep = format.wide ? deep_mask(file) : std::nullopt)
    return whole_numbers(*deep);
  Image mask = mask_values(file, !format.colours.empty());
  if (mask.dtype != DType::uint8) {
    // Packs of format 2 have no wide masks, and hold 65535 for no class.
    const auto fits = [](std::int32_t number) { return fits_a_byte(number) || number == deep_white; };
    if (!std::ranges::all_of(wide_numbers(mask), fits))
      throw DataError("has a value below 0 or above 255, unlike the other masks");
    mask = narrowed(mask);
  }
  if (!format.colours.empty()) return classes_of_colours(mask, format.colours);
  // A JPEG of black and white can have a tint.
  if (mask.shape.channels == 3 && format.binary) mask = decode({file}, Mode::grey);
  if (mask.shape.channels == 3) throw DataError("has colours, but the other masks hold class numbers");
  if (format.binary) to_zeros_and_ones(mask, file);
  return format.wide ? widened(mask) : mask;
}

}  // namespace lumi_pack::image
