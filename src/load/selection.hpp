#pragma once

#include <vector>

#include "dataset/split.hpp"
#include "load/order.hpp"
#include "load/state.hpp"
#include "lumi_pack/loader.hpp"

namespace lumi_pack::load {

/// What a loader draws from in every epoch, and how.
struct Selection {
  std::vector<Item> items;
  Mixing mixing = Mixing::none;
  Identity identity;
};

/// Throws UsageError for a subset with an id that the split lacks.
[[nodiscard]] Selection select(const dataset::Split& split, const LoaderOptions& options);

}  // namespace lumi_pack::load
