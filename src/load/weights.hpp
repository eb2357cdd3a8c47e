#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "io/storage/retry_settings.hpp"
#include "load/selection.hpp"

namespace lumi_pack::load {

/// Whether the options ask for anything but one visit to each sample in an epoch.
[[nodiscard]] bool draws_samples(const LoaderOptions& options);

/// Throws UsageError unless the weights, length and repeats suit `count` samples and the shuffle.
void check_sampling(const LoaderOptions& options, std::size_t count, bool in_pages);

/// Calls `use` with the number of each wanted sample, in turn, and with what the index knows of its id.
template <class Use>
void for_each_spot(const Wanted& wanted, const Use& use) {
  constexpr std::uint64_t at_once = 1 << 20;
  std::vector<std::uint64_t> ids;
  std::vector<dataset::Spot> spots;
  for (std::uint64_t first = 0; first < wanted.count(); first += at_once) {
    io::check_for_stop();
    ids.resize(std::min(at_once, wanted.count() - first));
    spots.resize(ids.size());
    for (std::size_t i = 0; i < ids.size(); ++i) ids[i] = wanted.id(first + i);
    wanted.split->samples->find(ids, wanted.split->threads(), spots);
    for (std::size_t i = 0; i < ids.size(); ++i) use(first + i, spots[i]);
  }
}

/// By class, the weight that makes all classes equally likely. Throws UsageError if a sample has no class.
[[nodiscard]] std::vector<double> class_weights(const Wanted& wanted);

}  // namespace lumi_pack::load
