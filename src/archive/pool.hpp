#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "io/threads/fork_safe_mutex.hpp"

namespace lumi_pack::archive {

/// Handles of a library that serves one thread at a time. There are as many as have been in use at once.
template <class Handle>
class Pool {
 public:
  /// Calls `work` with a free handle, or with one made from `source`. If it throws, the handle is dropped.
  template <class Source, class Work>
  void use(const Source& source, const Work& work) {
    std::unique_ptr<Handle> handle = take();
    if (!handle) handle = std::make_unique<Handle>(source);
    work(*handle);
    const std::scoped_lock lock(mutex_);
    free_.push_back(std::move(handle));
  }

 private:
  std::unique_ptr<Handle> take() {
    const std::scoped_lock lock(mutex_);
    if (free_.empty()) return nullptr;
    std::unique_ptr<Handle> handle = std::move(free_.back());
    free_.pop_back();
    return handle;
  }

  io::ForkSafeMutex mutex_;
  std::vector<std::unique_ptr<Handle>> free_;
};

}  // namespace lumi_pack::archive
