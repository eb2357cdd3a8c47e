#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "load/order.hpp"

// An epoch over all ranks is one long sequence, which nobody ever lists. It is made of a few simple ones, and
// each of those computes any stretch of itself from the stretches that it asks of others.
namespace lumi_pack::load {

/// One thread at a time uses it.
class Sequence {
 public:
  explicit Sequence(std::uint64_t size) : size_(size) {}
  virtual ~Sequence() = default;

  [[nodiscard]] std::uint64_t size() const { return size_; }
  /// Fills `out` with the turns from `first` on.
  virtual void read(std::uint64_t first, std::span<Turn> out) = 0;

 private:
  std::uint64_t size_;
};
using SharedSequence = std::shared_ptr<Sequence>;

/// A random order of the numbers below `size`, in which any one can be looked up.
class Permutation {
 public:
  Permutation(std::uint64_t size, std::uint64_t key);
  [[nodiscard]] std::uint64_t operator()(std::uint64_t number) const;

 private:
  std::uint64_t size_;
  std::uint64_t key_;
  int half_bits_;
};

/// A random number that depends on nothing else.
[[nodiscard]] std::uint64_t scrambled(std::uint64_t key, std::uint64_t number);

/// A repeat that tells apart any two turns of a sequence that are near each other.
[[nodiscard]] inline std::uint32_t repeat_for(std::uint64_t number) { return number % padding_repeat; }

/// `count` turns of `whole`, from `first` on.
[[nodiscard]] SharedSequence slice_of(SharedSequence whole, std::uint64_t first, std::uint64_t count);

/// Cuts `whole` into blocks, from `start` round to it again, and shuffles those. Each block is a group.
[[nodiscard]] SharedSequence in_blocks(SharedSequence whole, std::uint64_t length, std::uint64_t start,
                                       std::uint64_t key);

/// Every stretch has its share of each part. There is at least one.
[[nodiscard]] SharedSequence interleaved(std::span<const SharedSequence> parts);

/// `size` turns: those of `sweep(0)`, `sweep(1)` and so on, which are equally long, each `repeats` times in a
/// row. Copies are due evenly over the window.
[[nodiscard]] SharedSequence repeated(std::function<SharedSequence(std::uint64_t)> sweep,
                                      std::uint64_t repeats, std::uint64_t size);

}  // namespace lumi_pack::load
