#pragma once

#include <cstdint>

#include "io/storage/retry_settings.hpp"

namespace lumi_pack::load {

/// Call it for each sample of a long loop or sort. Now and then it lets signal handlers run, which may throw.
class Ticker {
 public:
  void operator()() {
    if (++calls_ % calls_between_checks == 0) io::check_for_stop();
  }

 private:
  static constexpr std::uint32_t calls_between_checks = 1 << 17;
  std::uint32_t calls_ = 0;
};

}  // namespace lumi_pack::load
