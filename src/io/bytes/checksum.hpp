#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

#include "io/bytes/bytes.hpp"

struct XXH3_state_s;

namespace lumi_pack::io {

/// XXH3, 64 bits.
[[nodiscard]] std::uint64_t checksum(ByteSpan bytes, std::uint64_t seed = 0);

/// The checksum of all that was added, in order.
class Hasher {
 public:
  Hasher();

  void add(ByteSpan bytes);
  void add_number(std::uint64_t number);
  /// With its length, so that neighbours cannot run together.
  void add_string(std::string_view text);
  [[nodiscard]] std::uint64_t value() const;

 private:
  struct Free {
    void operator()(XXH3_state_s* state) const;
  };
  std::unique_ptr<XXH3_state_s, Free> state_;
};

}  // namespace lumi_pack::io
