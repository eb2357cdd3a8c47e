// A JPEG stores each coefficient as a Huffman code, which says how many zeros come before it and how many
// bits its value has, followed by those bits. Here the code and the value together make one Symbol, which one
// look-up decodes. The next 11 bits of data index a quick table, whose entry gives the length of both and a
// number that, added to their bits, gives the value. That number depends on the value's sign, which is its
// first bit, so a code gets one set of entries for each sign. Most symbols are so short that the next one's
// code and sign lie within the 11 bits too, so a second AC table has entries that decode both. The rare
// symbols that are too long for the table are found by `search`, from where the codes of each length end.
// `unescape` takes stuffed zero bytes and restart markers out beforehand, so that reading bits never has to
// look for them.

#include "image/jpeg/huffman.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>

namespace lumi_pack::image {
namespace {

constexpr int advance_bit = 8 * offsetof(Symbol, advance);
constexpr int shift_bit = 8 * offsetof(Symbol, shift);
constexpr int bias_bit = 8 * offsetof(Symbol, bias);

/// `meaning` has the count of zeros in its upper half and the count of value bits in its lower. A value whose
/// first bit is 0 is negative.
Symbol make_symbol(bool dc, std::uint32_t code, int length, int meaning, bool negative) {
  const int size = meaning & 15;
  const bool ends_block = !dc && size == 0 && meaning != 0xf0;
  const std::uint64_t advance = dc ? 1 : ends_block ? Symbol::end_of_block : (meaning >> 4) + 1;
  const std::uint64_t bias = -(code << size) - (negative ? (1U << size) - 1 : 0);
  const std::uint64_t total = length + size;
  // As one word, since a load of fields that were just stored one by one would stall.
  return std::bit_cast<Symbol>(advance << advance_bit | (-total & 255) << shift_bit | bias << bias_bit);
}

std::uint64_t word(Symbol symbol) { return std::bit_cast<std::uint64_t>(symbol); }

/// `count` is a power of two.
void fill(Symbol* to, int count, Symbol symbol) {
  const std::array<Symbol, 4> four{symbol, symbol, symbol, symbol};
  if (count < 4) std::fill_n(to, count, symbol);
#pragma GCC unroll 4
  for (int i = 0; i + 4 <= count; i += 4) std::memcpy(to + i, four.data(), sizeof four);
}

}  // namespace

bool Codes::load(const Jpeg& jpeg, std::size_t coded_bytes) {
  constexpr std::size_t bytes_worth_pairs = 6000;
  const auto definition = [&](int number) {
    return number % 2 == 0 ? jpeg.components[number / 2].dc_codes : jpeg.components[number / 2].ac_codes;
  };
  for (int number = 0; number < 2 * jpeg.component_count; ++number) {
    const bool shared = number >= 2 && definition(number).data() == definition(number - 2).data();
    chosen_[number] = shared ? chosen_[number - 2] : number;
    if (shared) continue;
    const bool known = io::as_text(definition(number)) == io::as_text(tables_[number].definition);
    if (!known && !build(number, definition(number))) return false;
    if (number % 2 == 1 && !tables_[number].paired && (known || coded_bytes >= bytes_worth_pairs))
      build_pairs(number);
  }
  return true;
}

bool Codes::build(int number, io::ByteSpan definition) {
  const bool dc = number % 2 == 0;
  Table& table = tables_[number];
  Symbol* quick = &quick_[start_of(number)];
  table.definition.clear();
  table.paired = false;
  table.small = 1 << quick_bits;
  std::uint32_t code = 0;
  int next = 16;
  for (int length = 1; length <= 16; ++length, code *= 2) {
    if (code + definition[length - 1] >= 1U << length) return false;  // No code may be all ones.
    table.offsets[length] = next - static_cast<int>(code);
    for (int left = definition[length - 1]; left > 0; --left, ++code) {
      const int meaning = definition[next++];
      if (dc && meaning > 15) return false;
      const int spare = quick_bits - length;
      if (spare < 0) continue;
      if (quick_bits - 1 + meaning % 16 > max_quick_length)
        table.small = std::min<int>(table.small, code << spare);
      if (spare == 0 || length + meaning % 16 > max_quick_length) {
        fill(quick + (code << spare), 1 << spare,
             meaning % 16 == 0 ? make_symbol(dc, code, length, meaning, false) : Symbol());
        continue;
      }
      const int half = 1 << (spare - 1);
      fill(quick + (code << spare), half, make_symbol(dc, code, length, meaning, true));
      fill(quick + (code << spare) + half, half, make_symbol(dc, code, length, meaning, false));
    }
    if (length == quick_bits) std::fill(quick + code, quick + (1 << quick_bits), Symbol());
    table.ends[length] = code << (16 - length);
  }
  table.definition.assign(definition.begin(), definition.end());
  return true;
}

void Codes::build_pairs(int number) {
  Table& table = tables_[number];
  const Symbol* singles = &quick_[start_of(number)];
  Symbol* pairs = &quick_[start_of(single_tables + number / 2)];
  std::memcpy(pairs, singles, sizeof(Symbol) << quick_bits);
  std::uint64_t code = 0;
  const std::uint8_t* meaning = table.definition.data() + 16;
  for (int length = 1; length < quick_bits - 1; ++length, code *= 2) {
    for (int left = table.definition[length - 1]; left > 0; --left, ++code, ++meaning) {
      const int zeros = *meaning >> 4;
      const int size = *meaning & 15;
      const int taken = length + size;
      const int spare = quick_bits - taken;
      if (size == 0 || zeros >= Symbol::leading_count || spare < 1) continue;
      // The spare bits decide a second symbol if they hold its code and its sign, or a code that has no
      // value. Codes grow longer, so such bits are the lowest.
      const int small = table.small >> taken;
      int decided = std::min<int>(table.ends[spare - 1] >> (16 - spare), small);
      while (decided < small && singles[decided << taken].length() == spare) ++decided;
      // Lengths and advances add up, and the bias must also take away the first one's bits.
      const std::uint64_t added =
          (std::uint64_t(zeros + 1) << advance_bit) - (std::uint64_t(taken) << shift_bit);
      const int half = 1 << (size - 1);
      const std::uint64_t one = std::uint64_t{1} << 16 * zeros;
      const std::uint64_t lowest = one * static_cast<std::uint16_t>(1 - 2 * half);
      for (int i = 0; i < decided; ++i) {
        const Symbol second = singles[i << taken];
        const std::uint64_t bit = second.rest(std::uint64_t{1} << bias_bit);
        std::uint64_t negative = word(second) + added - bit * (code << size) + lowest;
        std::uint64_t positive = negative - lowest + half * (one - bit);
        Symbol* to = pairs + (code << (size + spare)) + i;
        for (int value = 0; value < half; ++value, negative += one - bit, positive += one - bit) {
          to[value << spare] = std::bit_cast<Symbol>(negative);
          to[(value + half) << spare] = std::bit_cast<Symbol>(positive);
        }
      }
    }
  }
  table.paired = true;
}

Symbol Codes::search(int table, std::uint64_t bits) const {
  if (table >= single_tables) table = 2 * (table - single_tables) + 1;
  const Table& own = tables_[table];
  const auto first_bits = static_cast<std::uint32_t>(bits >> 48);
  // The quick table has every code that is short enough for the longest value.
  constexpr int shortest = max_quick_length - 15 + 1;
  int length = shortest;
#pragma GCC unroll 16
  for (int shorter = shortest; shorter <= 16; ++shorter) length += first_bits >= own.ends[shorter] ? 1 : 0;
  if (length > 16) return {};
  const std::uint32_t code = first_bits >> (16 - length);
  const int meaning = own.definition[static_cast<int>(code) + own.offsets[length]];
  return make_symbol(table % 2 == 0, code, length, meaning, (bits << length) >> 63 == 0);
}

McuLayout::McuLayout(const Jpeg& jpeg) {
  for (int component = 0; component < jpeg.component_count; ++component)
    for (int y = 0; y < jpeg.components[component].down; ++y)
      for (int x = 0; x < jpeg.components[component].across; ++x) blocks[count++] = {component, x, y};
  in_batch = batch_blocks / count;
}

}  // namespace lumi_pack::image
