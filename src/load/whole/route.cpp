// The order of an epoch. The samples were stored in a random order, so a *block* of neighbours is a fair
// sample, and can be read with one request. A `Deal` shuffles the blocks, and gives each rank a slice of
// them. Within its slice, a rank mixes the samples of as many blocks as fit its *window* of memory. A *stop*
// is one sample in that order.
//
// A job may go on with another number of ranks. Each stretch on one world size is a *leg*, and deals out what
// the legs before it have left unseen.
#include "load/whole/route.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "io/bytes/random.hpp"
#include "load/even_sort.hpp"
#include "load/ticker.hpp"

namespace lumi_pack::load {
namespace {

constexpr std::uint32_t late_group = 1U << 31;  // Marks the stops of a group that wait long for their batch.
constexpr std::uint64_t leftovers_stream = 0x6c656674;

// A place among the items, and the group that it is read with.
struct Stop {
  std::uint32_t place;
  std::uint32_t group;
};

// The items of one leg in one sequence, of which each rank gets a slice.
class Deal {
 public:
  Deal(std::span<const Item> items, const EpochKey& key, std::uint64_t number, const Leg& leg)
      : items_(items), key_(key), leg_(number), world_size_(leg.world_size), batch_size_(leg.batch_size) {
    if (items.empty()) return;
    io::Random random{key.seed, key.local ? 0 : key.epoch, number};
    if (key.mixing == Mixing::none) {
      blocks_.push_back({0, static_cast<std::uint32_t>(items.size())});
    } else {
      cut_blocks(random.below(items.size()), key.mixing == Mixing::blocks ? block_bytes() : 0);
      random.shuffle(blocks_);
    }
    std::size_t end = 0;
    for (const Block& block : blocks_) ends_.push_back(end += block.count);
  }

  [[nodiscard]] std::vector<Stop> slice(std::size_t rank) const {
    std::vector<Stop> stops = stretch(slice_start(rank), slice_start(rank + 1));
    if (key_.local) stops = with_blocks_shuffled(stops, rank);
    key_.mixing == Mixing::blocks ? mix(stops, rank) : group_by_bytes(stops);
    return key_.buckets.empty() ? stops : in_buckets(stops, rank);
  }

  // Of the whole sequence. Each stop's group is its block.
  [[nodiscard]] std::vector<Stop> stretch(std::size_t begin, std::size_t end) const {
    std::vector<Stop> stops;
    stops.reserve(end - begin);
    std::uint32_t block = std::ranges::upper_bound(ends_, begin) - ends_.begin();
    for (std::size_t at = begin; at < end; ++at) {
      block += at == ends_[block];
      const std::size_t place = blocks_[block].first + blocks_[block].count - (ends_[block] - at);
      stops.push_back({static_cast<std::uint32_t>(place % items_.size()), block});
    }
    return stops;
  }

 private:
  struct Block {
    std::uint32_t first;
    std::uint32_t count;
  };

  [[nodiscard]] std::size_t slice_start(std::size_t rank) const {
    return items_.size() / world_size_ * rank + std::min(rank, items_.size() % world_size_);
  }

  [[nodiscard]] std::uint64_t block_bytes() const {
    std::uint64_t total = 0;
    for (const Item& item : items_) total += item.bytes;
    const std::uint64_t share = total / world_size_;
    // However small a rank's share is, it has a few blocks, so that it changes from epoch to epoch.
    const std::uint64_t least = std::min(least_block_bytes, share / 4);
    return std::min(std::clamp(share / blocks_per_rank, least, most_block_bytes),
                    key_.window_bytes / blocks_per_window);
  }

  // From `start` round to it again, so that the cuts fall elsewhere in each epoch.
  void cut_blocks(std::size_t start, std::uint64_t bytes) {
    std::uint64_t filled = bytes;
    std::uint32_t stretch = 0;
    for (std::size_t i = 0; i < items_.size(); ++i) {
      const std::uint32_t place = (start + i) % items_.size();
      if (std::exchange(stretch, items_[place].stretch) != items_[place].stretch || filled >= bytes) {
        blocks_.push_back({place, 0});
        filled = 0;
      }
      ++blocks_.back().count;
      filled += items_[place].bytes;
    }
  }

  // A rank that keeps its blocks takes them in a new order in each epoch.
  [[nodiscard]] std::vector<Stop> with_blocks_shuffled(std::span<const Stop> stops,
                                                       std::uint64_t rank) const {
    std::vector<std::span<const Stop>> blocks;
    for (std::size_t begin = 0, end = 1; end <= stops.size(); ++end) {
      if (end < stops.size() && stops[end].group == stops[begin].group) continue;
      blocks.push_back(stops.subspan(begin, end - begin));
      begin = end;
    }
    io::Random{key_.seed, key_.epoch, leg_, rank, world_size_}.shuffle(blocks);
    std::vector<Stop> shuffled;
    shuffled.reserve(stops.size());
    for (const auto block : blocks) shuffled.insert(shuffled.end(), block.begin(), block.end());
    return shuffled;
  }

  // How many stops from the first on are copies of one sample in one block.
  [[nodiscard]] std::size_t count_copies(std::span<const Stop> stops) const {
    if (!key_.spread_copies) return 1;
    const auto differs = [&](const Stop& stop) {
      return stop.group != stops[0].group || items_[stop.place].id != items_[stops[0].place].id;
    };
    return std::ranges::find_if(stops, differs) - stops.begin();
  }

