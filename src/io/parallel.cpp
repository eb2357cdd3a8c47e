#include "io/parallel.hpp"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <filesystem>
#include <fstream>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

namespace lumi_pack::io {
namespace {

// cgroup v2 has both numbers in one file, and v1 has a file for each. "max" and -1 mean no quota.
std::optional<int> quota_in(const std::filesystem::path& group) {
  long quota = 0;
  long period = 0;
  if (!(std::ifstream(group / "cpu.max") >> quota >> period)) {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return static_cast<int>((quota + period - 1) / period);
}

}  // namespace

int affinity_cores() {
  cpu_set_t mask;
  if (::sched_getaffinity(0, sizeof mask, &mask) == 0) return CPU_COUNT(&mask);
  return static_cast<int>(std::max(1U, std::thread::hardware_concurrency()));
}

std::optional<int> quota_cores() {
  std::optional<int> least;
  std::ifstream groups("/proc/self/cgroup");
  for (std::string number, controllers, path; std::getline(groups, number, ':') &&
                                              std::getline(groups, controllers, ':') &&
                                              std::getline(groups, path);) {
    if (!controllers.empty() && ("," + controllers + ",").find(",cpu,") == std::string::npos) continue;
    // A quota on any enclosing group binds too.
    std::filesystem::path group = std::filesystem::path("/sys/fs/cgroup") / controllers;
    for (const auto& part : std::filesystem::path(path)) {
      if (part != "/") group /= part;
      if (const auto quota = quota_in(group)) least = std::min(*quota, least.value_or(*quota));
    }
  }
  return least;
}

int usable_cores() {
  const int cores = affinity_cores();
  return std::min(cores, quota_cores().value_or(cores));
}

void parallel_for(std::size_t count, int threads, const std::function<void(std::size_t)>& work,
                  const std::function<void()>& tick) {
  std::atomic<std::size_t> next = 0;
  std::mutex mutex;
  std::exception_ptr error;
  std::size_t error_at = count;
  const auto run = [&](bool is_caller) {
    for (std::size_t i = next++; i < count; i = next++) {
      try {
        work(i);
        if (is_caller && tick) tick();
      } catch (...) {
        next = count;
        const std::scoped_lock lock(mutex);
        if (i > error_at) return;
        error = std::current_exception();
        error_at = i;
      }
    }
  };
  {
    std::vector<std::jthread> others;
    for (std::size_t i = 1; i < std::min<std::size_t>(threads, count); ++i) others.emplace_back(run, false);
    run(true);
  }
  if (error) std::rethrow_exception(error);
}

}  // namespace lumi_pack::io
