#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string_view>

namespace lumi_pack {

struct Progress {
  std::string_view stage;  ///< "listing", "packing", "verifying" and so on.
  std::uint64_t files = 0;
  std::uint64_t total_files = 0;  ///< 0 while unknown.
  std::uint64_t bytes = 0;
  std::uint64_t total_bytes = 0;
};

/// Called on the caller's thread, about ten times a second and when a stage ends. If it throws, the work
/// stops, nothing is published, and the exception reaches the caller.
using ProgressHandler = std::function<void(const Progress&)>;

/// A ProgressHandler that writes to standard error: a bar with the rate and time left on a terminal, and
/// otherwise a plain line every 30 seconds. Copies share one bar, which the last of them erases.
class ProgressBar {
 public:
  ProgressBar();
  void operator()(const Progress& progress) const;

 private:
  class Impl;
  std::shared_ptr<Impl> impl_;
};

}  // namespace lumi_pack
