#pragma once

#include <cstdint>

// How much a piece holds. Packing needs memory for each file and each value in the index, and none for the
// files' content, so that is what bounds a piece.
namespace lumi_pack::packing {

/// The memory that packing one piece may take: 1 GiB, or LUMI_PACK_PIECE_MEMORY. Throws UsageError.
[[nodiscard]] std::uint64_t piece_memory_bytes();

}  // namespace lumi_pack::packing
