// How many decoding threads a rank should start. Its affinity mask may be its own, or shared with the other
// ranks of the node, and no launcher says which. Counting settles it: the job's cores on this node, divided
// by its ranks here, are the share of each, and a mask no larger than that is used whole. Nothing is read
// from other processes, so a container changes nothing. Where a number is unknown we err towards more
// threads, which costs a few percent, while too few cost most of the speed.
#include <fmt/format.h>

#include <algorithm>
#include <sstream>

#include "io/messages/text.hpp"
#include "io/threads/parallel.hpp"
#include "load/launchers.hpp"
#include "lumi_pack/error.hpp"
#include "lumi_pack/rank.hpp"

namespace lumi_pack {
namespace {

using load::number_in;
using load::variable;

// From Slurm's list for all nodes, such as "8(x2),4".
int tasks_on_this_node() {
  int node = number_in("SLURM_NODEID").value_or(0);
  int tasks = 1;
  std::istringstream list{std::string(variable("SLURM_STEP_TASKS_PER_NODE"))};
  for (std::string item; node >= 0 && std::getline(list, item, ',');) {
    tasks = std::max(1L, std::strtol(item.c_str(), nullptr, 10));
    const std::size_t times = item.find('x');
    node -= times == item.npos ? 1 : std::strtol(item.c_str() + times + 1, nullptr, 10);
  }
  return tasks;
}

int launched_ranks() {
  try {
    // Lightning's launcher sets no RANK.
    const int lightning = number_in("LOCAL_RANK") ? number_in("WORLD_SIZE").value_or(1) : 1;
    return std::max(find_rank().world_size, lightning);
  } catch (const UsageError&) {
    return 1;
  }
}

int ranks_on_this_node(int world_size) {
  if (world_size == 1) return 1;
  // Where Slurm started every rank, it knows better than a LOCAL_WORLD_SIZE that the job script exported.
  const bool slurm_knows = !variable("SLURM_STEP_TASKS_PER_NODE").empty() && !load::is_in_pty_shell();
  if (slurm_knows && number_in("SLURM_STEP_NUM_TASKS") == world_size) return tasks_on_this_node();
  for (const char* name : {"LOCAL_WORLD_SIZE", "LOCAL_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS",
                           "PMI_LOCAL_SIZE"}) {
    if (const auto ranks = number_in(name)) return std::clamp(*ranks, 1, world_size);
  }
  // Lightning's launcher and mp.spawn give no local size. Ranks that meet on loopback are on one node.
  const std::string_view meeting = variable("MASTER_ADDR");
  if (meeting == "localhost" || meeting.starts_with("127.") || meeting == "::1") return world_size;
  const int nodes = number_in("SLURM_JOB_NUM_NODES").value_or(0);
  return nodes > 0 ? std::max(1, world_size / nodes) : 1;
}

}  // namespace

ThreadShare find_threads(int world_size) {
  const int mask = io::affinity_cores();
  const int ranks = ranks_on_this_node(std::max(world_size, launched_ranks()));
  const int cores = std::max(1, number_in("SLURM_CPUS_ON_NODE").value_or(std::max(mask, io::cpuset_cores())));
  // A mask that is too small to go round, and is not all that the job has, must be one of several.
  const bool own_mask = ranks == 1 || mask <= cores / ranks || (mask < ranks && mask < cores);
  ThreadShare share{mask, fmt::format("it has {} to itself", io::count_text(mask, "core"))};
  if (!own_mask) {
    share = {std::max(1, cores / ranks),
             fmt::format("{} ranks share {} on this node", ranks, io::count_text(cores, "core"))};
  }
  // A quota over ranks with masks of their own may well be each one's own.
  if (const auto quota = io::quota_cores()) {
    const int allowed = std::max(1, own_mask ? *quota : *quota / ranks);
    if (allowed < share.threads) {
      share = {allowed, fmt::format("a cgroup quota allows the time of {}", io::count_text(*quota, "core"))};
    }
  }
  return share;
}

int default_threads() { return find_threads().threads; }

}  // namespace lumi_pack
