// A failed request is tried again at once, and then about once a second until the work's patience is spent.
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
constexpr Seconds default_patience{1.5};
constexpr Seconds proof_of_damage{4};
constexpr milliseconds between_outages{10'000};
// When one of Lustre's targets is away, many files fail while their neighbours read.
constexpr int max_lone_files = 4;
constexpr int max_lost_files = 16;

void sleep_until(std::chrono::steady_clock::time_point end) {
  while (std::chrono::steady_clock::now() < end) {
    keep_waiting();
    std::this_thread::sleep_until(std::min(end, std::chrono::steady_clock::now() + tick_pause));
  }
}

}  // namespace

Retry::~Retry() {
  if (counted_in_ != nullptr) --counted_in_->waiting;
}

bool Retry::is_lasting() const { return failures_ >= quick_failures; }

bool Retry::is_damage(bool time_is_up, const std::atomic<Blame>* known) const {
  if (blame_ == Blame::storage) return false;
  if (known != nullptr && *known == blame_) return true;
  if (blame_ == Blame::wide_range) return time_is_up;
  if (!time_is_up && Clock::now() - blamed_since_ < proof_of_damage) return false;
  if (blame_ == Blame::small_range) return true;
  Patience* patience = waiting().patience.get();
  if (patience == nullptr || !patience->spares_files) return false;
  if (patience->waiting + patience->lone_files > max_lone_files) return false;
  ++patience->lone_files;
  return true;
}

void Retry::announce(const Trouble& trouble) {
  Patience* patience = waiting().patience.get();
  if (patience == nullptr) return;
  const std::int64_t now = duration_cast<milliseconds>(Clock::now().time_since_epoch()).count();
  const bool was_quiet = patience->quiet_until_ms.exchange(now + between_outages.count()) <= now;
  if (counted_in_ != nullptr) return;
  counted_in_ = patience;
  if (patience->waiting++ == 0 && was_quiet) {
    warn(fmt::format("{}; trying again for up to {:g} s", trouble.what(), patience->seconds));
  }
}

void Retry::after(const Trouble& trouble, const std::function<Blame()>& look, std::atomic<Blame>* known) {
  if (failures_++ == 0) first_failure_ = Clock::now();
  const Seconds patience = waiting().patience ? Seconds(waiting().patience->seconds) : default_patience;
  const Seconds left = patience - (Clock::now() - first_failure_);
  const bool may_be_damage = trouble.may_be_damage && look;
  if (failures_ > quick_failures) {
    if (may_be_damage && is_damage(left.count() <= 0, known)) {
      if (known != nullptr) *known = blame_;
      throw IoError(trouble.what());
    }
    if (left.count() <= 0) {
      give_up(fmt::format("{}; the storage did not come back within retry_seconds={:g}", trouble.what(),
                          patience.count()));
    }
    announce(trouble);
  }
  Seconds pause = std::min(milliseconds(1 << std::min(2 * (failures_ - 1), 10)), longest_pause);
  pause = std::max<Seconds>(pause, trouble.retry_after);
  pause = std::min(pause, std::max<Seconds>(left, milliseconds(16)));
  sleep_until(Clock::now() + duration_cast<Clock::duration>(pause));
  if (!is_lasting()) return;
  const Blame blame = may_be_damage ? look() : Blame::storage;
  if (std::exchange(blame_, blame) != blame) blamed_since_ = Clock::now();
}

void count_lost_file(const Error& error) {
  Patience* patience = waiting().patience.get();
  if (patience == nullptr || !patience->spares_files || ++patience->lost_files <= max_lost_files) return;
  give_up(
      fmt::format("{}; more than {} files that were listed cannot be read now, so the source is changing "
                  "or failing; run the command again",
                  error.what(), max_lost_files));
}

}  // namespace lumi_pack::io
