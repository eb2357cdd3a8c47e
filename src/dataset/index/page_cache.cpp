#include "dataset/index/page_cache.hpp"

#include <mutex>

namespace lumi_pack::dataset {

std::shared_ptr<const void> PageCache::find(const Key& key) {
  const std::scoped_lock lock(mutex_);
  const auto found = by_key_.find(key);
  if (found == by_key_.end()) return nullptr;
  by_use_.splice(by_use_.begin(), by_use_, found->second);
  return found->second->value;
}

void PageCache::keep(const Key& key, std::shared_ptr<const void> value, std::size_t bytes) {
  std::list<Kept> dropped;  // A page has mutexes, which must not be destroyed under this one.
  const std::scoped_lock lock(mutex_);
  if (by_key_.contains(key)) return;
  by_use_.push_front({key, std::move(value), bytes});
  by_key_[key] = by_use_.begin();
  for (bytes_ += bytes; bytes_ > most_bytes && by_use_.size() > 1;) {
    dropped.splice(dropped.begin(), by_use_, std::prev(by_use_.end()));
    by_key_.erase(dropped.front().key);
    bytes_ -= dropped.front().bytes;
  }
}

}  // namespace lumi_pack::dataset
