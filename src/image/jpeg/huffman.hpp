#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <vector>

#include "image/jpeg/jpeg.hpp"

// The coded data of a seekable JPEG, as needed both to build a seek table and to decode from one.
namespace lumi_pack::image {

/// A decoder keeps the index of the last coefficient that it wrote, with so many indexes for each block. An
/// index from 63 on means that the block is complete.
constexpr std::size_t block_indexes = 128;

/// What one look-up decodes: a Huffman code with the bits of its value, and perhaps a short one before it.
/// Decoding is limited by the count of instructions, so each field is stored as its instruction wants it.
struct alignas(8) Symbol {
  static constexpr int leading_count = 2;
  /// The advance that leaves a block from any index, and stays within its indexes.
  static constexpr int end_of_block = 64;

  /// The coefficients just after the index, which are 0 but for that of the short code.
  std::int16_t leading[leading_count] = {};
  std::uint8_t advance = 0;  ///< From the index to where the value goes.
  std::uint8_t shift = 0;    ///< The length in bits, negated, or 0 for no symbol.
  std::uint16_t bias = 0;

  [[nodiscard]] int length() const { return static_cast<std::uint8_t>(-shift); }

  /// `bits` begin with this symbol. The bias turns its bits, read as one number, into the value.
  [[nodiscard]] std::int16_t value(std::uint64_t bits) const {
    return static_cast<std::int16_t>((bits >> (shift & 63)) + bias);
  }

  /// The bits that follow it.
  [[nodiscard]] std::uint64_t rest(std::uint64_t bits) const { return bits << (-shift & 63); }
};

/// The least that `peek` gives.
constexpr int peeked_bits = 57;

/// Zeros that run past a block's end reach an index below this. The value then counts as its last
/// coefficient.
constexpr int overrun_indexes = 80;

/// No MCU has more blocks than this, and the number that one has divides it.
constexpr int batch_blocks = 48;

/// The most that so many blocks can consume, with room to peek. A decoder checks its position only after
/// them.
constexpr std::size_t overrun_bytes = batch_blocks * 64 * 4 + 16;

/// Where each coefficient, in the order of the file, lies in its block.
constexpr std::array<std::uint8_t, 64> zigzag = [] {
  std::array<std::uint8_t, 64> places{};
  int next = 0;
  for (int diagonal = 0; diagonal < 15; ++diagonal) {
    for (int i = 0; i <= diagonal; ++i) {
      const int row = diagonal % 2 == 0 ? diagonal - i : i;
      if (row < 8 && diagonal - row < 8) places[next++] = row * 8 + diagonal - row;
    }
  }
  return places;
}();

/// The Huffman tables of one picture. Kept from picture to picture, it rebuilds only those that differ.
class Codes {
 public:
  static constexpr int quick_bits = 11;
  /// Three quick symbols fit in one `peek`.
  static constexpr int max_quick_length = peeked_bits / 3;
  /// Pairs may be looked up only before this index, so that the first of a pair cannot end the block.
  static constexpr int pairs_end = 63 - Symbol::leading_count;
  /// A table that has no quick symbol.
  static constexpr int empty_table = 9;
  static constexpr int table_step = (1 << quick_bits) + 256;

  /// Where a table's quick symbols begin. The lowest byte is 127 for a DC table and else 0, so that setting
  /// those bits in an index takes it to where the symbol advances from.
  [[nodiscard]] static constexpr std::uint16_t start_of(int table) {
    return table * table_step + (table < single_tables && table % 2 == 0 ? block_indexes - 1 : 0);
  }

  /// False if one is not a valid table. `coded_bytes` is how much will be decoded with them.
  [[nodiscard]] bool load(const Jpeg& jpeg, std::size_t coded_bytes);

  [[nodiscard]] int dc_table(int component) const { return chosen_[2 * component]; }
  [[nodiscard]] int ac_table(int component) const { return chosen_[2 * component + 1]; }
  /// The AC table with pairs, or without if making them would not pay.
  [[nodiscard]] int pair_table(int component) const {
    const int single = ac_table(component);
    return tables_[single].paired ? single_tables + single / 2 : single;
  }

  /// The symbol that `bits` begin with, if it is short, in the table at `start`.
  [[nodiscard]] const Symbol& quick(std::size_t start, std::uint64_t bits) const {
    return quick_[start + (bits >> (64 - quick_bits))];
  }

  /// The symbol that `bits` begin with, if there is one. It must be no quick one.
  [[nodiscard]] Symbol search(int table, std::uint64_t bits) const;

 private:
  static constexpr int single_tables = 6;

  struct Table {
    io::Bytes definition;                  ///< Empty until it is built.
    std::array<std::uint32_t, 17> ends{};  ///< For each length, the first 16 bits that begin a longer code.
    std::array<int, 17> offsets{};         ///< For each length, from a code to its place in `definition`.
    int small = 0;  ///< So many of the first quick symbols have values that fit beside another symbol.
    bool paired = false;
  };

  bool build(int number, io::ByteSpan definition);
  void build_pairs(int number);

  std::array<Symbol, (empty_table + 1) * table_step> quick_;  // First, since lanes.cpp addresses it so.
  std::array<Table, single_tables> tables_;                   // DC tables have even numbers.
  std::array<int, single_tables> chosen_{};
};

/// The component of each block of an MCU, and the block's place among that component's.
struct McuLayout {
  struct Block {
    int component = 0;
    int x = 0;
    int y = 0;
  };

  explicit McuLayout(const Jpeg& jpeg);

  std::array<Block, 8> blocks;
  int count = 0;
  int in_batch = 0;  ///< How many MCUs a batch has.
};

/// The `peeked_bits` or more bits from bit `position` on, at the top of the result.
inline std::uint64_t peek(const std::uint8_t* data, std::size_t position) {
  std::uint64_t word = 0;
  std::memcpy(&word, data + position / 8, sizeof word);
  return __builtin_bswap64(word) << position % 8;
}

/// Two bytes of the file that became a 0xFF of data, or that were a restart marker.
struct Escape {
  std::uint32_t end = 0;    ///< How many bytes of data there are up to and including it.
  std::uint8_t marker = 0;  ///< 0 for data.
};

/// Copies coded data without its escapes, up to the first marker that is no restart. Returns the bytes
/// written.
std::size_t unescape(io::ByteSpan coded, std::uint8_t* data, std::vector<Escape>& escapes);

}  // namespace lumi_pack::image
