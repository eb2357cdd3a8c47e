#pragma once

#include "io/storage/retry_settings.hpp"
#include "lumi_pack/progress.hpp"

namespace lumi_pack::packing {

/// Calls `work` with a handler that stands for `progress`, and lets it wait so long for storage. The handler
/// is called during those waits too, and when it throws, the waits of all threads end.
template <class Work>
auto with_retries_and_progress(double retry_seconds, const ProgressHandler& progress, Work&& work) {
  const auto budget = std::make_shared<io::RetryBudget>(retry_seconds, true);
  Progress last{"opening"};
  const ProgressHandler relay = [&](const Progress& now) {
    last = now;
    try {
      if (progress) progress(now);
    } catch (...) {
      budget->stop(std::current_exception());
      throw;
    }
  };
  return io::with_retries({budget, [&] { relay(last); }}, [&] { return work(relay); });
}

}  // namespace lumi_pack::packing
