#pragma once

#include "io/bytes/bytes.hpp"

namespace lumi_pack::image {

/// Inflates at least the first `wanted` of a zlib stream's `total` bytes into `to`, which has room for all.
/// False if the stream is damaged or has another length.
[[nodiscard]] bool inflate_start(io::ByteSpan stream, std::uint8_t* to, std::size_t wanted,
                                 std::size_t total);

}  // namespace lumi_pack::image
