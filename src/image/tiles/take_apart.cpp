#include <algorithm>
#include <opencv2/core.hpp>

#include "image/codecs/opencv.hpp"
#include "image/codecs/png.hpp"
#include "image/source.hpp"
#include "image/tiles/original.hpp"

namespace lumi_pack::image {
namespace {

using namespace std::string_view_literals;

bool fits(const Form& form) { return plain_file_bytes(form, 0) <= max_file_bytes; }

Form form_of(const Header& header, int bands) {
  return {.width = static_cast<int>(header.width),
          .height = static_cast<int>(header.height),
          .bands = bands,
          .value_bytes = header.bits / 8,
          .big_endian = true,
          .colour_bands = bands < 3 ? 1 : 3,
          .orientation = header.orientation,
          .number = header.number};
}

/// A PNG's signature and header.
io::Bytes png_head(const Form& form, int colour_type) {
  io::Bytes header;
  put_number(header, form.width, 4, true);
  put_number(header, form.height, 4, true);
  for (const int byte : {8 * form.value_bytes, colour_type, 0, 0, 0}) header.push_back(byte);
  io::Bytes head{0x89, 'P', 'N', 'G', '\r', '\n', 0x1a, '\n'};
  put_png_chunk(head, "IHDR", header);
  return head;
}

std::optional<Original> take_png_apart(io::ByteSpan file, const Header& header) {
  const Png png(file);
  Original original{form_of(header, png.layout.bands)};
  if (header.bits < 8 || !png.find("acTL").empty() || !fits(original.form)) return std::nullopt;
  original.form.palette = png.palette();
  {
    Scratch scratch;
    const Raster raster = png.read({0, 0, original.form.width, original.form.height}, scratch);
    original.copy_values(raster.data, raster.row_step);
  }
  original.head = png_head(original.form, png.colour_type);
  const std::uint8_t* first = nullptr;
  const std::uint8_t* end = nullptr;
  png.walk([&](const Png::Chunk& chunk) {
    if (chunk.name() != "IDAT") return first == nullptr;
    if (first == nullptr) first = chunk.whole.data();
    end = chunk.whole.data() + chunk.whole.size();
    return true;
  });
  if (first == nullptr) return std::nullopt;
  original.head.insert(original.head.end(), file.data() + original.head.size(), first);
  original.tail.assign(end, file.data() + file.size());
  return original;
}

std::optional<Original> take_pnm_apart(io::ByteSpan file, const Header& header) {
  const io::ByteSpan values = plain_pnm_values(file);
  if (values.empty()) return std::nullopt;
  Original original{form_of(header, header.channels),
                    {file.data(), values.data()},
                    {values.begin(), values.end()},
                    {values.data() + values.size(), file.data() + file.size()}};
  original.form.wrapping = Wrapping::interleaved;
  return original;
}

/// As a PNG, to whose head more chunks may be added.
Original decoded_by_opencv(io::ByteSpan file, const Header& header) {
  const cv::Mat pixels = decode_with_opencv(file, header);
  const int bands = pixels.channels();
  Original original{form_of(header, bands)};
  original.copy_values(pixels.data, static_cast<std::ptrdiff_t>(pixels.step));
  for (std::size_t at = 0; bands >= 3 && at < original.values.size(); at += bands)
    std::swap(original.values[at], original.values[at + 2]);
  original.head = png_head(original.form, (bands >= 3 ? 2 : 0) + (bands % 2 == 0 ? 4 : 0));
  put_png_chunk(original.tail, "IEND", {});
  return original;
}

std::optional<Original> take_bmp_apart(io::ByteSpan file, const Header& header) {
  const auto at = [&](int offset, int count) { return number_at(file, offset, count, false); };
  const bool has_profile = at(14, 4) >= 124 && at(130, 4) != 0;
  if (at(14, 4) < 40 || has_profile) return std::nullopt;
  Original original = decoded_by_opencv(file, header);
  // Otherwise OpenCV has painted a palette, widened the values or dropped a band.
  if (8 * original.form.bands != at(28, 2)) return std::nullopt;
  return original;
}

std::optional<Original> take_webp_apart(io::ByteSpan file, const Header& header) {
  if (!webp_chunk(file, "ANIM").empty()) return std::nullopt;
  Original original = decoded_by_opencv(file, header);
  const auto put = [&](std::string_view name, std::string_view front, io::ByteSpan content) {
    put_png_chunk(original.head, name, io::as_bytes(std::string(front).append(io::as_text(content))));
  };
  if (const io::ByteSpan profile = webp_chunk(file, "ICCP"); !profile.empty())
    put("iCCP", "ICC Profile\0\0"sv, zlib_stream(profile));
  if (const io::ByteSpan exif = webp_chunk(file, "EXIF"); !exif.empty())
    put("eXIf", "", exif.subspan(io::as_text(exif).starts_with("Exif\0\0"sv) ? 6 : 0));
  if (const io::ByteSpan xmp = webp_chunk(file, "XMP "); !xmp.empty())
    put("iTXt", "XML:com.adobe.xmp\0\0\0\0\0"sv, xmp);
  return original;
}

}  // namespace

std::vector<int> Form::byte_order() const {
  std::vector<int> order(pixel_bytes());
  for (int i = 0; i < pixel_bytes(); ++i) order[i] = i;
  const int upper = big_endian ? 0 : value_bytes - 1;
  std::ranges::stable_partition(
      order, [&](int place) { return place / value_bytes < colour_bands && place % value_bytes == upper; });
  return order;
}

void Original::copy_values(const std::uint8_t* first_row, std::ptrdiff_t row_step) {
  values.resize(form.row_bytes() * form.height);
  for (int y = 0; y < form.height; ++y)
    std::copy_n(first_row + y * row_step, form.row_bytes(), &values[y * form.row_bytes()]);
}

Original png_of(const Grid& values) {
  const int value_bytes = number_bytes(values.number);
  Original original{
      form_of({.width = values.width, .height = values.height, .bits = 8 * value_bytes}, values.bands)};
  original.values = to_image(values, delivered_type(values.number)).pixels;
  for (std::size_t at = 0; value_bytes == 2 && at < original.values.size(); at += 2)
    std::swap(original.values[at], original.values[at + 1]);
  original.head = png_head(original.form, (values.bands >= 3 ? 2 : 0) + (values.bands % 2 == 0 ? 4 : 0));
  put_png_chunk(original.tail, "IEND", {});
  return original;
}

bool can_take_apart(io::ByteSpan file) {
  return !file.empty() && "\x89IMPBR"sv.find(io::as_text(file)[0]) != std::string_view::npos;
}

std::optional<Original> take_apart(io::ByteSpan file) {
  const Header header = find_codec(file).header(file);
  check_size(header.width, header.height);
  // `find_codec` has checked the rest of each format's signature.
  switch (file[0]) {
    case 0x89:
      return take_png_apart(file, header);
    case 'I':
    case 'M':
      return take_tiff_apart(file);
    case 'P':
      return take_pnm_apart(file, header);
    case 'B':
      return take_bmp_apart(file, header);
    case 'R':
      return take_webp_apart(file, header);
    default:
      return std::nullopt;
  }
}

}  // namespace lumi_pack::image
