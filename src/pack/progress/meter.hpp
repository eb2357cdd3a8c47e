#pragma once

#include <atomic>
#include <chrono>
#include <thread>

#include "lumi_pack/progress.hpp"

namespace lumi_pack::packing {

/// Counts the work of one stage. Any thread may add, and the handler hears of it on the thread that made
/// this.
class Meter {
 public:
  Meter(const ProgressHandler& handler, std::string_view stage, std::uint64_t total_files = 0,
        std::uint64_t total_bytes = 0)
      : handler_(handler), stage_(stage), total_files_(total_files), total_bytes_(total_bytes) {}

  void add(std::uint64_t files, std::uint64_t bytes) {
    files_ += files;
    bytes_ += bytes;
    if (std::this_thread::get_id() == owner_ && Clock::now() >= due_) report();
  }
  void reach(std::uint64_t files) { add(files - files_, 0); }

  void report() {
    due_ = Clock::now() + std::chrono::milliseconds(100);
    if (handler_) handler_({stage_, files_, total_files_, bytes_, total_bytes_});
  }

 private:
  using Clock = std::chrono::steady_clock;

  const ProgressHandler& handler_;
  std::string_view stage_;
  std::uint64_t total_files_;
  std::uint64_t total_bytes_;
  std::atomic<std::uint64_t> files_ = 0;
  std::atomic<std::uint64_t> bytes_ = 0;
  std::thread::id owner_ = std::this_thread::get_id();
  Clock::time_point due_;
};

}  // namespace lumi_pack::packing
