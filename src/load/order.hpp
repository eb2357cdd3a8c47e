#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "dataset/index/index.hpp"

// Which rank sees which sample when. There are two planners. The one in whole/ lists every sample of a split,
// so it knows each one's size. The one in paged/ computes any stretch of an epoch from counts alone, so its
// cost does not grow with the split. Saved states depend on every detail of both, so a change needs a new
// version, with the old one kept for the epoch that such a state is in.
namespace lumi_pack::load {

/// Version 2 has the orders of version 1, and adds those of whole/draws.hpp and an epoch's further cycles.
/// Version 3 has the same orders, and its states say whether the caller set the epoch.
constexpr int whole_order_version = 3;
constexpr int paged_order_version = 4;
/// A split with more samples than this is planned in pages.
constexpr std::uint64_t most_whole_samples = 1 << 19;

/// A *block* is a run of neighbours in storage, which one request reads.
constexpr std::uint64_t most_block_bytes = 4 << 20;
/// A rank's slice and a window have at least so many blocks, as long as those stay worth a request.
constexpr std::uint64_t blocks_per_rank = 32;
constexpr std::uint64_t blocks_per_window = 16;
constexpr std::uint64_t least_block_bytes = 64 << 10;
/// What waits for its bucket's batch for longer than one part in so many of a window is read by itself.
constexpr std::uint64_t waits_per_window = 4;
/// Gives a sample that is repeated as padding augmentation of its own.
constexpr std::uint32_t padding_repeat = 1U << 31;

enum class Mixing {
  none,     ///< The samples' own order.
  blocks,   ///< Blocks of neighbours, mixed in a window: for samples that were stored in a random order.
  samples,  ///< A uniform shuffle.
};

/// A stretch of an epoch on one world size.
struct Leg {
  int world_size = 1;
  std::uint64_t consumed = 0;  ///< By each rank.
  std::size_t batch_size = 0;  ///< 0 unless there are buckets, whose order depends on it.

  [[nodiscard]] bool continues(const Leg& other) const {
    return world_size == other.world_size && batch_size == other.batch_size;
  }
};

/// What decides the rest of an epoch for one rank, beside the samples.
struct Journey {
  std::uint64_t seed = 0;
  std::uint64_t epoch = 0;
  std::uint64_t window_bytes = 0;
  std::vector<Leg> earlier;  ///< What these left unseen is dealt among the ranks of `leg`.
  Leg leg;
  int rank = 0;
  bool pad = false;
};

/// One sample in a rank's order.
struct Turn {
  std::uint64_t place = 0;  ///< Its position, or its id if the Way is `by_id`.
  /// Turns of one group may be fetched together. The groups that are begun and not ended fit the window.
  std::uint64_t group = 0;
  std::uint32_t repeat = 0;  ///< Tells apart the turns of one sample.
  std::uint32_t delay = 0;   ///< For paged/: how far into the window it is due, in 2^32nds.
  std::uint16_t bucket = 0;
};

/// One rank's part of a leg. One thread at a time uses it, and it may wait for storage.
class Way {
 public:
  virtual ~Way() = default;

  /// Call it once, before `next`.
  virtual void start_at(std::uint64_t first) = 0;
  /// No more than `size` in all.
  [[nodiscard]] virtual Turn next() = 0;

  std::uint64_t size = 0;
  std::uint64_t own = 0;      ///< The turns after these are padding.
  std::uint64_t longest = 0;  ///< The most that any rank owns.
  bool by_id = false;
  std::uint64_t mean_bytes = 1;
  std::uint64_t group_span = 0;  ///< A group's turns lie within about so many.
  /// Whether to look up all its rows at once.
  bool is_short = false;
};

/// The samples that a loader draws from, in every epoch. Any number of threads may use it at once.
class Order {
 public:
  virtual ~Order() = default;

  /// In an epoch, over all ranks.
  [[nodiscard]] virtual std::uint64_t samples() const = 0;
  /// It may outlive the Order.
  [[nodiscard]] virtual std::unique_ptr<Way> way(const Journey& journey) const = 0;

  /// The samples that may stand in for a damaged one.
  [[nodiscard]] virtual std::uint64_t candidates() const = 0;
  [[nodiscard]] virtual dataset::Row candidate(std::uint64_t number) const = 0;
};

}  // namespace lumi_pack::load
