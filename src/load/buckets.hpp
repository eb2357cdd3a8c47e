#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "dataset/split.hpp"
#include "load/order.hpp"

namespace lumi_pack::load {

/// The shapes that batches may have, and the one that each picture is nearest to.
class Buckets {
 public:
  /// Reads the pictures of `items` whose size the index does not know. Throws UsageError for bad `shapes`.
  Buckets(std::vector<Shape> shapes, const dataset::Split& split, std::span<const Item> items);

  /// By id. Buckets are numbered from the tallest to the widest.
  [[nodiscard]] std::span<const std::uint16_t> numbers() const { return numbers_; }
  /// That of the middle picture, which in all but the batches of leftovers is that of every picture.
  [[nodiscard]] Shape of_batch(std::span<const Visit> batch) const;
  [[nodiscard]] std::uint64_t identity() const;

 private:
  [[nodiscard]] std::uint16_t nearest(const Shape& picture) const;

  std::vector<Shape> shapes_;
  std::vector<std::uint16_t> numbers_;
};

}  // namespace lumi_pack::load
