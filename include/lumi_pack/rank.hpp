#pragma once

#include <string>

namespace lumi_pack {

/// This process's place in a job.
struct Rank {
  int rank = 0;
  int world_size = 1;
  std::string source;  ///< Where the numbers came from, for the log. Empty without a launcher.
};

/// Reads the variables of torchrun, Open MPI, Cray PMI and srun, in that order of trust. A batch script that
/// does not call srun is one process. Throws UsageError if the variables contradict themselves.
[[nodiscard]] Rank find_rank();

/// This process's share of the cores: those that its affinity mask and cgroup quota allow, divided among the
/// local ranks that have the same mask.
[[nodiscard]] int default_threads();

}  // namespace lumi_pack
