#pragma once

#include <cstddef>
#include <span>

#include "lumi_pack/loader.hpp"

namespace lumi_pack::load {

/// How one rank cuts its samples into batches, from some point of an epoch to its end.
///
/// Where the samples do not divide among the ranks, a "short" rank has one fewer than a "long" one. If that
/// would cost it a batch, either it repeats a sample, or all ranks end their last but one batch early, which
/// leaves enough for a last batch on each.
class Batching {
 public:
  /// `samples` are those of all ranks, of which each rank has had `consumed`.
  Batching(std::size_t samples, std::size_t consumed, const Rank& rank, const LoaderOptions& options,
           bool shuffled);
  /// The batches of `listed` after its first `skipped`. The list must outlive it. States then count batches.
  Batching(const ListedBatches& listed, std::size_t skipped);

  /// Whether a short rank repeats a sample.
  [[nodiscard]] bool pads() const { return pads_; }
  /// That this rank hands out.
  [[nodiscard]] std::size_t samples() const { return samples_; }
  [[nodiscard]] std::size_t batches() const;
  [[nodiscard]] std::size_t batch_size() const { return batch_size_; }
  /// The end of the batch that begins after `handed` samples.
  [[nodiscard]] std::size_t end_of_batch(std::size_t handed) const;

  /// How many samples a long rank has handed out when this one has `handed`. States count these, so that
  /// every rank saves the same.
  [[nodiscard]] std::size_t on_long_rank(std::size_t handed) const;
  /// Whether no rank has a batch left when this one has `handed` samples.
  [[nodiscard]] bool is_over(std::size_t handed) const { return on_long_rank(handed) == long_samples_; }

 private:
  std::size_t batch_size_;
  bool pads_ = false;
  std::size_t samples_ = 0;
  std::size_t long_samples_ = 0;
  std::size_t early_end_ = 0;  ///< Of the last but one batch; 0 if that is whole.
  bool is_listed_ = false;
  std::span<const std::size_t> listed_ends_;
  std::size_t listed_start_ = 0;
};

}  // namespace lumi_pack::load
