#include "image/codecs/codec.hpp"

namespace lumi_pack::image {

std::uint64_t number_at(io::ByteSpan bytes, std::uint64_t offset, int count, bool big_endian) {
  if (offset > bytes.size() || bytes.size() - offset < count) throw DataError("is cut short");
  std::uint64_t number = 0;
  for (int i = 0; i < count; ++i) number = number << 8 | bytes[offset + (big_endian ? i : count - 1 - i)];
  return number;
}

std::uint64_t tiff_tag(io::ByteSpan tiff, int tag) {
  const bool big_endian = number_at(tiff, 0, 1, false) == 'M';
  const auto at = [&](std::uint64_t offset, int count) { return number_at(tiff, offset, count, big_endian); };
  const bool big_tiff = at(2, 2) == 43;
  const int word = big_tiff ? 8 : 4;
  std::uint64_t entry = at(word, word);
  std::uint64_t left = at(entry, big_tiff ? 8 : 2);
  for (entry += big_tiff ? 8 : 2; left > 0; --left, entry += 4 + 2 * word) {
    if (at(entry, 2) != tag) continue;
    const std::uint64_t type = at(entry + 2, 2);
    const int bytes = type == 1 ? 1 : type == 3 || type == 8 ? 2 : type == 16 ? 8 : 4;
    std::uint64_t value = entry + 4 + word;
    if (at(entry + 4, word) > word / bytes) value = at(value, word);
    return at(value, bytes);
  }
  return 0;
}

int exif_orientation(io::ByteSpan exif) {
  if (io::as_text(exif).starts_with(std::string_view("Exif\0\0", 6))) exif = exif.subspan(6);
  if (exif.empty()) return 1;
  try {
    const std::uint64_t orientation = tiff_tag(exif, 274);
    return orientation >= 1 && orientation <= 8 ? static_cast<int>(orientation) : 1;
  } catch (const DataError&) {
    return 1;
  }
}

}  // namespace lumi_pack::image
