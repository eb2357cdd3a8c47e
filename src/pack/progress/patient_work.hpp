#pragma once

#include "io/storage/patience.hpp"
#include "lumi_pack/progress.hpp"

namespace lumi_pack::packing {

/// Calls `work` with a handler that stands for `progress`, and lets it wait so long for storage. The handler
/// is called during those waits too, and when it throws, the waits of all threads end.
template <class Work>
auto with_patience(double retry_seconds, const ProgressHandler& progress, Work&& work) {
  const auto patience = std::make_shared<io::Patience>(retry_seconds, true);
  Progress last{"opening"};
  const ProgressHandler relay = [&](const Progress& now) {
    last = now;
    try {
      if (progress) progress(now);
    } catch (...) {
      patience->stop(std::current_exception());
      throw;
    }
  };
  return io::patiently({patience, [&] { relay(last); }}, [&] { return work(relay); });
}

}  // namespace lumi_pack::packing
