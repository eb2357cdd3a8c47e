// Where the next pass begins. A pass must never repeat an earlier one unless the caller asks for that, so
// each gets its own pair of `epoch` and `cycle`, from which its order and augmentation follow.
//
// Left alone, the loader counts epochs, all with cycle 0. Once the caller has set an epoch, the later numbers
// are the caller's to give, so further passes count cycles of that epoch. A "look" is a pass that is left
// after its first batch. It uses up a cycle and no epoch.
#include "load/bookmark.hpp"

#include <mutex>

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
  return at_.epoch + at_.epochs_since_set.value_or(0) + (restored_ && at_.ended);
}

void Bookmark::start(int world_size) {
  const std::scoped_lock lock(mutex_);
  if (at_.ended || gave_last_batch_ || batches_ > 1) {
    looked_ = false;
    return go_to(next_epoch());
  }
  if (batches_ == 0) return go_to(pass_start_);
  // One rank may have looked alone, and a script may look before it goes on from a restored position. Neither
  // must change the pass that follows, so that begins where the look did.
  const bool must_stay = !looked_ && (world_size > 1 || restored_);
  looked_ = true;
  go_to(must_stay ? pass_start_ : next_cycle());
}

void Bookmark::cycle() {
  const std::scoped_lock lock(mutex_);
  go_to(at_.ended || batches_ > 0 ? next_cycle() : pass_start_);
}

void Bookmark::set_epoch(std::uint64_t epoch) {
  const std::scoped_lock lock(mutex_);
  Position position{.epoch = epoch, .window_bytes = window_bytes_, .epochs_since_set = 0};
  if (restored_ && restored_->epoch == epoch && !restored_->legs.empty()) {
    position = *restored_;
    position.ended = false;
    if (position.may_have_been_set) position.epochs_since_set = 0;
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
  if (!at_.epochs_since_set) return {.epoch = at_.epoch + 1, .window_bytes = window_bytes_};
  Position next = next_cycle();
  ++*next.epochs_since_set;
  return next;
}

Position Bookmark::next_cycle() const {
  return {.epoch = at_.epoch,
          .window_bytes = window_bytes_,
          .cycle = at_.cycle + 1,
          .epochs_since_set = at_.epochs_since_set};
}

void Bookmark::go_to(Position position) {
  pass_start_ = at_ = std::move(position);
  batches_ = 0;
  gave_last_batch_ = false;
  ++pass_;
}

}  // namespace lumi_pack::load
