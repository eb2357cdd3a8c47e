#pragma once

#include <atomic>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <stdexcept>

#include "lumi_pack/error.hpp"

// How long a piece of work waits for storage, and how it is told to stop waiting. Reads happen deep inside
// archives, layouts and other people's libraries, so this belongs to the thread and is not passed down.
namespace lumi_pack::io {

/// Storage stayed away. It is no Error, so that no code which forgives one bad file forgives this.
/// `with_retries` turns it into the IoError that users see.
class Outage : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Shared by all threads of one piece of work, such as a pass or a call of `pack`.
class RetryBudget {
 public:
  /// Throws UsageError for negative seconds. With `spares_files`, the work can go on without a file that
  /// cannot be read, as packing and verifying can.
  explicit RetryBudget(double seconds, bool spares_files = false);

  /// Ends every wait, now and later, with `cause`. The first cause stays.
  void stop(std::exception_ptr cause);
  void throw_if_stopped() const;

  const double seconds;
  const bool spares_files;
  std::atomic<int> waiting = 0;     ///< Operations that are being retried.
  std::atomic<int> lone_files = 0;  ///< Given up because they alone kept failing.
  std::atomic<int> lost_files = 0;  ///< Given up for any reason.
  std::atomic<std::int64_t> quiet_until_ms = 0;

 private:
  std::once_flag once_;
  std::exception_ptr cause_;
  std::atomic<bool> stopped_ = false;
};

/// How one thread waits.
struct RetrySettings {
  std::shared_ptr<RetryBudget> budget;
  /// Called about ten times a second while it waits. What this throws stops all of the work.
  std::function<void()> tick;
  /// Whether each request is made by a thread of its own, which is left behind if the work is stopped. That
  /// costs a thread and a copy, so it is for threads that seldom read and must never hang.
  bool never_hangs = false;
};

/// Makes the calling thread wait in this way while it lives.
class RetryScope {
 public:
  explicit RetryScope(RetrySettings settings);
  RetryScope(const RetryScope&) = delete;
  ~RetryScope();

 private:
  RetrySettings settings_;
  const RetrySettings* outer_;
};

/// Of the calling thread. Outside any scope it has no budget, and a failed request gets a second or so.
[[nodiscard]] const RetrySettings& retry_settings();

/// For a thread that helps the calling one.
[[nodiscard]] RetrySettings retry_settings_for_helper();

/// Ticks, and throws if the work has been stopped. Call it often from whatever waits.
void check_for_stop();

/// Stops the work, because its storage is of no more use.
[[noreturn]] void give_up(const std::string& message);

/// Runs `work` in a scope.
template <class Work>
auto with_retries(RetrySettings how, Work&& work) {
  try {
    const RetryScope scope(std::move(how));
    return work();
  } catch (const Outage& outage) {
    throw IoError(outage.what());
  }
}

}  // namespace lumi_pack::io
