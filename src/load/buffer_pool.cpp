#include "load/buffer_pool.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <list>
#include <mutex>
#include <new>

#include "io/threads/fork_safe_mutex.hpp"

namespace lumi_pack::load {
namespace {

// Below this, malloc does well.
constexpr std::size_t least_pooled_bytes = 256 << 10;
// A caller who kept a whole epoch's batches and lets them go should get the memory back.
constexpr std::size_t most_idle_batches = 8;

// Starting at a multiple of a huge page, as much of it as possible gets such pages, and so few faults.
void* map_aligned(std::size_t bytes) {
  constexpr std::size_t huge_page_bytes = 2 << 20;
  auto* wide = static_cast<char*>(
      ::mmap(nullptr, bytes + huge_page_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  if (wide == MAP_FAILED) throw std::bad_alloc();
  const std::size_t before = -reinterpret_cast<std::uintptr_t>(wide) % huge_page_bytes;
  if (before > 0) ::munmap(wide, before);
  ::munmap(wide + before + bytes, huge_page_bytes - before);
  return wide + before;
}

}  // namespace

struct Mapping {
  Mapping(std::size_t size, BufferPool::OnFork on_fork) : data(map_aligned(size)), bytes(size) {
    ::madvise(data, bytes, MADV_HUGEPAGE);
    if (on_fork == BufferPool::OnFork::nothing) ::madvise(data, bytes, MADV_DONTFORK);
  }
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;
  ~Mapping() { ::munmap(data, bytes); }

  // The pages that it has move along, so only those that it gains must be zeroed. It fails if somebody has
  // locked a part, as a network library may.
  [[nodiscard]] bool resize(std::size_t size) {
    void* moved = ::mremap(data, bytes, size, MREMAP_MAYMOVE);
    if (moved == MAP_FAILED) return false;
    data = moved;
    bytes = size;
    return true;
  }
  [[nodiscard]] bool fits(std::size_t size) const { return bytes >= size && bytes <= size + size / 8; }

  void* data;
  std::size_t bytes;
};

// Mappings move between lists by splicing, which cannot fail, and are unmapped outside the lock.
using Mappings = std::list<Mapping>;

class BufferPool::Shelf {
 public:
  explicit Shelf(std::size_t most_idle) : most_idle_(most_idle) {}

  // The latest that fits, or else the nearest in size. For what that lacks, about as much else is freed.
  Mappings take(std::size_t bytes) {
    Mappings freed;
    Mappings taken;
    const std::scoped_lock lock(mutex_);
    if (idle_.empty()) return taken;
    const auto distance = [&](const Mapping& idle) {
      return idle.fits(bytes) ? 0 : std::max(idle.bytes, bytes) - std::min(idle.bytes, bytes);
    };
    taken.splice(taken.end(), idle_, std::ranges::min_element(idle_, {}, distance));
    for (std::size_t count = taken.front().bytes; !idle_.empty() && count + idle_.back().bytes / 2 < bytes;
         count += freed.back().bytes) {
      freed.splice(freed.end(), idle_, std::prev(idle_.end()));
    }
    return taken;
  }

  void put_back(Mappings& one) {
    const std::scoped_lock lock(mutex_);
    idle_.splice(idle_.begin(), one);
    if (idle_.size() > most_idle_) one.splice(one.end(), idle_, std::prev(idle_.end()));
  }

 private:
  io::ForkSafeMutex mutex_;
  std::size_t most_idle_;
  Mappings idle_;  // The latest first.
};

BufferPool::BufferPool(OnFork on_fork)
    : shelf_(std::make_shared<Shelf>(on_fork == OnFork::copy ? most_idle_batches : SIZE_MAX)),
      on_fork_(on_fork) {}

std::shared_ptr<std::uint8_t> BufferPool::take(std::size_t bytes) const {
  if (bytes < least_pooled_bytes) return {new std::uint8_t[bytes], std::default_delete<std::uint8_t[]>()};
  const std::size_t step = std::max<std::size_t>(std::bit_floor(bytes) / 16, ::getpagesize());
  const std::size_t rounded = (bytes + step - 1) / step * step;
  const auto one = std::make_shared<Mappings>(shelf_->take(rounded));
  if (!one->empty() && !one->front().fits(rounded) && !one->front().resize(rounded)) one->clear();
  if (one->empty()) one->emplace_back(rounded, on_fork_);
  return {static_cast<std::uint8_t*>(one->front().data), [one, weak = std::weak_ptr(shelf_)](std::uint8_t*) {
            if (const auto shelf = weak.lock()) shelf->put_back(*one);
            one->clear();
          }};
}

}  // namespace lumi_pack::load
