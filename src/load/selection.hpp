#pragma once

#include <memory>
#include <optional>
#include <span>

#include "dataset/split.hpp"
#include "load/buckets.hpp"
#include "load/state.hpp"
#include "lumi_pack/loader.hpp"

namespace lumi_pack::load {

/// What the options ask of a planner, checked.
struct Wanted {
  std::shared_ptr<const dataset::Split> split;
  std::uint64_t known = 0;  ///< The samples from this id on were appended later, and are left out.
  std::optional<std::span<const std::size_t>> subset;
  std::span<const double> weights;  ///< For each of the subset, or else for each id. May be empty.
  bool balanced = false;
  bool draws = false;         ///< As `draws_samples`.
  std::uint64_t samples = 0;  ///< In an epoch, with all copies.
  std::uint64_t repeats = 1;
  Mixing mixing = Mixing::none;
  bool in_stored_order = true;  ///< Before any mixing. If not, by id or as the subset has them.
  bool local = false;           ///< Whether a rank gets the same samples in every epoch.
  std::shared_ptr<const Buckets> buckets;
  std::vector<std::shared_ptr<const void>> owners;  ///< Of the subset and the weights.

  [[nodiscard]] std::uint64_t count() const { return subset ? subset->size() : known; }
  [[nodiscard]] std::uint64_t id(std::uint64_t number) const { return subset ? (*subset)[number] : number; }
};

/// What a loader draws from in every epoch, and how.
struct Selection {
  std::shared_ptr<const Order> order;
  Mixing mixing = Mixing::none;
  Identity identity;
  std::shared_ptr<const Buckets> buckets;

  [[nodiscard]] std::size_t samples() const { return order->samples(); }
};

/// Moves `subset` and `weights` to their lent forms, so that copies of the options share them.
[[nodiscard]] LoaderOptions with_lent_lists(LoaderOptions options);

/// From the split as it was when it had `known` samples. Throws UsageError for a subset with an id that the
/// split lacks, and for bad weights.
[[nodiscard]] Selection select(const std::shared_ptr<const dataset::Split>& split, LoaderOptions options,
                               std::size_t known, bool in_pages);

}  // namespace lumi_pack::load
