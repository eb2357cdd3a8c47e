#pragma once

#include "io/bytes/bytes.hpp"

namespace lumi_pack::image {

/// Returns how many bytes it wrote. Throws DataError if the frame is damaged or does not fit.
[[nodiscard]] std::size_t inflate_zstd(io::ByteSpan frame, std::span<std::uint8_t> to);

}  // namespace lumi_pack::image
