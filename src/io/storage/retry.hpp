#pragma once

#include <chrono>
#include <future>
#include <thread>

#include "io/storage/retry_settings.hpp"

// The one policy for requests that fail. A kind of storage makes single attempts, and says which failures
// may pass by throwing TransientError. Any other exception is final.
namespace lumi_pack::io {

/// An attempt failed in a way that may pass. Its message is "WHERE: cannot ACTION: CAUSE".
class TransientError : public IoError {
 public:
  explicit TransientError(std::string_view message, bool may_be_damage = false,
                          std::chrono::milliseconds retry_after = {})
      : IoError(message), may_be_damage(may_be_damage), retry_after(retry_after) {}

  /// Whether damage in the file fails in the same way, as a bad disk sector does.
  bool may_be_damage;
  /// The least time until the next attempt, if the storage asked for one.
  std::chrono::milliseconds retry_after;
};

/// What a failure can be put down to, after a look at what else can be read.
enum class FailureScope {
  storage,      ///< Nothing else reads.
  wide_range,   ///< Distant parts of the file read. One storage target of several may be away.
  small_range,  ///< The bytes on both sides read.
  file,         ///< Other files in its folder read.
};

/// The failures of one request.
class Retry {
 public:
  Retry() = default;
  Retry(const Retry&) = delete;
  ~Retry();

  /// Returns when it is time for the next attempt. Throws IoError if the data is damaged, and gives up if
  /// the storage stays away. `look` may be empty. `known` is what earlier damage in the file was put down to.
  void after(const TransientError& error, const std::function<FailureScope()>& look,
             std::atomic<FailureScope>* known = nullptr);

  /// Whether the first, quick attempts have failed, so that it is worth connecting anew.
  [[nodiscard]] bool is_lasting() const;

 private:
  using Clock = std::chrono::steady_clock;

  [[nodiscard]] bool is_damage(bool time_is_up, const std::atomic<FailureScope>* known) const;
  void announce(const TransientError& error);

  int failures_ = 0;
  Clock::time_point first_failure_;
  FailureScope scope_ = FailureScope::storage;
  Clock::time_point scope_since_;
  RetryBudget* counted_in_ = nullptr;
};

/// Calls `request` once. It must own all that it uses, since it may outlive this call: see `never_hangs`.
template <class Request>
auto attempt(const Request& request) {
  if (!retry_settings().never_hangs) return request();
  retry_settings().budget->throw_if_stopped();
  std::packaged_task<decltype(request())()> task([request, how = retry_settings_for_helper()] {
    const RetryScope scope(how);
    return request();
  });
  auto result = task.get_future();
  std::thread(std::move(task)).detach();
  while (result.wait_for(std::chrono::milliseconds(50)) != std::future_status::ready) check_for_stop();
  return result.get();
}

/// Attempts `request` until it throws no TransientError.
template <class Request>
auto retrying(const Request& request, const std::function<FailureScope()>& look = {}) {
  for (Retry retry;;) {
    try {
      return attempt(request);
    } catch (const TransientError& error) {
      retry.after(error, look);
    }
  }
}

/// Counts a file that the work goes on without. Gives up if they are too many to be chance.
void count_lost_file(const Error& error);

}  // namespace lumi_pack::io
