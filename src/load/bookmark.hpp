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
  explicit Bookmark(std::uint64_t window_bytes);

  [[nodiscard]] Position position() const;
  [[nodiscard]] std::uint64_t epoch() const;

  /// These four begin a new pass, and mean what they do in Loader.
  void start(int world_size);
  void cycle();
  void set_epoch(std::uint64_t epoch);
  void restore(const Position& position);

  /// Tells this pass from all earlier ones.
  [[nodiscard]] std::uint64_t pass() const { return pass_; }
  [[nodiscard]] const Position& pass_start() const { return pass_start_; }

  /// Moves the start of this pass, which has given no batch yet.
  void skip_to(const Leg& leg);
  /// The user has got another batch, which makes `leg` the newest. `is_last` if it is the epoch's last.
  void confirm(const Leg& leg, bool is_last);
  /// The user has been told that the epoch is over.
  void confirm_end(const Leg& leg);

 private:
  [[nodiscard]] Position next_epoch() const;
  [[nodiscard]] Position next_cycle() const;
  void go_to(Position position);

  const std::uint64_t window_bytes_;

  mutable io::ForkSafeMutex mutex_;
  Position at_;
  Position pass_start_;
  std::optional<Position> restored_;  ///< Until a pass has been more than a look.
  std::uint64_t pass_ = 0;
  std::uint64_t batches_ = 0;  ///< These two are of this pass.
  bool gave_last_batch_ = false;
  bool looked_ = false;  ///< Whether the pass before this one was a look.
};

}  // namespace lumi_pack::load
