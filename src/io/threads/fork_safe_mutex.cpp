#include "io/threads/fork_safe_mutex.hpp"

#include <pthread.h>

#include <unordered_set>

namespace lumi_pack::io {
namespace {

struct Registry {
  std::mutex mutex;
  std::unordered_set<ForkSafeMutex*> members;
};

void lock_all();
void unlock_all();

// Never destroyed: members may outlive static destruction.
Registry& registry() {
  static Registry& instance = *[] {
    ::pthread_atfork(lock_all, unlock_all, unlock_all);
    return new Registry;
  }();
  return instance;
}

void lock_all() {
  registry().mutex.lock();
  for (ForkSafeMutex* member : registry().members) member->lock();
}

void unlock_all() {
  for (ForkSafeMutex* member : registry().members) member->unlock();
  registry().mutex.unlock();
}

}  // namespace

ForkSafeMutex::ForkSafeMutex() {
  const std::scoped_lock lock(registry().mutex);
  registry().members.insert(this);
}

ForkSafeMutex::~ForkSafeMutex() {
  const std::scoped_lock lock(registry().mutex);
  registry().members.erase(this);
}

}  // namespace lumi_pack::io
