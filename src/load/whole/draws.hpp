#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "load/whole/route.hpp"

namespace lumi_pack::load {

/// How an epoch differs from one visit to each item.
struct Sampling {
  std::size_t samples = 0;      ///< In an epoch, with all copies.
  std::size_t sweep = 0;        ///< As many draws as one sweep over storage serves.
  std::size_t repeats = 1;      ///< Copies of each draw.
  std::vector<double> weights;  ///< One above 0 for each item, or none to draw without replacement.
};

/// The items of one epoch over all ranks, for `plan_route`. They do not depend on the world size or the
/// window, so an epoch may go on with others. `items` are in stored order, and there is at least one.
[[nodiscard]] std::vector<Item> draw_epoch(std::span<const Item> items, const Sampling& sampling,
                                           const EpochKey& key);

}  // namespace lumi_pack::load
