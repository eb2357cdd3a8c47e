// The rows are looked up in *laps*. When the next turn has no row yet, a lap takes its whole group, and the
// groups that begin soon after it. So it must see one group's span ahead. It reads their pages, and tells the
// fetcher which requests will serve them.
//
// A mosaic needs other pictures beside its own. They are drawn, with replacement, from the last visits of the
// rank, the visit itself included. Their blocks were fetched for those visits, and only stay a little longer.
// Since a draw depends on nothing but the Way and the place in it, a pass that begins in mid-epoch gets the
// same partners, and only reads those few earlier visits again.
#include "load/itinerary.hpp"

#include <algorithm>
#include <ranges>
#include <unordered_map>
#include <utility>

#include "io/bytes/random.hpp"
#include "io/storage/retry_settings.hpp"
#include "load/even_sort.hpp"

namespace lumi_pack::load {
namespace {

constexpr std::uint64_t least_reach = 16;  // The visits with fewer behind them look ahead.
constexpr std::uint64_t most_reach = 128;
constexpr std::uint64_t reaches_per_window = 16;
constexpr std::uint64_t partner_stream = std::uint64_t{1} << 33;

// A lap should keep many requests for pages under way. The first is shorter, since a batch waits for it.
constexpr std::uint64_t lap_bytes = 128 << 20;
constexpr std::uint64_t most_lap_turns = 1 << 15;
constexpr std::uint64_t first_lap_turns = 1 << 12;
constexpr std::uint64_t most_ahead = 1 << 16;
constexpr std::size_t handed_at_once = 1024;

class Laps {
 public:
  // For the turns from `begin` to `end`.
  Laps(const dataset::Split& split, Way& way, Fetcher& fetcher, std::uint64_t begin, std::uint64_t end)
      : split_(split), way_(way), fetcher_(fetcher), first_(begin), planned_(begin), end_(end) {
    way.start_at(begin);
  }

  // All before this one have their visit.
  [[nodiscard]] std::uint64_t planned() const { return planned_; }
  [[nodiscard]] Visit& visit(std::uint64_t number) { return at(number).visit; }

  void drop_before(std::uint64_t number) {
    for (; first_ < number; ++first_) coming_.pop_front();
  }

  void run_one() {
    std::vector<std::vector<Wish>> groups = next_groups();
    if (way_.by_id) find_positions(groups);
    for (std::vector<Wish>& group : groups) even_sort(group, &Wish::place, &Wish::number);
    std::vector<dataset::Row> rows =
        split_.samples->rows_at(places_of(groups), split_.chosen.needed, split_.threads());

    std::vector<Want> wants;
    wants.reserve(rows.size());
    for (std::size_t group = 0; group < groups.size(); ++group) {
      for (const Wish& wish : std::exchange(groups[group], {})) {
        dataset::Row& row = rows[wants.size()];
        wants.push_back(want_of(row.record(), split_.wanted_bytes(row), group, wish.number - first_));
        visit(wish.number).pick.row = std::move(row);
      }
    }
    fetcher_.add(plan_reads(std::move(wants), split_.store->request_limits().max_bytes),
                 [&](std::uint32_t place) -> Claim& { return coming_[place].visit.claim; });
    while (planned_ < seen() && visit(planned_).pick.row.table) ++planned_;
  }

 private:
  struct Coming {
    std::uint64_t group;
    Visit visit;
  };
  struct Wish {
    std::uint64_t place;
    std::uint64_t number;
  };

  [[nodiscard]] Coming& at(std::uint64_t number) { return coming_[number - first_]; }
  [[nodiscard]] std::uint64_t seen() const { return first_ + coming_.size(); }

  void see_next() {
    const Turn turn = way_.next();
    groups_[turn.group].push_back({turn.place, seen()});
    coming_.push_back({turn.group, {.pick = {.repeat = turn.repeat}, .bucket = turn.bucket}});
  }

  std::vector<std::vector<Wish>> next_groups() {
    const std::uint64_t wanted = way_.is_short ? end_ : std::min(lap_turns_, lap_bytes / way_.mean_bytes + 1);
    lap_turns_ = std::min(2 * lap_turns_, most_lap_turns);
    std::vector<std::vector<Wish>> groups;
    for (std::uint64_t number = planned_, turns = 0; number < end_ && turns < wanted; ++number) {
      while (seen() < std::min(number + way_.group_span + 1, end_)) see_next();
      const auto group = groups_.find(at(number).group);
      if (group == groups_.end() || group->second[0].number != number) continue;
      turns += groups.emplace_back(std::move(group->second)).size();
      groups_.erase(group);
      if (groups_.empty() && seen() == end_) break;
    }
    return groups;
  }

  static std::vector<std::uint64_t> places_of(std::span<const std::vector<Wish>> groups) {
    std::vector<std::uint64_t> places;
    for (const Wish& wish : groups | std::views::join) places.push_back(wish.place);
    return places;
  }

