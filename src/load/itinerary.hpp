#pragma once

#include <condition_variable>
#include <deque>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

#include "load/batch_maker.hpp"
#include "load/fetcher.hpp"
#include "load/order.hpp"

namespace lumi_pack::load {

/// A turn whose row has been found, and whose bytes have been asked for.
struct Visit {
  Pick pick;
  Claim claim;
  std::uint16_t bucket = 0;
};

struct ItinerarySetup {
  std::uint64_t first = 0;  ///< The pass makes `count` of the Way's turns, from this one on.
  std::uint64_t count = 0;
  std::size_t partners = 0;  ///< The other pictures that each sample needs.
  std::uint64_t seed = 0;
  std::uint64_t epoch = 0;
  std::uint64_t window_bytes = 0;
};

/// Makes visits of a Way's turns, on a thread that it owns, a little ahead of the one thread that takes them.
class Itinerary : public std::enable_shared_from_this<Itinerary> {
 public:
  Itinerary(std::shared_ptr<const dataset::Split> split, std::unique_ptr<Way> way,
            const ItinerarySetup& setup, std::shared_ptr<Fetcher> fetcher);

  /// Its thread keeps it alive, so `close` must follow. It waits for storage as the caller does, and keeps at
  /// least so many samples ready.
  void start(std::size_t least_ahead);
  /// As `Fetcher::close`.
  void close();

  /// Waits for the visits of the next `count` samples, each followed by those of its partners. None if it has
  /// been closed. Throws what kept them from being made.
  [[nodiscard]] std::vector<Visit> take(std::size_t count);

 private:
  void work();
  /// Waits until fewer than `ahead` samples are ready. Returns false if it has been closed.
  [[nodiscard]] bool hand_over(std::vector<Visit>& visits, std::size_t ahead);

  const std::shared_ptr<const dataset::Split> split_;
  const std::unique_ptr<Way> way_;
  const ItinerarySetup setup_;
  const std::shared_ptr<Fetcher> fetcher_;

  std::mutex mutex_;
  std::condition_variable room_;
  std::condition_variable arrival_;
  std::deque<Visit> ready_;
  std::size_t ahead_ = 0;  ///< These two count samples.
  std::size_t awaited_ = 0;
  std::exception_ptr error_;
  bool closed_ = false;
  bool ended_ = false;

  std::thread thread_;
};

}  // namespace lumi_pack::load
