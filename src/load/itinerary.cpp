// A mosaic needs other pictures beside its own. They are drawn, with replacement, from the last visits of the
// rank's route, the visit itself included. Their blocks were fetched for those visits, and only stay a little
// longer. Since a draw depends on nothing but the route and the place in it, a pass that begins in mid-epoch
// gets the same partners, and only reads those few earlier visits again.

#include "load/itinerary.hpp"

#include <algorithm>

#include "io/bytes/random.hpp"

namespace lumi_pack::load {
namespace {

constexpr std::size_t least_reach = 16;  // The visits with fewer behind them look ahead.
constexpr std::size_t most_reach = 128;
constexpr std::uint64_t reaches_per_window = 16;
constexpr std::uint64_t partner_stream = std::uint64_t{1} << 33;

}  // namespace

Itinerary::Itinerary(std::vector<Visit> route, std::size_t first, std::size_t count, int partners,
                     const EpochKey& key)
    : read_(std::move(route)), first_(first), count_(count), partners_(count > 0 ? partners : 0), key_(key) {
  if (partners_ > 0) {
    std::uint64_t bytes = 1;
    for (const Visit& visit : read_) bytes += visit.item.bytes;
    const std::uint64_t fitting = key.window_bytes / reaches_per_window / (bytes / read_.size() + 1);
    reach_ = std::clamp<std::uint64_t>(fitting, least_reach, most_reach);
    opening_ = std::min(least_reach, read_.size());
  }
  read_.resize(std::max(first + count, opening_));
  skipped_ = first - std::min(first, reach_);
  read_.erase(read_.begin(), read_.begin() + skipped_);
  first_ -= skipped_;
  if (partners_ == 0) return;

  users_ = std::vector<std::atomic<std::uint16_t>>(read_.size());
  std::vector<std::size_t> places;
  for (std::size_t visit = 0; visit < count_; ++visit) {
    needs(visit, places);
    for (const std::size_t place : places) ++users_[place];
  }
}

void Itinerary::needs(std::size_t visit, std::vector<std::size_t>& places) const {
  places.assign(1, first_ + visit);
  if (partners_ == 0) return;
  const Item& item = read_[first_ + visit].item;
  io::Random random{key_.seed, key_.epoch, item.id, item.repeat, partner_stream};
  const std::size_t end = std::max(skipped_ + first_ + visit + 1, opening_);
  for (int i = 0; i < partners_; ++i)
    places.push_back(end - 1 - random.below(std::min(reach_, end)) - skipped_);
  // Every run that is read must be released, even if nobody draws it.
  for (std::size_t place = 0; visit == 0 && place < read_.size(); ++place)
    if (place < first_ || place >= first_ + count_) places.push_back(place);
}

}  // namespace lumi_pack::load
