#include "lumi_pack/rank.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <array>

#include "load/launchers.hpp"
#include "lumi_pack/error.hpp"

namespace lumi_pack {
namespace {

using load::number_in;
using load::variable;

struct Launcher {
  const char* name;
  const char* rank;
  const char* world_size;
  bool set_by_srun;
};

// In order of trust. Under torchrun, Slurm's variables number nodes. SLURM_NTASKS is not used: it is set in a
// batch script too, which is one process.
constexpr std::array launchers{
    Launcher{"torchrun", "RANK", "WORLD_SIZE", false},
    Launcher{"Open MPI", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", false},
    Launcher{"PMI", "PMI_RANK", "PMI_SIZE", true},
    Launcher{"srun", "SLURM_PROCID", "SLURM_STEP_NUM_TASKS", true},
};

bool may_be_pty_task() { return !variable("SLURM_PTY_PORT").empty() && number_in("SLURM_PROCID") == 0; }

}  // namespace

// A nested srun inherits the variable, but its tasks have no terminal. A program that `srun --pty` starts by
// itself has one, and runs in every task. Only an interactive shell gives it a process group of its own.
bool load::is_in_pty_shell() {
  if (!may_be_pty_task() || ::getpgrp() == ::getsid(0)) return false;
  const int terminal = ::open("/dev/tty", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
  return terminal >= 0 && ::close(terminal) == 0;
}

Rank find_rank() {
  for (const Launcher& launcher : launchers) {
    if (variable(launcher.rank).empty() || variable(launcher.world_size).empty()) continue;
    const int rank = number_in(launcher.rank).value_or(-1);
    const int world_size = number_in(launcher.world_size).value_or(0);
    if (rank < 0 || rank >= world_size) {
      throw UsageError(fmt::format("{}={} and {}={} are not a rank and a world size", launcher.rank,
                                   variable(launcher.rank), launcher.world_size,
                                   variable(launcher.world_size)));
    }
    Rank found{rank, world_size,
               fmt::format("{} and {} ({})", launcher.rank, launcher.world_size, launcher.name)};
    // MPICH's own launcher sets PMI's variables too.
    if (launcher.set_by_srun && variable("MPI_LOCALNRANKS").empty() && world_size > 1 && may_be_pty_task()) {
      if (load::is_in_pty_shell())
        return {0, 1, "the shell of srun --pty, whose other tasks do not run this"};
      found.source += fmt::format(
          "; warning: under srun --pty this process may be alone, and would then read only "
          "1/{} of the data, unless it is given world_size=1",
          world_size);
    }
    return found;
  }
  return {};
}

}  // namespace lumi_pack
