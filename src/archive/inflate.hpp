#pragma once

#include <cstdint>

#include "archive/region.hpp"

// All of these throw DataError for damage.
namespace lumi_pack::archive {

/// Inflates bare deflate data. `expected_bytes` only sizes a buffer.
void inflate_deflate(const Region& data, std::uint64_t expected_bytes, const io::Sink& sink);

/// Whether a file's first bytes are those of gzip, bzip2, xz or zstd.
[[nodiscard]] bool is_compressed(io::ByteSpan head);

/// Inflates a file of one of those kinds.
void inflate_file(const Region& file, const io::Sink& sink);

}  // namespace lumi_pack::archive
