// Packaged builds of xxHash use SSE2 alone, at half the speed. This file is compiled for AVX2, so it must
// include no header whose inline functions other files share.
#ifdef __AVX2__
#define XXH_INLINE_ALL
#include <xxhash.h>

namespace lumi_pack::io {

XXH64_hash_t checksum_with_avx2(const void* bytes, size_t count, XXH64_hash_t seed) {
  return XXH3_64bits_withSeed(bytes, count, seed);
}

}  // namespace lumi_pack::io
#endif
