#pragma once

#include <cstdint>

#include "io/bytes/bytes.hpp"

// Rows of 64 words of 16 bits, each stored as its difference from the word above, in as few bits as the row's
// largest difference needs. That is a little larger than zstd makes it, and decodes many times faster.
// docs/reference/tiles.md gives the layout.
namespace lumi_pack::image {

constexpr int row_words = 64;

/// Appends `rows` rows to `to`.
void pack_word_rows(const std::uint16_t* words, int rows, io::Bytes& to);

/// The reverse, for the first `rows` rows. False if `packed` is damaged.
[[nodiscard]] bool unpack_word_rows(io::ByteSpan packed, int rows, std::uint16_t* words);

}  // namespace lumi_pack::image
