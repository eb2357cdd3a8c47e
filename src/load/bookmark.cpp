// Where the next pass begins. A pass must never repeat an earlier one unless the caller asks for that, so
// each gets its own pair of `epoch` and `cycle`, from which its order and augmentation follow.
//
// Left alone, the loader counts epochs, all with cycle 0. Once the caller has set an epoch, the later numbers
// are the caller's to give, so further passes count cycles of that epoch. A "look" is a pass that is left
// after its first batch. It uses up a cycle and no epoch.
#include "load/bookmark.hpp"

#include <mutex>
#include <utility>

namespace lumi_pack::load {

Bookmark::Bookmark(std::uint64_t window_bytes)
    : window_bytes_(window_bytes), at_{.window_bytes = window_bytes}, pass_start_(at_) {}

Position Bookmark::position() const {
  const std::scoped_lock lock(mutex_);
  return at_;
}

// A script that resumes from `epoch()` must not begin with an epoch that is over.
std::uint64_t Bookmark::epoch() const {
  const std::scoped_lock lock(mutex_);
  return at_.epoch + (restored_ && at_.ended);
}

void Bookmark::start(int world_size) {
  const std::scoped_lock lock(mutex_);
  if (batches_ == 0 && !at_.ended) return go_to(pass_start_);
  const bool was_look = batches_ == 1 && !at_.ended && (restored_ || !gave_last_batch_);
  const bool looked_before = std::exchange(looked_, was_look);
  if (!was_look) return go_to(next_epoch());
  // One rank may have looked alone, and a script may look before it goes on from a restored position. Neither
  // must change the pass that follows, so that begins where the look did.
  if (!looked_before && (world_size > 1 || restored_)) return go_to(pass_start_);
  if (gave_last_batch_) return go_to(next_epoch());
  // Further looks take their batches from the rest of a restored epoch, which must not begin again.
  go_to(pass_start_.legs.empty() ? next_cycle() : at_);
}

void Bookmark::cycle() {
  const std::scoped_lock lock(mutex_);
  go_to(at_.ended || batches_ > 0 ? next_cycle() : pass_start_);
}

void Bookmark::set_epoch(std::uint64_t epoch) {
  const std::scoped_lock lock(mutex_);
  Position position{.epoch = epoch, .window_bytes = window_bytes_, .epoch_was_set = true};
  if (restored_ && restored_->epoch == epoch && !restored_->legs.empty()) {
    position = *restored_;
    position.ended = false;
    position.epoch_was_set |= position.may_have_been_set;
  }
  looked_ = false;
  go_to(position);
}

void Bookmark::restore(const Position& position) {
  const std::scoped_lock lock(mutex_);
  restored_ = position;
  looked_ = false;
  go_to(position);
}

void Bookmark::skip_to(const Leg& leg) {
  const std::scoped_lock lock(mutex_);
  at_.reach(leg);
  go_to(at_);
}

void Bookmark::confirm(const Leg& leg, bool is_last) {
  const std::scoped_lock lock(mutex_);
  at_.reach(leg);
  gave_last_batch_ = is_last;
  if (++batches_ > 1) restored_.reset();
}

void Bookmark::confirm_end(const Leg& leg) {
  const std::scoped_lock lock(mutex_);
  at_.reach(leg);
  at_.ended = true;
  restored_.reset();
}

Position Bookmark::next_epoch() const {
  if (at_.epoch_was_set) return next_cycle();
  return {.epoch = at_.epoch + 1, .window_bytes = window_bytes_};
}

Position Bookmark::next_cycle() const {
  return {.epoch = at_.epoch,
          .window_bytes = window_bytes_,
          .cycle = at_.cycle + 1,
          .epoch_was_set = at_.epoch_was_set};
}

void Bookmark::go_to(Position position) {
  pass_start_ = at_ = std::move(position);
  batches_ = 0;
  gave_last_batch_ = false;
  ++pass_;
}

}  // namespace lumi_pack::load
