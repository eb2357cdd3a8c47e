#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "load/order.hpp"

namespace lumi_pack::load {

/// What must be the same for a position to mean the same.
struct Identity {
  std::string split;
  std::uint64_t dataset = 0;
  std::uint64_t subset = 0;  ///< A hash of its ids; 0 without one.
  std::uint64_t samples = 0;
  std::uint64_t seed = 0;
  std::string shuffle;
  std::string weights;                  ///< "balanced" or a hash; empty without any.
  std::uint64_t samples_per_epoch = 0;  ///< 0 unless it was given.
  std::uint64_t repeats = 1;
  std::uint64_t buckets = 0;                ///< A hash of their shapes; 0 without any.
  int order_version = whole_order_version;  ///< It may differ: a state is resumed with its own planner.
};

struct Position {
  std::uint64_t epoch = 0;
  std::uint64_t window_bytes = 0;  ///< That this epoch was begun with.
  std::vector<Leg> legs;           ///< Empty at the start of the epoch.
  bool ended = false;              ///< Whether the caller was told that the epoch is over.
  std::uint64_t cycle = 0;         ///< How many passes of this epoch went before.
  bool epoch_was_set = false;      ///< By the caller, whose count it then is.
  bool may_have_been_set = false;  ///< States before order version 3 do not say.

  /// What stands for the epoch in random choices.
  [[nodiscard]] std::uint64_t round() const;
  /// The legs before the one that `now` continues, and how much each rank has consumed of that one.
  [[nodiscard]] std::span<const Leg> earlier_legs(const Leg& now) const;
  [[nodiscard]] std::uint64_t consumed(const Leg& now) const;
  /// Makes `leg` the newest leg, or moves that on.
  void reach(const Leg& leg);
};

[[nodiscard]] std::string save_state(const Identity& identity, const Position& position);

/// The `shuffle`, `dataset` and `order_version` of a state's identity. They are empty or 0 if `json` is no
/// state.
[[nodiscard]] Identity peek_at_state(std::string_view json);

/// Throws UsageError, with the reason, unless `json` is a state that was saved with this identity.
[[nodiscard]] Position restore_state(const Identity& identity, std::string_view json);

}  // namespace lumi_pack::load
