#include "lumi_pack/rank.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <fstream>
#include <sstream>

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

// `srun --pty` gives task 0 a terminal. An srun that is started from there inherits the variable, but its
// tasks have none. So the processes from this one up to Slurm's own say where it runs.
enum class Terminal {
  none,
  of_task,   // srun started a program on it, which the other tasks may run too, or not if it is a shell.
  of_shell,  // A shell gave the program a process group of its own, so it was typed, and runs alone.
};

Terminal srun_terminal() {
  if (variable("SLURM_PTY_PORT").empty() || number_in("SLURM_PROCID") != 0) return Terminal::none;
  Terminal found = Terminal::none;
  for (int process = ::getpid(); process > 1;) {
    std::string line;
    std::getline(std::ifstream(fmt::format("/proc/{}/stat", process)), line);
    if (line.empty() || line.find("(slurmstepd") != line.npos) break;
    std::istringstream fields(line.substr(line.rfind(')') + 1));
    char state = 0;
    int group = 0;
    int session = 0;
    int terminal = 0;
    if (!(fields >> state >> process >> group >> session >> terminal)) break;
    if (terminal != 0 && group != session) return Terminal::of_shell;
    if (terminal != 0) found = Terminal::of_task;
  }
  return found;
}

}  // namespace

bool load::is_in_pty_shell() { return srun_terminal() == Terminal::of_shell; }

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
    if (!launcher.set_by_srun || !variable("MPI_LOCALNRANKS").empty() || world_size == 1) return found;
    const Terminal terminal = srun_terminal();
    if (terminal == Terminal::of_shell)
      return {0, 1, "the shell of srun --pty, whose other tasks do not run this"};
    if (terminal == Terminal::of_task) {
      throw UsageError(fmt::format(
          "under srun --pty, this task cannot tell whether the other {} run too, and alone it would get only "
          "a share of the data. Leave out --pty, or give world_size=1 if it is alone",
          world_size - 1));
    }
    return found;
  }
  return {};
}

}  // namespace lumi_pack
