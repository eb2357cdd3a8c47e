#pragma once

#include <compare>
#include <cstdint>
#include <list>
#include <map>
#include <memory>

#include "io/threads/fork_safe_mutex.hpp"

namespace lumi_pack::dataset {

/// Keeps the inflated pages of a split that were used last. Any number of threads may use it at once.
class PageCache {
 public:
  /// It holds the whole index of ImageNet-1k.
  static constexpr std::size_t most_bytes = 128 << 20;

  struct Key {
    const void* section = nullptr;
    std::uint64_t offset = 0;   ///< Of the page's first chunk.
    std::uint64_t variant = 0;  ///< Tells apart what was made of it.

    friend auto operator<=>(const Key&, const Key&) = default;
  };

  /// `stored_bytes` are those of the whole index.
  explicit PageCache(std::uint64_t stored_bytes) : stored_bytes_(stored_bytes) {}

  /// If not, a sweep over the pages would only push out those that it will need next.
  [[nodiscard]] bool has_room_for_all() const { return stored_bytes_ <= most_bytes / usual_inflation; }

  /// Null if it is not there.
  [[nodiscard]] std::shared_ptr<const void> find(const Key& key);
  void keep(const Key& key, std::shared_ptr<const void> value, std::size_t bytes);

 private:
  static constexpr std::size_t usual_inflation = 3;

  struct Kept {
    Key key;
    std::shared_ptr<const void> value;
    std::size_t bytes;
  };

  const std::uint64_t stored_bytes_;
  io::ForkSafeMutex mutex_;
  std::list<Kept> by_use_;  ///< The last one used is first.
  std::map<Key, std::list<Kept>::iterator> by_key_;
  std::size_t bytes_ = 0;
};

}  // namespace lumi_pack::dataset
