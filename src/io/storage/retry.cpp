// A failed request is tried again at once, and then about once a second until the work's budget is spent.
// The hard part is to tell an outage from damage, since both give EIO. After each failure we look at what
// else can be read. Only if the same little piece goes on failing for seconds, while its surroundings read,
// is it damage. Every look is followed by another attempt, so an outage that ends just then is not misjudged.
#include "io/storage/retry.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "io/messages/log.hpp"

namespace lumi_pack::io {
namespace {

using std::chrono::milliseconds;
using Seconds = std::chrono::duration<double>;

// Lustre clients before 2.15.3 can fail a read that works a moment later.
constexpr int quick_failures = 3;
constexpr milliseconds longest_pause{1000};
constexpr milliseconds tick_pause{50};
constexpr Seconds default_budget{1.5};
constexpr Seconds proof_of_damage{4};
constexpr milliseconds between_outages{10'000};
// When one of Lustre's targets is away, many files fail while their neighbours read.
constexpr int max_lone_files = 4;
constexpr int max_lost_files = 16;

void sleep_until(std::chrono::steady_clock::time_point end) {
  while (std::chrono::steady_clock::now() < end) {
    check_for_stop();
    std::this_thread::sleep_until(std::min(end, std::chrono::steady_clock::now() + tick_pause));
  }
}

}  // namespace

Retry::~Retry() {
  if (counted_in_ != nullptr) --counted_in_->waiting;
}

bool Retry::is_lasting() const { return failures_ >= quick_failures; }

bool Retry::is_damage(bool time_is_up, const std::atomic<FailureScope>* known) const {
  if (scope_ == FailureScope::storage) return false;
  if (known != nullptr && *known == scope_) return true;
  if (scope_ == FailureScope::wide_range) return time_is_up;
  if (!time_is_up && Clock::now() - scope_since_ < proof_of_damage) return false;
  if (scope_ == FailureScope::small_range) return true;
  RetryBudget* budget = retry_settings().budget.get();
  if (budget == nullptr || !budget->spares_files) return false;
  if (budget->waiting + budget->lone_files > max_lone_files) return false;
  ++budget->lone_files;
  return true;
}

void Retry::announce(const TransientError& error) {
  RetryBudget* budget = retry_settings().budget.get();
  if (budget == nullptr) return;
  const std::int64_t now = duration_cast<milliseconds>(Clock::now().time_since_epoch()).count();
  const bool was_quiet = budget->quiet_until_ms.exchange(now + between_outages.count()) <= now;
  if (counted_in_ != nullptr) return;
  counted_in_ = budget;
  if (budget->waiting++ == 0 && was_quiet) {
    warn(fmt::format("{}; trying again for up to {:g} s", error.what(), budget->seconds));
  }
}

void Retry::after(const TransientError& error, const std::function<FailureScope()>& look,
                  std::atomic<FailureScope>* known) {
  if (failures_++ == 0) first_failure_ = Clock::now();
  const Seconds budget = retry_settings().budget ? Seconds(retry_settings().budget->seconds) : default_budget;
  const Seconds left = budget - (Clock::now() - first_failure_);
  const bool may_be_damage = error.may_be_damage && look;
  if (failures_ > quick_failures) {
    if (may_be_damage && is_damage(left.count() <= 0, known)) {
      if (known != nullptr) *known = scope_;
      throw IoError(error.what());
    }
    if (left.count() <= 0) {
      give_up(fmt::format("{}; the storage did not come back within retry_seconds={:g}", error.what(),
                          budget.count()));
    }
    announce(error);
  }
  Seconds pause = std::min(milliseconds(1 << std::min(2 * (failures_ - 1), 10)), longest_pause);
  pause = std::max<Seconds>(pause, error.retry_after);
  pause = std::min(pause, std::max<Seconds>(left, milliseconds(16)));
  sleep_until(Clock::now() + duration_cast<Clock::duration>(pause));
  if (!is_lasting()) return;
  const FailureScope scope = may_be_damage ? look() : FailureScope::storage;
  if (std::exchange(scope_, scope) != scope) scope_since_ = Clock::now();
}

void count_lost_file(const Error& error) {
  RetryBudget* budget = retry_settings().budget.get();
  if (budget == nullptr || !budget->spares_files || ++budget->lost_files <= max_lost_files) return;
  give_up(
      fmt::format("{}; more than {} files that were listed cannot be read now, so the source is changing "
                  "or failing; run the command again",
                  error.what(), max_lost_files));
}

}  // namespace lumi_pack::io
