#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "load/order.hpp"

namespace lumi_pack::load {

/// One sample to be seen once in an epoch.
struct Item {
  std::uint32_t id = 0;
  std::uint32_t repeat = 0;  ///< Tells apart the items of one id.
  std::uint32_t bytes = 0;
  std::uint32_t stretch = 0;  ///< A block ends where this changes.
};

struct EpochKey {
  Mixing mixing = Mixing::none;
  std::uint64_t seed = 0;
  std::uint64_t epoch = 0;
  std::uint64_t window_bytes = 0;
  bool local = false;          ///< Whether a rank gets the same items in every epoch.
  bool spread_copies = false;  ///< Whether neighbours with one id are spaced evenly over the window.
  std::span<const std::uint16_t> buckets;  ///< By id. Empty if there are none.
};

/// An item in a route.
struct Call {
  Item item;
  std::uint32_t group = 0;  ///< As in Turn.
};

/// One rank's part of a leg.
struct Route {
  std::vector<Call> visits;
  std::size_t own = 0;      ///< The visits after these are padding.
  std::size_t longest = 0;  ///< The most that any rank owns.
};

/// Deals what the `earlier` legs left unseen among the ranks of `leg`. Unless `key.mixing` is `none`, `items`
/// are in stored order.
[[nodiscard]] Route plan_route(std::span<const Item> items, const EpochKey& key, std::span<const Leg> earlier,
                               int rank, const Leg& leg, bool pad);

}  // namespace lumi_pack::load
