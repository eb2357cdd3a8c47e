#pragma once

#include <cstddef>
#include <functional>
#include <optional>

namespace lumi_pack::io {

/// The cores in this process's affinity mask.
[[nodiscard]] int affinity_cores();

/// The cores that its cgroup may run on, whatever its own mask. Without a cgroup, those of the machine.
[[nodiscard]] int cpuset_cores();

/// The cores' worth of time that its cgroup allows, rounded up, if there is a quota.
[[nodiscard]] std::optional<int> quota_cores();

/// The smaller of its mask and its quota.
[[nodiscard]] int usable_cores();

/// Calls `work` for each number below `count`, on up to `threads` threads of which the caller's is one.
/// After a throw no more calls start, and the exception of the lowest number reaches the caller.
/// `tick` is called on the caller's thread between its calls, and may throw too.
/// The threads wait for storage as the caller does.
void parallel_for(std::size_t count, int threads, const std::function<void(std::size_t)>& work,
                  const std::function<void()>& tick = {});

}  // namespace lumi_pack::io
