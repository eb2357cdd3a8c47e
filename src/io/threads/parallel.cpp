#include "io/threads/parallel.hpp"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <filesystem>
#include <fstream>
#include <future>
#include <mutex>
#include <sstream>
#include <string>
#include <thread>
#include <vector>

#include "io/storage/retry_settings.hpp"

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

// The folders of this process's cgroup for one controller, from the root down.
std::vector<std::filesystem::path> groups_of(const std::string& controller) {
  std::vector<std::filesystem::path> found;
  std::ifstream groups("/proc/self/cgroup");
  for (std::string number, controllers, path; std::getline(groups, number, ':') &&
                                              std::getline(groups, controllers, ':') &&
                                              std::getline(groups, path);) {
    if (!controllers.empty() && ("," + controllers + ",").find("," + controller + ",") == std::string::npos)
      continue;
    std::filesystem::path group = std::filesystem::path("/sys/fs/cgroup") / controllers;
    for (const auto& part : std::filesystem::path(path)) {
      if (part != "/") group /= part;
      found.push_back(group);
    }
  }
  return found;
}

// In a list such as "0-3,8".
int cores_listed_in(const std::filesystem::path& file) {
  int cores = 0;
  std::ifstream list(file);
  for (std::string item; std::getline(list, item, ',');) {
    int first = 0;
    int last = 0;
    std::istringstream range(item);
    if (range >> first) cores += range.get() == '-' && range >> last ? last - first + 1 : 1;
  }
  return cores;
}

}  // namespace

int affinity_cores() {
  cpu_set_t mask;
  if (::sched_getaffinity(0, sizeof mask, &mask) == 0) return CPU_COUNT(&mask);
  return static_cast<int>(std::max(1U, std::thread::hardware_concurrency()));
}

int cpuset_cores() {
  int least = static_cast<int>(std::max(1L, ::sysconf(_SC_NPROCESSORS_ONLN)));
  for (const std::filesystem::path& group : groups_of("cpuset")) {
    for (const char* name : {"cpuset.cpus.effective", "cpuset.effective_cpus"}) {
      if (const int cores = cores_listed_in(group / name)) least = std::min(least, cores);
    }
  }
  return least;
}

std::optional<int> quota_cores() {
  std::optional<int> least;
  // A quota on any enclosing group binds too.
  for (const std::filesystem::path& group : groups_of("cpu")) {
    if (const auto quota = quota_in(group)) least = std::min(*quota, least.value_or(*quota));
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
    std::vector<std::future<void>> others;
    for (std::size_t i = 1; i < std::min<std::size_t>(threads, count); ++i) {
      others.push_back(std::async(std::launch::async, [&, how = retry_settings_for_helper()] {
        const RetryScope scope(how);
        run(false);
      }));
    }
    run(true);
    for (const std::future<void>& other : others) {
      while (other.wait_for(std::chrono::milliseconds(100)) != std::future_status::ready) check_for_stop();
    }
  }
  if (error) std::rethrow_exception(error);
}

}  // namespace lumi_pack::io
