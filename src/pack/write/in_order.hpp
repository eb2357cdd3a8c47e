#pragma once

#include <chrono>
#include <condition_variable>
#include <future>
#include <mutex>
#include <thread>
#include <type_traits>
#include <vector>

#include "io/storage/retry_settings.hpp"

namespace lumi_pack::packing {

/// Calls `produce(i)` for each i below `count` on `threads` threads, and `consume` with each result, in
/// order, on the caller's thread. Only a few results for each thread exist at a time. `tick` is called while
/// waiting.
template <class Produce, class Consume, class Tick>
void in_order(std::size_t count, int threads, Produce&& produce, Consume&& consume, Tick&& tick) {
  using Job = std::packaged_task<std::invoke_result_t<Produce, std::size_t>()>;
  const std::size_t window = 4 * static_cast<std::size_t>(threads);
  std::vector<Job> jobs(window);
  std::mutex mutex;
  std::condition_variable_any offered;
  std::size_t offered_count = 0;
  std::size_t taken_count = 0;

  const auto work = [&, how = io::retry_settings_for_helper()](const std::stop_token& stop) {
    const io::RetryScope scope(how);
    std::unique_lock lock(mutex);
    while (offered.wait(lock, stop, [&] { return taken_count < offered_count; }) && !stop.stop_requested()) {
      Job job = std::move(jobs[taken_count++ % window]);
      lock.unlock();
      job();
      job = {};
      lock.lock();
    }
  };
  std::vector<std::jthread> workers;
  for (std::size_t i = 0; i < std::min<std::size_t>(threads, count); ++i) workers.emplace_back(work);

  std::vector<decltype(jobs[0].get_future())> results(window);
  for (std::size_t next = 0; next < count; ++next) {
    for (const std::scoped_lock lock(mutex); offered_count < std::min(count, next + window);
         ++offered_count) {
      Job& job = jobs[offered_count % window] = Job([&produce, i = offered_count] { return produce(i); });
      results[offered_count % window] = job.get_future();
      offered.notify_one();
    }
    auto& result = results[next % window];
    while (result.wait_for(std::chrono::milliseconds(100)) != std::future_status::ready) tick();
    consume(result.get());
  }
}

}  // namespace lumi_pack::packing
