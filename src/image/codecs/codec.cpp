#include "image/codecs/codec.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include "image/tiles/tiles.hpp"

// OpenCV tells a picture's size only by decoding it, which is too late for a limit. So the headers of the
// formats that it decodes are read here.
namespace lumi_pack::image {
namespace {

using namespace std::string_view_literals;

std::int64_t little(io::ByteSpan file, std::uint64_t offset, int count) {
  return static_cast<std::int64_t>(number_at(file, offset, count, false));
}

void need_bytes(io::ByteSpan file, std::int64_t count) {
  if (count > std::ssize(file)) throw DataError("is cut short");
}

Header webp_header(io::ByteSpan file) {
  need_bytes(file, std::max<std::int64_t>(8 + little(file, 4, 4), 16));
  const std::string_view kind = io::as_text(file).substr(12, 4);
  if (kind == "VP8 ") return {little(file, 26, 2) & 0x3fff, little(file, 28, 2) & 0x3fff, 3};
  if (kind == "VP8L")
    return {(little(file, 21, 4) & 0x3fff) + 1, (little(file, 21, 4) >> 14 & 0x3fff) + 1, 3};
  return {little(file, 24, 3) + 1, little(file, 27, 3) + 1, 3, exif_orientation(webp_chunk(file, "EXIF"))};
}

Header bmp_header(io::ByteSpan file) {
  if (little(file, 14, 4) == 12) return {little(file, 18, 2), little(file, 20, 2)};
  const auto signed_at = [&](int offset) -> std::int64_t {
    return static_cast<std::int32_t>(little(file, offset, 4));
  };
  const Header header{signed_at(18), std::abs(signed_at(22))};
  check_size(header.width, header.height);
  const std::int64_t bits = little(file, 28, 2);
  const bool run_lengths = little(file, 30, 4) == 1 || little(file, 30, 4) == 2;
  const std::int64_t row_bytes = (header.width * bits + 31) / 32 * 4;
  need_bytes(file, little(file, 10, 4) + (run_lengths ? little(file, 34, 4) : row_bytes * header.height));
  return header;
}

// Its first box lists the kinds of file that it is.
bool is_avif(std::string_view file) {
  if (file.size() < 16 || file.substr(4, 4) != "ftyp") return false;
  const std::string_view box = file.substr(0, number_at(io::as_bytes(file), 0, 4, true));
  return box.find("avif") != box.npos || box.find("avis") != box.npos;
}

constexpr auto codecs = std::to_array<Codec>({
    {[](std::string_view file) { return file.starts_with("\x89PNG\r\n\x1a\n"); }, png_header, read_png,
     read_png_values},
    {[](std::string_view file) {
       return file.starts_with("RIFF") && file.size() >= 12 && file.substr(8, 4) == "WEBP";
     },
     webp_header, read_with_opencv},
    {[](std::string_view file) { return file.starts_with("BM"); }, bmp_header, read_with_opencv},
    {[](std::string_view file) { return file.starts_with("GIF8"); }, gif_header, read_gif},
    {[](std::string_view file) {
       const std::string_view start = file.substr(0, 4);
       return start == "II*\0"sv || start == "MM\0*"sv || start == "II+\0"sv || start == "MM\0+"sv;
     },
     tiff_header, read_tiff, read_tiff_values},
    {[](std::string_view file) {
       return file.size() > 2 && file[0] == 'P' && file[1] >= '1' && file[1] <= '6' &&
              " \t\r\n"sv.find(file[2]) != std::string_view::npos;
     },
     pnm_header, read_pnm, read_pnm_values},
    {[](std::string_view file) { return file.starts_with(npy_signature); }, npy_header, read_npy,
     read_npy_values},
    {[](std::string_view file) {
       return file.starts_with(
                  "\0\0\0\x0c"
                  "jP  "sv) ||
              file.starts_with("\xff\x4f\xff\x51");
     },
     jpeg2000_header, read_jpeg2000, read_jpeg2000_values},
    {is_avif, avif_header, read_avif},
});

}  // namespace

io::ByteSpan webp_chunk(io::ByteSpan file, std::string_view name) {
  const std::int64_t end = std::min<std::int64_t>(8 + little(file, 4, 4), std::ssize(file));
  for (std::int64_t chunk = 12; chunk + 8 <= end;) {
    const std::int64_t size = std::min(little(file, chunk + 4, 4), end - chunk - 8);
    if (io::as_text(file).substr(chunk, 4) == name) return file.subspan(chunk + 8, size);
    chunk += 8 + size + size % 2;
  }
  return {};
}

const Codec& find_codec(io::ByteSpan file) {
  if (file.empty()) throw DataError("is empty");
  for (const Codec& codec : codecs)
    if (codec.matches(io::as_text(file))) return codec;
  if (tiles_codec.matches(io::as_text(file))) return tiles_codec;
  throw DataError("is not a JPEG, PNG, WebP, BMP, TIFF, GIF, PNM, AVIF, JPEG 2000 or NumPy picture");
}

bool Wanted::has_any(int first_band, int count) const {
  return std::ranges::any_of(bands,
                             [&](int band) { return band >= first_band && band < first_band + count; });
}

void Wanted::put(const Grid& from, int x, int y, int first_band) const {
  const int left = std::max(x, part.x);
  const int top = std::max(y, part.y);
  const int width = std::min(x + from.width, part.right()) - left;
  const int height = std::min(y + from.height, part.bottom()) - top;
  const Grid given = from.crop({left - x, top - y, width, height});
  const Grid room = to.crop({left - part.x, top - part.y, width, height});
  // Neighbouring bands are copied together, which is quicker where they are interleaved.
  for (int place = 0, count = 0; place < to.bands; place += count) {
    const int band = bands[place] - first_band;
    count = 1;
    if (band < 0 || band >= from.bands) continue;
    while (place + count < to.bands && band + count < from.bands &&
           bands[place + count] == bands[place] + count)
      ++count;
    copy_values(given.band(band, count), room.band(place, count));
  }
}

Planes read_scaled(decltype(Codec::read_values) read_values, io::ByteSpan file, const Header& header,
                   const Rect& part, Scratch& scratch) {
  constexpr std::array first_bands{0, 1, 2};
  const Grid values = Grid::fresh(header.number, {part.height, part.width, header.channels}, scratch);
  read_values(file, header, {part, std::span(first_bands).first(header.channels), values}, scratch);
  return to_levels(values, scratch);
}

}  // namespace lumi_pack::image
