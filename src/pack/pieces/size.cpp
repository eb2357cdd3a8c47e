#include "pack/pieces/size.hpp"

#include <cstdlib>
#include <string>

#include "lumi_pack/pack.hpp"

namespace lumi_pack::packing {

std::uint64_t piece_memory_bytes() try {
  constexpr std::uint64_t usual_bytes = 1 << 30;
  const char* chosen = std::getenv("LUMI_PACK_PIECE_MEMORY");
  return chosen == nullptr || *chosen == '\0' ? usual_bytes : parse_size(chosen);
} catch (const UsageError& error) {
  throw UsageError(std::string("LUMI_PACK_PIECE_MEMORY: ") + error.what());
}

}  // namespace lumi_pack::packing
