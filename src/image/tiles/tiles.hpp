#pragma once

#include "image/codecs/codec.hpp"
#include "image/tiles/original.hpp"

// A picture as square tiles that each decode alone, without loss. docs/reference/tiles.md gives the stored
// layout.
namespace lumi_pack::image {

constexpr std::string_view tiles_signature = "LUMITILE";
constexpr std::string_view words_signature = "LUMIWORD";

/// Larger tiles compress drawings better, and waste more work around a crop.
enum class TileSize { small = 64, large = 256 };

/// The same arguments give the same bytes.
[[nodiscard]] io::Bytes write_tiles(const Original& original, TileSize size);

/// The same for values of 16 bits or more, as rows of words. They decode much faster, and band by band.
[[nodiscard]] io::Bytes write_words(const Original& original);

/// Undoes either. Throws DataError.
[[nodiscard]] Original read_original(io::ByteSpan stored);

/// Reads both, and only the tiles that are needed.
extern const Codec tiles_codec;

}  // namespace lumi_pack::image