  // Each sample is due at a random time within one window after its block's turn. Unlike a shuffle buffer,
  // that bounds how long a block stays in memory. An eighth of the window is left for seek tables and file
  // headers.
  void mix(std::vector<Stop>& stops, std::uint64_t rank) const {
    io::Random random{key_.seed, key_.epoch, leg_, rank};
    struct Due {
      std::uint64_t time;
      Stop stop;
    };
    Ticker tick;
    std::vector<Due> dues;
    dues.reserve(stops.size());
    std::uint64_t bytes_before = 0;
    std::uint64_t turn = 0;
    const std::uint64_t window = key_.window_bytes - key_.window_bytes / 8;
    for (std::span<const Stop> rest = stops; !rest.empty();) {
      if (!dues.empty() && rest[0].group != dues.back().stop.group) turn = bytes_before;
      tick();
      const std::size_t copies = count_copies(rest);
      const std::uint64_t delay = random.below(window);
      for (std::size_t copy = 0; copy < copies; ++copy)
        dues.push_back({turn + (delay + window / copies * copy) % window, rest[copy]});
      bytes_before += copies * items_[rest[0].place].bytes;
      rest = rest.subspan(copies);
    }
    even_sort(dues, &Due::time, [&](const Due& due) {
      tick();
      return due.stop.place;
    });
    std::ranges::transform(dues, stops.begin(), &Due::stop);
  }

  // Each stop waits with those of its bucket until they fill a batch. One that waits long is read apart from
  // its block, which would otherwise stay in memory for its sake. What still waits at the end is sorted by
  // bucket and cut into batches, so it joins its nearest neighbours, and only the very last batch is short.
  [[nodiscard]] std::vector<Stop> in_buckets(std::span<const Stop> stops, std::uint64_t rank) const {
    struct Waiting {
      Stop stop;
      std::uint64_t since;
    };
    std::vector<std::vector<Waiting>> queues;
    std::vector<Stop> ordered;
    ordered.reserve(stops.size());
    std::uint64_t bytes = 0;
    const auto release = [&](std::vector<Waiting>& queue) {
      for (const auto& [stop, since] : queue) {
        const bool is_late = bytes - since > key_.window_bytes / waits_per_window;
        ordered.push_back({stop.place, is_late ? stop.group | late_group : stop.group});
      }
      queue.clear();
    };
    for (const Stop& stop : stops) {
      const std::size_t bucket = key_.buckets[items_[stop.place].id];
      queues.resize(std::max(queues.size(), bucket + 1));
      queues[bucket].push_back({stop, bytes});
      bytes += items_[stop.place].bytes;
      if (queues[bucket].size() == batch_size_) release(queues[bucket]);
    }
    const std::size_t first_leftover = ordered.size();
    std::ranges::for_each(queues, release);
    // `drop_last` would otherwise always leave out the widest pictures.
    if (key_.mixing != Mixing::none) {
      const std::size_t leftovers = ordered.size() - first_leftover;
      io::Random random{key_.seed, key_.epoch, leg_, rank, leftovers_stream};
      const std::size_t short_size = leftovers % batch_size_;
      const auto short_batch = ordered.begin() + first_leftover + random.below(leftovers - short_size + 1);
      std::rotate(short_batch, short_batch + short_size, ordered.end());
    }
    return ordered;
  }

  // Half a window is in use while the next half is fetched.
  void group_by_bytes(std::vector<Stop>& stops) const {
    std::uint64_t bytes_before = 0;
    for (Stop& stop : stops) {
      stop.group = bytes_before / (key_.window_bytes / 2 + 1);
      bytes_before += items_[stop.place].bytes;
    }
  }

  std::span<const Item> items_;
  const EpochKey& key_;
  std::uint64_t leg_;
  std::size_t world_size_;
  std::size_t batch_size_;
  std::vector<Block> blocks_;
  std::vector<std::uint32_t> ends_;  // Of each block in the sequence.
};

std::vector<Item> unseen_after(std::span<const Item> items, const EpochKey& key, std::uint64_t number,
                               const Leg& leg) {
  const Deal deal(items, key, number, leg);
  std::vector<bool> seen(items.size());
  for (std::size_t rank = 0; rank < std::min<std::size_t>(leg.world_size, items.size()); ++rank) {
    const std::vector<Stop> stops = deal.slice(rank);
    for (std::size_t i = 0; i < std::min<std::uint64_t>(leg.consumed, stops.size()); ++i)
      seen[stops[i].place] = true;
  }
  std::vector<Item> unseen;
  for (std::size_t place = 0; place < items.size(); ++place) {
    if (!seen[place]) unseen.push_back(items[place]);
  }
  return unseen;
}

}  // namespace

Route plan_route(std::span<const Item> items, const EpochKey& key, std::span<const Leg> earlier, int rank,
                 const Leg& leg, bool pad) {
  std::vector<Item> unseen;
  for (std::size_t number = 0; number < earlier.size(); ++number) {
    unseen = unseen_after(items, key, number, earlier[number]);
    items = unseen;
  }
  const Deal deal(items, key, earlier.size(), leg);
  const std::vector<Stop> stops = deal.slice(rank);
  Route route{.own = stops.size(), .longest = (items.size() + leg.world_size - 1) / leg.world_size};
  route.visits.reserve(route.longest);
  for (const Stop& stop : stops) route.visits.push_back({items[stop.place], stop.group});
  if (pad && route.own < route.longest) {
    const std::size_t at = rank % items.size();
    const std::size_t own = key.buckets.empty() ? 0 : stops.size() - 1;  // It must fit the last batch.
    Item repeated = items[stops.empty() ? deal.stretch(at, at + 1)[0].place : stops[own].place];
    repeated.repeat = padding_repeat + rank;
    route.visits.push_back({repeated, UINT32_MAX});
  }
  return route;
}

}  // namespace lumi_pack::load
