// Long work that Python's signal handlers can stop, even while a read hangs. The work runs on a thread of its
// own, and the calling thread only waits, runs the handlers and draws the bar. If a handler raises, the work
// is told to stop at its next report. If it does not get there in time, it is left to do so by itself.
#pragma once

#include <condition_variable>
#include <future>
#include <mutex>
#include <optional>
#include <thread>

#include "bindings.hpp"
#include "lumi_pack/progress.hpp"

namespace lumi_pack::python {

class Reports {
 public:
  /// For the working thread. It waits for an answer, so a signal that came before stops the work here.
  void send(const Progress& progress) {
    std::unique_lock lock(mutex_);
    report_ = progress;
    changed_.notify_all();
    changed_.wait(lock, [&] { return !report_ || stopped_; });
    if (stopped_) throw std::runtime_error("stopped");
  }
  void finish() { set(finished_); }

  /// For the calling thread. Returns when the work has finished, or throws what a handler raised.
  void attend(const ProgressHandler& bar) try {
    std::unique_lock lock(mutex_);
    while (!finished_) {
      changed_.wait_for(lock, std::chrono::milliseconds(100), [&] { return report_ || finished_; });
      const std::optional<Progress> report = report_;
      lock.unlock();
      if (bar && report) bar(*report);
      check_signals();
      lock.lock();
      if (report) report_.reset();
      changed_.notify_all();
    }
  } catch (...) {
    set(stopped_);
    std::unique_lock lock(mutex_);
    changed_.wait_for(lock, std::chrono::milliseconds(700), [&] { return finished_; });
    throw;
  }

 private:
  void set(bool& flag) {
    const std::scoped_lock lock(mutex_);
    flag = true;
    changed_.notify_all();
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::optional<Progress> report_;
  bool stopped_ = false;
  bool finished_ = false;
};

/// `work` takes a ProgressHandler, and must own all else that it uses.
template <class Work>
auto with_progress(bool show, Work work) {
  return without_gil([&] {
    const auto reports = std::make_shared<Reports>();
    std::packaged_task task([reports, work]() mutable {
      return work([&](const Progress& progress) { reports->send(progress); });
    });
    auto result = task.get_future();
    std::thread([reports, task = std::move(task)]() mutable {
      task();
      reports->finish();
    }).detach();
    reports->attend(show ? ProgressHandler(ProgressBar()) : nullptr);
    return result.get();
  });
}

}  // namespace lumi_pack::python
