#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "dataset/split.hpp"

namespace lumi_pack::load {

/// The shapes that batches may have, and the one that each picture is nearest to.
class Buckets {
 public:
  /// Throws UsageError for bad `shapes`.
  explicit Buckets(std::vector<Shape> shapes);

  [[nodiscard]] std::size_t size() const { return shapes_.size(); }
  /// Buckets are numbered from the tallest to the widest. It reads a picture whose size the index lacks.
  [[nodiscard]] std::uint16_t of(const dataset::Split& split, const dataset::Row& row) const;
  /// That of the middle picture, which in all but the batches of leftovers is that of every picture.
  [[nodiscard]] Shape of_batch(std::vector<std::uint16_t> numbers) const;
  [[nodiscard]] std::uint64_t identity() const;

 private:
  [[nodiscard]] std::uint16_t nearest(const Shape& picture) const;

  std::vector<Shape> shapes_;
};

}  // namespace lumi_pack::load
