#include "io/bytes/checksum.hpp"

#include <xxhash.h>

#include <new>

namespace lumi_pack::io {

XXH64_hash_t checksum_with_avx2(const void* bytes, std::size_t count, XXH64_hash_t seed);

std::uint64_t checksum(ByteSpan bytes, std::uint64_t seed) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2")) return checksum_with_avx2(bytes.data(), bytes.size(), seed);
#endif
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

Hasher::Hasher() : state_(XXH3_createState()) {
  if (!state_) throw std::bad_alloc();
  XXH3_64bits_reset(state_.get());
}

void Hasher::Free::operator()(XXH3_state_s* state) const { XXH3_freeState(state); }

void Hasher::add(ByteSpan bytes) { XXH3_64bits_update(state_.get(), bytes.data(), bytes.size()); }

void Hasher::add_number(std::uint64_t number) { XXH3_64bits_update(state_.get(), &number, sizeof number); }

void Hasher::add_string(std::string_view text) {
  add_number(text.size());
  add(as_bytes(text));
}

std::uint64_t Hasher::value() const { return XXH3_64bits_digest(state_.get()); }

}  // namespace lumi_pack::io
