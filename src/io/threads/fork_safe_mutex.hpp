#pragma once

#include <mutex>

namespace lumi_pack::io {

/// A mutex for state that a forked child goes on using. A fork waits until no thread holds one, so the child
/// finds each unlocked and what it guards whole. While holding one, take no other, and make or destroy none.
class ForkSafeMutex {
 public:
  ForkSafeMutex();
  ~ForkSafeMutex();

  void lock() { mutex_.lock(); }
  void unlock() { mutex_.unlock(); }

 private:
  std::mutex mutex_;
};

}  // namespace lumi_pack::io
