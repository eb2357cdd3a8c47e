#pragma once

#include <cstdint>
#include <initializer_list>
#include <utility>

namespace lumi_pack::io {

/// SplitMix64. Stored orders and saved loader states depend on every number that it gives, so it never
/// changes.
class Random {
 public:
  /// A stream of its own for each list of keys.
  Random(std::initializer_list<std::uint64_t> keys) {
    for (const std::uint64_t key : keys) state_ = next() ^ key;
    state_ = next();
  }

  std::uint64_t next() {
    std::uint64_t z = state_ += 0x9e3779b97f4a7c15;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
    z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
    return z ^ (z >> 31);
  }

  /// From 0 to `bound` - 1.
  std::uint64_t below(std::uint64_t bound) {
    return static_cast<std::uint64_t>((static_cast<__uint128_t>(next()) * bound) >> 64);
  }

  /// From `low` up to, but not including, `high`.
  double uniform(double low = 0, double high = 1) {
    return low + (high - low) * (static_cast<double>(next() >> 11) * 0x1p-53);
  }

  template <class Range>
  void shuffle(Range&& items) {
    for (std::size_t left = std::size(items); left > 1; --left)
      std::swap(items[left - 1], items[below(left)]);
  }

 private:
  std::uint64_t state_ = 0;
};

}  // namespace lumi_pack::io
