#include "pack/plan/shared_listing.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <optional>
#include <random>
#include <thread>
#include <utility>

#include "dataset/format/saved_catalog.hpp"
#include "io/local/output_file.hpp"
#include "io/local/paths.hpp"
#include "io/storage/storage.hpp"

namespace lumi_pack::packing {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

constexpr auto heartbeat = 1s;
constexpr auto presumed_dead = 10s;

void touch(const fs::path& path) { ::utimensat(AT_FDCWD, path.c_str(), nullptr, 0); }

// Says, by a folder whose time it keeps fresh, that this task is listing.
class Claim {
 public:
  explicit Claim(fs::path path) : path_(std::move(path)) {}
  ~Claim() { ::rmdir(path_.c_str()); }

 private:
  fs::path path_;
  std::jthread beating_{[this](const std::stop_token& stop) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    while (!stop.stop_requested()) {
      touch(path_);
      std::condition_variable_any().wait_for(lock, stop, heartbeat, [] { return false; });
    }
  }};
};

std::optional<layout::Catalog> saved_in(const fs::path& file) {
  try {
    const io::Bytes bytes = io::read_file(file, UINT64_MAX);
    dataset::ColumnReader in(dataset::unseal(bytes));
    return dataset::read_saved_catalog(in);
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace

layout::Catalog shared_listing(const fs::path& file, const io::Audience& audience,
                               const std::function<layout::Catalog()>& list,
                               const std::function<void()>& tick) {
  const fs::path claim_path = file.string() + "-claim";
  // Each waiter has a patience of its own, so that the first to lose it renews the claim before the rest do.
  const auto patience = presumed_dead + std::chrono::milliseconds(std::random_device()() % 5000);
  fs::file_time_type last_beat;
  auto last_change = std::chrono::steady_clock::now();
  for (auto pause = 10ms;; pause = std::min(2 * pause, 500ms)) {
    if (auto saved = saved_in(file)) return std::move(*saved);
    if (::mkdir(claim_path.c_str(), 0777) == 0) break;
    if (errno != EEXIST) io::fail(claim_path, "create", errno);
    std::error_code ignored;
    const auto now = std::chrono::steady_clock::now();
    if (const auto beat = fs::last_write_time(claim_path, ignored); std::exchange(last_beat, beat) != beat) {
      last_change = now;
    }
    if (now - last_change > patience) break;
    tick();
    std::this_thread::sleep_for(pause);
  }
  const Claim claim(claim_path);
  if (auto saved = saved_in(file)) return std::move(*saved);
  layout::Catalog catalog = list();
  dataset::ColumnWriter out;
  dataset::write_catalog(catalog, out);
  io::publish_file(file, dataset::seal(out.take()), audience.file_mode(file.parent_path()));
  return catalog;
}

}  // namespace lumi_pack::packing
