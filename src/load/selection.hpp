#pragma once

#include <optional>
#include <vector>

#include "dataset/split.hpp"
#include "load/buckets.hpp"
#include "load/draws.hpp"
#include "load/state.hpp"
#include "lumi_pack/loader.hpp"

namespace lumi_pack::load {

/// What a loader draws from in every epoch, and how.
struct Selection {
  std::vector<Item> items;
  Mixing mixing = Mixing::none;
  Identity identity;
  bool local = false;
  std::optional<Sampling> sampling;  ///< Without it, an epoch has each item once.
  std::optional<Buckets> buckets;

  /// In an epoch, over all ranks.
  [[nodiscard]] std::size_t samples() const { return sampling ? sampling->samples : items.size(); }
};

/// From the split as it was when it had `known` samples. Throws UsageError for a subset with an id that the
/// split lacks, and for bad weights.
[[nodiscard]] Selection select(const dataset::Split& split, const LoaderOptions& options, std::size_t known);

}  // namespace lumi_pack::load
