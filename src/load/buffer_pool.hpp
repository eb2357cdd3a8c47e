#pragma once

#include <cstdint>
#include <memory>

namespace lumi_pack::load {

/// Large buffers that are used again, since fresh memory costs a page fault for every 4 KiB. It holds little
/// more than was ever in use at once, and nothing once it is gone. Any thread may take and release buffers.
class BufferPool {
 public:
  /// What a forked child gets of the buffers.
  enum class OnFork { copy, nothing };

  explicit BufferPool(OnFork on_fork);

  /// Its content is arbitrary. It may outlive the pool.
  [[nodiscard]] std::shared_ptr<std::uint8_t> take(std::size_t bytes) const;

 private:
  class Shelf;
  std::shared_ptr<Shelf> shelf_;
  OnFork on_fork_;
};

}  // namespace lumi_pack::load
