#pragma once

#include "load/paged/number_set.hpp"
#include "load/selection.hpp"

namespace lumi_pack::load {

/// The samples that an epoch may have, numbered in the order that comes before any mixing. Any number of
/// threads may use it at once.
class Members {
 public:
  /// Consecutive members that are treated alike.
  struct Range {
    std::uint64_t first = 0;
    std::uint64_t count = 0;
    std::uint64_t mean_bytes = 1;
    bool shuffled = false;    ///< Whether neighbours are a fair sample.
    std::uint64_t begin = 0;  ///< The positions that they lie among.
    std::uint64_t end = 0;
    std::uint64_t distinct_before = 0;
    /// Its last members: the positions that a subset has more than once.
    std::vector<std::uint64_t> copies;
    /// With weights: the sum of those before each run of `run_length` positions, and then of all.
    std::vector<double> weight_before;
  };
  static constexpr std::uint64_t run_length = 256;

  explicit Members(const Wanted& wanted);

  [[nodiscard]] std::uint64_t size() const { return size_; }
  /// None is empty.
  [[nodiscard]] const std::vector<Range>& ranges() const { return ranges_; }
  /// As in Turn.
  [[nodiscard]] std::uint64_t place(std::uint64_t member) const;

  [[nodiscard]] bool has_weights() const { return wanted_.balanced || !wanted_.weights.empty(); }
  /// Adds the positions of a run's members to `positions`.
  void list_run(const Range& range, std::uint64_t run, std::vector<std::uint64_t>& positions) const;
  /// Of the members at these positions. It reads their rows.
  [[nodiscard]] std::vector<double> weights(std::span<const std::uint64_t> positions) const;

 private:
  void cut_ranges();
  void choose();
  void weigh();
  void weigh_subset();
  void count_ranges();
  [[nodiscard]] Range& range_with(std::uint64_t position);
  /// Before its class counts.
  [[nodiscard]] double own_weight(std::uint64_t id) const;
  [[nodiscard]] double weight(std::uint64_t id, std::int32_t label) const;

  const Wanted wanted_;
  std::uint64_t size_ = 0;
  std::vector<Range> ranges_;
  std::optional<NumberSet> positions_;  ///< Without it, all.
  double most_weight_ = 1;
  std::optional<NumberSet> ids_;  ///< Of a subset with weights, and the weight of each in rising order.
  std::vector<float> subset_weights_;
  std::vector<double> class_weights_;
};

}  // namespace lumi_pack::load
