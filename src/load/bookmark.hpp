#pragma once

#include <cstdint>
#include <optional>

#include "io/threads/fork_safe_mutex.hpp"
#include "load/state.hpp"

namespace lumi_pack::load {

/// The one owner of a loader's position: how far the user has got, whatever has been read ahead.
/// One thread at a time changes it, and any thread may call `position` and `epoch` meanwhile.
class Bookmark {
 public:
  Bookmark(std::uint64_t window_bytes, int world_size);

  [[nodiscard]] Position position() const;
  [[nodiscard]] std::uint64_t epoch() const;

  /// These four begin a new pass, and mean what they do in Loader.
  void start();
  void cycle();
  void set_epoch(std::uint64_t epoch);
  void restore(const Position& position);

  /// Tells this pass from all earlier ones.
  [[nodiscard]] std::uint64_t pass() const { return pass_; }
  [[nodiscard]] const Position& pass_start() const { return pass_start_; }
  /// The legs before this world size's, and how much of this one was consumed when the pass began.
  [[nodiscard]] std::span<const Leg> earlier_legs() const;
  [[nodiscard]] std::uint64_t consumed_before() const;

  /// The user has got so many `batches` in this pass, which makes `consumed` samples of the leg.
  void confirm(std::uint64_t batches, std::uint64_t consumed);
  /// The user has been told that the epoch is over.
  void confirm_end(std::uint64_t consumed);

 private:
  [[nodiscard]] Position start_of(std::uint64_t epoch) const { return {epoch, window_bytes_}; }
  [[nodiscard]] bool in_own_leg(const Position& position) const;
  [[nodiscard]] bool pass_counts() const { return at_.ended || batches_ > 1; }
  void go_to(Position position);
  void consume(std::uint64_t consumed);

  const std::uint64_t window_bytes_;
  const int world_size_;

  mutable io::ForkSafeMutex mutex_;
  Position at_;
  Position pass_start_;
  std::optional<Position> restored_;  ///< Until a pass has gone on from somewhere.
  std::uint64_t pass_ = 0;
  std::uint64_t batches_ = 0;
};

}  // namespace lumi_pack::load
