#pragma once

#include <atomic>
#include <span>
#include <vector>

#include "load/order.hpp"

namespace lumi_pack::load {

/// The visits of a pass, and the partners whose pictures each of them needs too.
class Itinerary {
 public:
  /// The pass makes `count` of the visits in `route`, from `first` on.
  Itinerary(std::vector<Visit> route, std::size_t first, std::size_t count, int partners,
            const EpochKey& key);

  [[nodiscard]] std::span<const Visit> visits() const { return std::span(read_).subspan(first_, count_); }
  /// Those, with the neighbours on both sides that may be partners.
  [[nodiscard]] std::span<const Visit> to_read() const { return read_; }

  [[nodiscard]] int partners() const { return partners_; }
  /// Lists places in `to_read()`: that of one of `visits()`, those of its partners, and then any others that
  /// it must acquire and finish.
  void needs(std::size_t visit, std::vector<std::size_t>& places) const;
  /// Once for each place that `needs` gives. Returns whether no visit needs it any more.
  [[nodiscard]] bool finish(std::size_t place) { return partners_ == 0 || --users_[place] == 0; }

 private:
  std::vector<Visit> read_;
  std::size_t skipped_ = 0;  ///< The visits of the route before `read_`.
  std::size_t first_;
  std::size_t count_;
  int partners_;
  EpochKey key_;
  std::size_t reach_ = 0;
  std::size_t opening_ = 0;
  std::vector<std::atomic<std::uint16_t>> users_;
};

}  // namespace lumi_pack::load
