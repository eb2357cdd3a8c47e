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
/// does not call srun is one process, and so is what is typed into the shell of `srun --pty`. Throws
/// UsageError if the variables contradict themselves, and for task 0 of `srun --pty`, which may be alone.
[[nodiscard]] Rank find_rank();

struct ThreadShare {
  int threads = 1;
  std::string reason;  ///< Such as "8 ranks share 56 cores on this node".
};

/// This process's share of the cores: its whole affinity mask if the job has that many cores for each rank on
/// this node, and otherwise an equal part. Give the `world_size` if no launcher's variables tell it.
[[nodiscard]] ThreadShare find_threads(int world_size = 1);

/// `find_threads().threads`.
[[nodiscard]] int default_threads();

}  // namespace lumi_pack
