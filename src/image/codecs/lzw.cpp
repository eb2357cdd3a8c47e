// Every string in LZW's table has been written out before: it is the previous code's string and the byte
// after it. So the table holds only places in the output, and a code is one copy from there, where libtiff
// follows a chain of single bytes. The 256 single bytes lie in front of the output, and are copied like the
// rest.

#include "image/codecs/lzw.hpp"

#include <array>
#include <cstring>
#include <numeric>

namespace lumi_pack::image {
namespace {

constexpr unsigned clear_code = 256;
constexpr unsigned first_free_code = 258;
constexpr unsigned lzw_codes = 4096;

struct LzwString {
  std::uint32_t start;  ///< From the single bytes on.
  std::uint32_t length;
};

void copy_sixteen(const std::uint8_t* from, std::uint8_t* to) {
  std::array<std::uint8_t, 16> held;
  std::memcpy(held.data(), from, held.size());
  std::memcpy(to, held.data(), held.size());
}

/// The 32 bits from byte `at` on, with zeros past the end.
std::uint32_t window_at(io::ByteSpan stream, std::size_t at) {
  std::uint32_t window = 0;
  if (at + 4 <= stream.size()) [[likely]] {
    std::memcpy(&window, &stream[at], 4);
  } else {
    for (std::size_t i = 0; at + i < stream.size(); ++i) window |= stream[at + i] << 8 * i;
  }
  return __builtin_bswap32(window);
}

}  // namespace

bool decode_lzw(io::ByteSpan stream, std::uint8_t* to, std::size_t wanted) {
  if (window_at(stream, 0) >> 23 != clear_code) return false;
  std::uint8_t* const base = to - lzw_lead;
  std::iota(base, to, 0);
  std::array<LzwString, lzw_codes> table;
  for (std::uint32_t code = 0; code < clear_code; ++code) table[code] = {code, 1};

  const std::size_t end = lzw_lead + wanted;
  std::uint32_t out = lzw_lead;
  std::size_t bit = 0;
  unsigned width = 9;
  unsigned next = first_free_code;  // The code whose string begins with the one that is read now.
  while (out < end) {
    const unsigned code = window_at(stream, bit / 8) << bit % 8 >> (32 - width);
    bit += width;
    const bool is_special = code - clear_code < first_free_code - clear_code;
    if (is_special || code >= next || bit > 8 * stream.size()) [[unlikely]] {
      if (code != clear_code) return false;
      width = 9;
      next = first_free_code;
      continue;
    }
    const auto [start, length] = table[code];
    copy_sixteen(base + start, base + out);
    if (length > 16 || start + length > out) [[unlikely]] {
      for (std::uint32_t done = 16; done < length; done += 16)
        copy_sixteen(base + start + done, base + out + done);
      base[out + length - 1] = base[start + length - 1];  // The newest string ends with its own first byte.
    }
    if (next < lzw_codes) [[likely]] {
      table[next++] = {out, length + 1};
      if (next == 1U << width && width < 12) ++width;
    }
    out += length;
  }
  return true;
}

}  // namespace lumi_pack::image
