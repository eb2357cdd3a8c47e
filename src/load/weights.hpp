#pragma once

#include <span>
#include <vector>

#include "dataset/split.hpp"
#include "lumi_pack/loader.hpp"

namespace lumi_pack::load {

/// Whether the options ask for anything but one visit to each sample in an epoch.
[[nodiscard]] bool draws_samples(const LoaderOptions& options);

/// Throws UsageError unless the weights, length and repeats suit `count` samples and the shuffle.
void check_sampling(const LoaderOptions& options, std::size_t count);

/// For each of `ids`, the weight that makes all classes equally likely. Throws UsageError if one has no
/// class.
[[nodiscard]] std::vector<double> balanced_weights(const dataset::Split& split,
                                                   std::span<const std::size_t> ids);

}  // namespace lumi_pack::load
