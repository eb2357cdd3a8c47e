#include "io/storage/retry_settings.hpp"

#include <utility>

namespace lumi_pack::io {
namespace {

thread_local const RetrySettings* current = nullptr;

}  // namespace

RetryBudget::RetryBudget(double seconds, bool spares_files) : seconds(seconds), spares_files(spares_files) {
  if (!(seconds >= 0)) throw UsageError("retry_seconds must be 0 or more");
}

void RetryBudget::stop(std::exception_ptr cause) {
  std::call_once(once_, [&] {
    cause_ = std::move(cause);
    stopped_ = true;
  });
}

void RetryBudget::throw_if_stopped() const {
  if (stopped_) std::rethrow_exception(cause_);
}

RetryScope::RetryScope(RetrySettings settings)
    : settings_(std::move(settings)), outer_(std::exchange(current, &settings_)) {}

RetryScope::~RetryScope() { current = outer_; }

const RetrySettings& retry_settings() {
  // Never destroyed: threads may read while the process exits.
  static const RetrySettings& none = *new RetrySettings;
  return current != nullptr ? *current : none;
}

RetrySettings retry_settings_for_helper() { return {.budget = retry_settings().budget}; }

void check_for_stop() {
  const RetrySettings& how = retry_settings();
  if (!how.budget) return;
  how.budget->throw_if_stopped();
  try {
    if (how.tick) how.tick();
  } catch (...) {
    how.budget->stop(std::current_exception());
    throw;
  }
}

void give_up(const std::string& message) {
  if (!retry_settings().budget) throw IoError(message);
  retry_settings().budget->stop(std::make_exception_ptr(Outage(message)));
  throw Outage(message);
}

}  // namespace lumi_pack::io
