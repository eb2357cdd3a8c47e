// A JPEG stores each coefficient as a Huffman code, which says how many zeros come before it and how many
// bits its value has, followed by those bits. Here the code and the value together make one Symbol, which one
// look-up decodes. The next 11 bits of data index a quick table, whose entry gives the length of both and a
// number that, added to their bits, gives the value. That number depends on the value's sign, which is its
// first bit, so a code gets one set of entries for each sign. The rare symbols that are too long for the
// table are found by `search`, from where the codes of each length end. `unescape` takes stuffed zero bytes
// and restart markers out beforehand, so that reading bits never has to look for them.

#include "image/jpeg/huffman.hpp"

#include <algorithm>

namespace lumi_pack::image {
namespace {

/// `meaning` has the count of zeros in its upper half and the count of value bits in its lower. A value whose
/// first bit is 0 is negative.
Symbol make_symbol(bool dc, std::uint32_t code, int length, int meaning, bool negative) {
  const int size = meaning & 15;
  const int zeros = dc || size != 0 || meaning == 0xf0 ? meaning >> 4 : 63;
  const std::uint32_t bias = -(code << size) - (negative ? (1U << size) - 1 : 0);
  return {static_cast<std::uint8_t>(length + size), static_cast<std::uint8_t>(zeros),
          static_cast<std::uint16_t>(bias)};
}

/// `count` is a power of two.
void fill(Symbol* to, int count, Symbol symbol) {
  const std::array<Symbol, 4> four{symbol, symbol, symbol, symbol};
  if (count < 4) std::fill_n(to, count, symbol);
  for (int i = 0; i + 4 <= count; i += 4) std::memcpy(to + i, four.data(), sizeof four);
}

}  // namespace

bool Codes::load(const Jpeg& jpeg) {
  const auto definition = [&](int number) {
    return number % 2 == 0 ? jpeg.components[number / 2].dc_codes : jpeg.components[number / 2].ac_codes;
  };
  for (int number = 0; number < 2 * jpeg.component_count; ++number) {
    const bool shared = number >= 2 && definition(number).data() == definition(number - 2).data();
    chosen_[number] = shared ? chosen_[number - 2] : number;
    if (shared || io::as_text(definition(number)) == io::as_text(tables_[number].definition)) continue;
    if (!build(number, definition(number))) return false;
  }
  return true;
}

bool Codes::build(int number, io::ByteSpan definition) {
  const bool dc = number % 2 == 0;
  Table& table = tables_[number];
  Symbol* quick = &quick_[number << quick_bits];
  table.definition.clear();
  std::memset(static_cast<void*>(quick), 0, sizeof(Symbol) << quick_bits);
  std::uint32_t code = 0;
  int next = 16;
  for (int length = 1; length <= 16; ++length, code *= 2) {
    if (code + definition[length - 1] >= 1U << length) return false;  // No code may be all ones.
    table.offsets[length] = next - static_cast<int>(code);
    for (int left = definition[length - 1]; left > 0; --left, ++code) {
      const int meaning = definition[next++];
      if (dc && meaning > 15) return false;
      const int spare = quick_bits - length;
      if (spare == 0 && meaning % 16 == 0) quick[code] = make_symbol(dc, code, length, meaning, false);
      if (spare < 1 || length + meaning % 16 > max_quick_length) continue;
      const int half = 1 << (spare - 1);
      fill(quick + (code << spare), half, make_symbol(dc, code, length, meaning, true));
      fill(quick + (code << spare) + half, half, make_symbol(dc, code, length, meaning, false));
    }
    table.ends[length] = code << (16 - length);
  }
  table.definition.assign(definition.begin(), definition.end());
  return true;
}

Symbol Codes::search(int table, std::uint64_t bits) const {
  const Table& own = tables_[table];
  const auto first_bits = static_cast<std::uint32_t>(bits >> 48);
  int length = 1;
  for (int shorter = 1; shorter <= 16; ++shorter) length += first_bits >= own.ends[shorter] ? 1 : 0;
  if (length > 16) return {};
  const std::uint32_t code = first_bits >> (16 - length);
  const int meaning = own.definition[static_cast<int>(code) + own.offsets[length]];
  return make_symbol(table % 2 == 0, code, length, meaning, (bits << length) >> 63 == 0);
}

McuLayout::McuLayout(const Jpeg& jpeg) {
  for (int component = 0; component < jpeg.component_count; ++component)
    for (int y = 0; y < jpeg.components[component].down; ++y)
      for (int x = 0; x < jpeg.components[component].across; ++x) blocks[count++] = {component, x, y};
}

std::size_t unescape(io::ByteSpan coded, std::uint8_t* data, std::vector<Escape>& escapes) {
  escapes.clear();
  std::uint32_t size = 0;
  for (std::string_view rest = io::as_text(coded); !rest.empty();) {
    const std::size_t plain = std::min(rest.find('\xff'), rest.size());
    std::memcpy(data + size, rest.data(), plain);
    size += plain;
    if (plain + 2 > rest.size()) break;
    const auto marker = static_cast<std::uint8_t>(rest[plain + 1]);
    if (marker != 0 && (marker & 0xf8) != 0xd0) break;
    if (marker == 0) data[size++] = 0xff;
    escapes.push_back({size, marker});
    rest.remove_prefix(plain + 2);
  }
  return size;
}

}  // namespace lumi_pack::image
