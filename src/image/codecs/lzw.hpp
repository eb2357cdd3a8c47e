#pragma once

#include "io/bytes/bytes.hpp"

namespace lumi_pack::image {

/// How many bytes `decode_lzw` uses before its output, and past the wanted ones.
constexpr std::size_t lzw_lead = 256;
constexpr std::size_t lzw_overshoot = 4096 + 32;

/// Decodes the first `wanted` bytes of TIFF's LZW. False if the stream is damaged, too short, or of the kind
/// that was written before 1992.
[[nodiscard]] bool decode_lzw(io::ByteSpan stream, std::uint8_t* to, std::size_t wanted);

}  // namespace lumi_pack::image