  void find_positions(std::span<std::vector<Wish>> groups) const {
    const std::vector<dataset::Spot> spots = split_.samples->spots(places_of(groups), split_.threads());
    auto spot = spots.begin();
    for (Wish& wish : groups | std::views::join) wish.place = spot++->position;
  }

  const dataset::Split& split_;
  Way& way_;
  Fetcher& fetcher_;
  std::deque<Coming> coming_;
  std::uint64_t first_;  // Of those.
  std::uint64_t planned_;
  std::uint64_t end_;
  std::unordered_map<std::uint64_t, std::vector<Wish>> groups_;  // The turns that no lap has taken.
  std::uint64_t lap_turns_ = first_lap_turns;
};

}  // namespace

Itinerary::Itinerary(std::shared_ptr<const dataset::Split> split, std::unique_ptr<Way> way,
                     const ItinerarySetup& setup, std::shared_ptr<Fetcher> fetcher)
    : split_(std::move(split)), way_(std::move(way)), setup_(setup), fetcher_(std::move(fetcher)) {}

void Itinerary::start(std::size_t least_ahead) {
  ahead_ = least_ahead + std::min(setup_.window_bytes / way_->mean_bytes, most_ahead);
  thread_ = std::thread([self = shared_from_this(), how = io::retry_settings_for_helper()] {
    const io::RetryScope scope(how);
    std::exception_ptr error;
    try {
      if (self->setup_.count > 0) self->work();
    } catch (...) {
      error = std::current_exception();
    }
    const std::scoped_lock lock(self->mutex_);
    self->error_ = error;
    self->ended_ = true;
    self->arrival_.notify_all();
  });
}

void Itinerary::close() {
  if (!thread_.joinable()) return;
  std::unique_lock lock(mutex_);
  closed_ = true;
  room_.notify_all();
  arrival_.notify_all();
  const bool idle = arrival_.wait_for(lock, closing_patience, [&] { return ended_; });
  lock.unlock();
  idle ? thread_.join() : thread_.detach();
}

void Itinerary::work() {
  const bool mixes = setup_.partners > 0;
  const std::uint64_t fitting = setup_.window_bytes / reaches_per_window / way_->mean_bytes;
  const std::uint64_t reach = mixes ? std::clamp(fitting, least_reach, most_reach) : 0;
  const std::uint64_t opening = mixes ? std::min(least_reach, way_->size) : 0;
  const std::uint64_t end = setup_.first + setup_.count;
  if (end > way_->size) throw UsageError("cannot resume: the loader state has counts that no epoch has");
  Laps laps(*split_, *way_, *fetcher_, setup_.first - std::min(setup_.first, reach), std::max(end, opening));

  std::vector<Visit> visits;
  for (std::uint64_t number = setup_.first; number < end; ++number) {
    const std::uint64_t known = std::max(number + 1, opening);
    const bool pauses = laps.planned() < known || visits.size() >= handed_at_once;
    if (pauses && !hand_over(visits, ahead_)) return;
    while (laps.planned() < known) laps.run_one();
    Visit& own = laps.visit(number);
    if (mixes) {
      visits.push_back(own);
      io::Random random{setup_.seed, setup_.epoch, own.pick.row.id, own.pick.repeat, partner_stream};
      for (std::size_t i = 0; i < setup_.partners; ++i)
        visits.push_back(laps.visit(known - 1 - random.below(std::min(reach, known))));
    } else {
      visits.push_back(std::move(own));
    }
    laps.drop_before(number + 1 - std::min(number + 1, reach));
  }
  (void)hand_over(visits, SIZE_MAX);
}

bool Itinerary::hand_over(std::vector<Visit>& visits, std::size_t ahead) {
  std::unique_lock lock(mutex_);
  std::ranges::move(visits, std::back_inserter(ready_));
  visits.clear();
  const auto samples = [&] { return ready_.size() / (setup_.partners + 1); };
  if (samples() >= awaited_) arrival_.notify_all();
  room_.wait(lock, [&] { return closed_ || samples() < std::max(ahead, awaited_); });
  return !closed_;
}

std::vector<Visit> Itinerary::take(std::size_t count) {
  const std::size_t wanted = count * (setup_.partners + 1);
  std::unique_lock lock(mutex_);
  awaited_ = count;
  if (ready_.size() < wanted) room_.notify_one();
  arrival_.wait(lock, [&] { return closed_ || ended_ || ready_.size() >= wanted; });
  if (ready_.size() < wanted && error_) std::rethrow_exception(error_);
  if (ready_.size() < wanted) return {};
  std::vector<Visit> visits(std::make_move_iterator(ready_.begin()),
                            std::make_move_iterator(ready_.begin() + wanted));
  ready_.erase(ready_.begin(), ready_.begin() + wanted);
  if (ready_.size() / (setup_.partners + 1) < ahead_) room_.notify_one();
  return visits;
}

}  // namespace lumi_pack::load
