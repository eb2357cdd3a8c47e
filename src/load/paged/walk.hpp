#pragma once

#include <functional>

#include "load/paged/sequence.hpp"

namespace lumi_pack::load {

/// How a rank goes through its slice of a sequence. All is counted in turns.
struct Gait {
  std::uint64_t window = 0;  ///< 0 to keep the slice's order.
  std::uint64_t group = 0;   ///< Without a window, so many in a row are a group.
  /// Unless it is 0, a rank shuffles its slice in blocks of this length first.
  std::uint64_t own_blocks = 0;
  std::uint64_t key = 0;
  bool is_random = false;
  std::size_t buckets = 0;
  std::function<void(std::span<Turn>)> find_buckets;
};

/// Deals `epoch` among the ranks, leg by leg. The Way's `by_id` and `mean_bytes` are left to the caller.
[[nodiscard]] std::unique_ptr<Way> walk(SharedSequence epoch, const Gait& gait, const Journey& journey);

}  // namespace lumi_pack::load
