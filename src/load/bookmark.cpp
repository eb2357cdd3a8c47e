#include "load/bookmark.hpp"

#include <mutex>

namespace lumi_pack::load {

Bookmark::Bookmark(std::uint64_t window_bytes, int world_size)
    : window_bytes_(window_bytes), world_size_(world_size), at_(start_of(0)), pass_start_(at_) {}

Position Bookmark::position() const {
  const std::scoped_lock lock(mutex_);
  return at_;
}

// A script that resumes from `epoch()` must not run the end of a finished epoch a second time.
std::uint64_t Bookmark::epoch() const {
  const std::scoped_lock lock(mutex_);
  return at_.epoch + (restored_ && at_.ended);
}

void Bookmark::start() {
  const std::scoped_lock lock(mutex_);
  go_to(pass_counts() ? start_of(at_.epoch + 1) : pass_start_);
}

void Bookmark::cycle() {
  const std::scoped_lock lock(mutex_);
  Position next = start_of(at_.epoch);
  next.cycle = at_.cycle + 1;
  go_to(pass_counts() ? next : pass_start_);
}

void Bookmark::set_epoch(std::uint64_t epoch) {
  const std::scoped_lock lock(mutex_);
  go_to(restored_ && restored_->epoch == epoch ? *restored_ : start_of(epoch));
  at_.ended = pass_start_.ended = false;
}

void Bookmark::restore(const Position& position) {
  const std::scoped_lock lock(mutex_);
  restored_ = position;
  go_to(position);
}

std::span<const Leg> Bookmark::earlier_legs() const {
  return std::span(pass_start_.legs).first(pass_start_.legs.size() - in_own_leg(pass_start_));
}

std::uint64_t Bookmark::consumed_before() const {
  return in_own_leg(pass_start_) ? pass_start_.legs.back().consumed : 0;
}

void Bookmark::confirm(std::uint64_t batches, std::uint64_t consumed) {
  const std::scoped_lock lock(mutex_);
  consume(consumed);
  batches_ = batches;
  if (batches > 1) restored_.reset();
}

void Bookmark::confirm_end(std::uint64_t consumed) {
  const std::scoped_lock lock(mutex_);
  consume(consumed);
  at_.ended = true;
  restored_.reset();
}

bool Bookmark::in_own_leg(const Position& position) const {
  return !position.legs.empty() && position.legs.back().world_size == world_size_;
}

void Bookmark::go_to(Position position) {
  pass_start_ = at_ = std::move(position);
  batches_ = 0;
  ++pass_;
}

void Bookmark::consume(std::uint64_t consumed) {
  if (!in_own_leg(at_)) at_.legs.push_back({world_size_, 0});
  at_.legs.back().consumed = consumed;
}

}  // namespace lumi_pack::load
