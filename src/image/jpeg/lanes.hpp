#pragma once

#include <cstddef>
#include <cstdint>

#include "image/jpeg/huffman.hpp"

namespace lumi_pack::image {

constexpr int max_lanes = 4;
/// The indexes of block n begin at 128 (n + 1), so that the first also has an end of a block before it.
constexpr std::size_t batch_indexes = block_indexes * (batch_blocks + 1);
/// A lane whose index is this or more has filled its batch.
constexpr std::size_t batch_end = batch_indexes - block_indexes + 63;

/// Reads symbols into a batch of blocks, whose coefficients must be 0 before.
struct Lane {
  /// In the order of the file. The extra ones spread lanes over the cache.
  alignas(64) std::int16_t coefficients[batch_indexes + 32] = {};
  std::uintptr_t bit = 0;  ///< The address of the next bit, as by `bit_address`.
  std::size_t index = 0;   ///< Of the coefficient that was written last.
};

/// Linux gives a program no address that is too high for this.
inline std::uintptr_t bit_address(const std::uint8_t* data, std::size_t position) {
  return 8 * reinterpret_cast<std::uintptr_t>(data) + position;
}

struct Lanes {
  /// Takes up a picture's tables. Throws DataError if one is not valid.
  void prepare(const Jpeg& jpeg, std::size_t coded_bytes);

  /// Decodes in the first `count` lanes until one has filled its batch, and says which. Throws DataError for
  /// bits that are no code. `has_bmi2` allows x86's instructions of that name.
  [[nodiscard]] int fill_a_batch(int count, bool has_bmi2);

  Lane lanes[max_lanes];
  std::uint16_t tables[batch_indexes] = {};  ///< For each index, `Codes::start_of` its table.
  Codes codes;
};

}  // namespace lumi_pack::image
