#include "io/storage/patience.hpp"

#include <utility>

namespace lumi_pack::io {
namespace {

thread_local const Waiting* current = nullptr;

}  // namespace

Patience::Patience(double seconds, bool spares_files) : seconds(seconds), spares_files(spares_files) {
  if (!(seconds >= 0)) throw UsageError("retry_seconds must be 0 or more");
}

void Patience::stop(std::exception_ptr cause) {
  std::call_once(once_, [&] {
    cause_ = std::move(cause);
    stopped_ = true;
  });
}

void Patience::throw_if_stopped() const {
  if (stopped_) std::rethrow_exception(cause_);
}

WaitingScope::WaitingScope(Waiting waiting)
    : waiting_(std::move(waiting)), outer_(std::exchange(current, &waiting_)) {}

WaitingScope::~WaitingScope() { current = outer_; }

const Waiting& waiting() {
  static const Waiting& none = *new Waiting;  // Never destroyed: threads may read while the process exits.
  return current != nullptr ? *current : none;
}

Waiting waiting_of_helper() { return {.patience = waiting().patience}; }

void keep_waiting() {
  const Waiting& how = waiting();
  if (!how.patience) return;
  how.patience->throw_if_stopped();
  try {
    if (how.tick) how.tick();
  } catch (...) {
    how.patience->stop(std::current_exception());
    throw;
  }
}

void give_up(const std::string& message) {
  if (!waiting().patience) throw IoError(message);
  waiting().patience->stop(std::make_exception_ptr(Outage(message)));
  throw Outage(message);
}

}  // namespace lumi_pack::io
