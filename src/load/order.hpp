#pragma once

#include <cstdint>
#include <span>
#include <vector>

// Which rank sees which sample when. Saved states depend on every detail, so a change needs a new version,
// with the old one kept for the epoch that such a state is in.
namespace lumi_pack::load {

/// Version 2 has the orders of version 1, and adds those of draws.hpp and an epoch's further cycles. Version
/// 3 has the same orders, and its states say whether the caller set the epoch.
constexpr int order_version = 3;

/// As much as a block holds.
constexpr std::uint64_t most_block_bytes = 4 << 20;

/// One sample to be seen once in an epoch.
struct Item {
  std::uint32_t id = 0;
  std::uint32_t repeat = 0;  ///< Tells apart the items of one id.
  std::uint32_t bytes = 0;
  std::uint32_t stretch = 0;  ///< A block ends where this changes.
};

enum class Mixing {
  none,     ///< The items' own order.
  blocks,   ///< Blocks of neighbours, mixed in a window: for items that were stored in a random order.
  samples,  ///< A uniform shuffle.
};

/// A stretch of an epoch on one world size.
struct Leg {
  int world_size = 1;
  std::uint64_t consumed = 0;  ///< By each rank.
  std::size_t batch_size = 0;  ///< 0 unless there are buckets, whose order depends on it.

  [[nodiscard]] bool continues(const Leg& other) const {
    return world_size == other.world_size && batch_size == other.batch_size;
  }
};

struct EpochKey {
  Mixing mixing = Mixing::none;
  std::uint64_t seed = 0;
  std::uint64_t epoch = 0;
  std::uint64_t window_bytes = 0;
  bool local = false;          ///< Whether a rank gets the same items in every epoch.
  bool spread_copies = false;  ///< Whether neighbours with one id are spaced evenly over the window.
  std::span<const std::uint16_t> buckets;  ///< By id, as `Buckets::numbers`. Empty if there are none.
};

struct Visit {
  Item item;
  /// Visits of one group may be fetched together. The groups that are begun and not ended fit the window.
  std::uint32_t group = 0;
};

/// One rank's part of a leg.
struct Route {
  std::vector<Visit> visits;
  std::size_t own = 0;      ///< The visits after these are padding.
  std::size_t longest = 0;  ///< The most that any rank owns.
};

/// Deals what the `earlier` legs left unseen among the ranks of `leg`. Unless `key.mixing` is `none`, `items`
/// are in stored order.
[[nodiscard]] Route plan_route(std::span<const Item> items, const EpochKey& key, std::span<const Leg> earlier,
                               int rank, const Leg& leg, bool pad);

}  // namespace lumi_pack::load
