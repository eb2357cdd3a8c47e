#pragma once

#include "load/selection.hpp"

namespace lumi_pack::load {

/// The samples that an epoch may have, numbered in the order that comes before any mixing. It holds something
/// for each sample only if the user gave something for each: a subset or weights.
class Members {
 public:
  /// Consecutive members that are treated alike.
  struct Range {
    std::uint64_t first = 0;
    std::uint64_t count = 0;
    std::uint64_t mean_bytes = 1;
    bool shuffled = false;  ///< Whether neighbours are a fair sample.
    /// With weights: the sum of those before each run of `run_length` members, and then of all.
    std::vector<double> weight_before;
  };
  static constexpr std::uint64_t run_length = 256;

  explicit Members(const Wanted& wanted);

  [[nodiscard]] std::uint64_t size() const { return size_; }
  /// None is empty.
  [[nodiscard]] const std::vector<Range>& ranges() const { return ranges_; }
  [[nodiscard]] std::uint64_t place(std::uint64_t member) const {
    return places_.empty() ? member : places_[member];
  }
  [[nodiscard]] bool has_weights() const { return !weights_.empty() || !class_weights_.empty(); }
  /// It may read their rows.
  [[nodiscard]] std::vector<double> weights(std::span<const std::uint64_t> members) const;

 private:
  void choose(const Wanted& wanted);
  void weigh_all(const Wanted& wanted);
  void weigh_subset(const Wanted& wanted);
  void cut_ranges(const Wanted& wanted);
  void separate_copies();
  void add_up_weights(const Wanted& wanted);

  std::shared_ptr<const dataset::Split> split_;
  std::uint64_t size_;
  std::vector<Range> ranges_;
  std::vector<std::uint64_t> places_;  ///< As in Turn. Empty if they are the members' own numbers.
  std::vector<float> weights_;         ///< Above 0.
  std::vector<double> class_weights_;  ///< In place of those, for a whole split that is balanced.
};

}  // namespace lumi_pack::load
