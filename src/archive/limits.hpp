#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

// What a source archive may ask for. docs/reference/limits.md has the main ones.
namespace lumi_pack::archive {

constexpr int max_nesting = 4;
constexpr std::size_t max_name_bytes = 4095;
constexpr std::size_t max_part_bytes = 255;
constexpr std::size_t max_name_parts = 64;

constexpr std::uint64_t max_link_expansion = 100;
constexpr std::uint64_t max_expansion = 500;
constexpr std::uint64_t free_expansion_bytes = 256 << 20;
/// What an entry counts for besides its content, so that empty files cannot fill the memory.
constexpr std::uint64_t entry_overhead_bytes = 512;

/// The most that so many stored bytes may expand to.
constexpr std::uint64_t expansion_limit(std::uint64_t stored_bytes) {
  return std::max(free_expansion_bytes, std::min(stored_bytes, std::uint64_t{1} << 50) * max_expansion);
}

/// Throws the DataError for going past it.
[[noreturn]] void refuse_expansion(std::string_view where);

}  // namespace lumi_pack::archive
