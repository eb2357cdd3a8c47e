#pragma once

#include <vector>

#include "load/selection.hpp"

namespace lumi_pack::load {

/// These two take options whose lists are lent.
/// Whether the options ask for anything but one visit to each sample in an epoch.
[[nodiscard]] bool draws_samples(const LoaderOptions& options);

/// Throws UsageError unless the weights, length and repeats suit `count` samples and the shuffle.
void check_sampling(const LoaderOptions& options, std::size_t count, bool in_pages);

/// Counts the samples of each class, for `balanced`.
class ClassSizes {
 public:
  explicit ClassSizes(const dataset::Split& split) : split_(split) {}

  /// Throws UsageError if the sample has no class.
  void add(std::uint64_t id, std::int32_t label, double times = 1) {
    if (label < 0 || label >= std::ssize(sizes_)) add_class(id, label);
    sizes_[label] += times;
  }
  /// By class, the weight that makes all classes equally likely.
  [[nodiscard]] std::vector<double> weights() const;

 private:
  void add_class(std::uint64_t id, std::int32_t label);

  const dataset::Split& split_;
  std::vector<double> sizes_;
};

}  // namespace lumi_pack::load
