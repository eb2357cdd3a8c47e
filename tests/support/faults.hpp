#pragma once

#include "io/local/system.hpp"

namespace lumi_pack::test {

/// Puts the real system calls back at the end of a test that replaces some.
struct RestoreSystemCalls {
  ~RestoreSystemCalls() { io::system_calls() = {}; }
};

}  // namespace lumi_pack::test
