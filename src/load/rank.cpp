#include "lumi_pack/rank.hpp"

#include <fmt/format.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <optional>
#include <sstream>
#include <thread>

#include "io/parallel.hpp"
#include "lumi_pack/error.hpp"

namespace lumi_pack {
namespace {

struct Launcher {
  const char* name;
  const char* rank;
  const char* world_size;
  const char* local_size;
};

// In order of trust. Under torchrun, Slurm's variables number nodes. SLURM_NTASKS is not used: it is set in a
// batch script too, which is one process.
constexpr std::array launchers{
    Launcher{"torchrun", "RANK", "WORLD_SIZE", "LOCAL_WORLD_SIZE"},
    Launcher{"Open MPI", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE"},
    Launcher{"PMI", "PMI_RANK", "PMI_SIZE", "PMI_LOCAL_SIZE"},
    Launcher{"srun", "SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_STEP_TASKS_PER_NODE"},
};

std::string_view variable(const char* name) {
  const char* value = std::getenv(name);
  return value ? value : "";
}

std::optional<int> number(const char* name) {
  const std::string_view text = variable(name);
  int value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(value) : std::nullopt;
}

// A plain number, or Slurm's list for all nodes, such as "8(x2),4".
int ranks_on_this_node(const Launcher& launcher) {
  int node = number("SLURM_NODEID").value_or(0);
  int ranks = 1;
  std::istringstream list{std::string(variable(launcher.local_size))};
  for (std::string item; node >= 0 && std::getline(list, item, ',');) {
    ranks = std::max(1L, std::strtol(item.c_str(), nullptr, 10));
    const std::size_t times = item.find('x');
    node -= times == item.npos ? 1 : std::strtol(item.c_str() + times + 1, nullptr, 10);
  }
  return ranks;
}

bool has_variable(pid_t process, std::string_view name) {
  std::ifstream environment(fmt::format("/proc/{}/environ", process));
  for (std::string entry; std::getline(environment, entry, '\0');) {
    if (entry.starts_with(name) && entry[name.size()] == '=') return true;
  }
  return false;
}

pid_t parent_of(pid_t process) {
  std::ifstream status(fmt::format("/proc/{}/status", process));
  for (std::string line; std::getline(status, line);) {
    if (line.starts_with("PPid:")) return std::strtol(line.c_str() + 5, nullptr, 10);
  }
  return 0;
}

// The cores that the launcher had to deal out on this node. It is the nearest ancestor that has no rank.
int launcher_cores(const Launcher& launcher) {
  pid_t process = ::getppid();
  while (process > 0 && has_variable(process, launcher.rank)) process = parent_of(process);
  cpu_set_t mask;
  int cores = static_cast<int>(std::thread::hardware_concurrency());
  if (process > 0 && ::sched_getaffinity(process, sizeof mask, &mask) == 0) cores = CPU_COUNT(&mask);
  cores = std::max(cores, io::affinity_cores());
  const bool is_slurm = &launcher == &launchers.back();
  return is_slurm ? std::min(cores, number("SLURM_CPUS_ON_NODE").value_or(cores)) : cores;
}

}  // namespace

Rank find_rank() {
  for (const Launcher& launcher : launchers) {
    if (variable(launcher.rank).empty() || variable(launcher.world_size).empty()) continue;
    const int rank = number(launcher.rank).value_or(-1);
    const int world_size = number(launcher.world_size).value_or(0);
    if (rank < 0 || rank >= world_size) {
      throw UsageError(fmt::format("{}={} and {}={} are not a rank and a world size", launcher.rank,
                                   variable(launcher.rank), launcher.world_size,
                                   variable(launcher.world_size)));
    }
    return {rank, world_size,
            fmt::format("{} and {} ({})", launcher.rank, launcher.world_size, launcher.name)};
  }
  return {};
}

int default_threads() {
  // Ranks with masks of their own get their whole masks, since the launcher's cores are then enough for all.
  for (const Launcher& launcher : launchers) {
    const int ranks = ranks_on_this_node(launcher);
    if (ranks == 1) continue;
    const int cores = launcher_cores(launcher);
    const int shared = std::min(cores, io::quota_cores().value_or(cores));
    return std::clamp(shared / ranks, 1, io::affinity_cores());
  }
  return io::usable_cores();
}

}  // namespace lumi_pack
