#include "load/buckets.hpp"

#include <algorithm>
#include <utility>

#include "io/bytes/checksum.hpp"
#include "lumi_pack/error.hpp"

namespace lumi_pack::load {
namespace {

constexpr std::size_t max_buckets = 4096;

double aspect_of(const Shape& shape) { return static_cast<double>(shape.width) / shape.height; }
double area_of(const Shape& shape) { return static_cast<double>(shape.width) * shape.height; }
double factor_between(double first, double second) { return std::max(first / second, second / first); }

}  // namespace

Buckets::Buckets(std::vector<Shape> shapes) : shapes_(std::move(shapes)) {
  if (shapes_.size() > max_buckets) throw UsageError("there may be at most 4,096 buckets");
  for (Shape& shape : shapes_) {
    if (shape.height < 1 || shape.width < 1)
      throw UsageError("a bucket's height and width must be at least 1");
    shape.channels = 0;
  }
  std::ranges::sort(shapes_, {},
                    [](const Shape& shape) { return std::pair(aspect_of(shape), area_of(shape)); });
}

std::uint16_t Buckets::of(const dataset::Split& split, const dataset::Row& row) const try {
  return nearest(split.shape(row));
} catch (const DataError&) {
  return 0;  // It is reported when its turn comes.
}

// By aspect, and among equals by area. The shapes are sorted, so only those round the picture's aspect count.
std::uint16_t Buckets::nearest(const Shape& picture) const {
  const double aspect = aspect_of(picture);
  const auto wider = std::ranges::lower_bound(shapes_, aspect, {}, aspect_of);
  const double below = aspect_of(wider == shapes_.begin() ? *wider : wider[-1]);
  const double above = wider == shapes_.end() ? below : aspect_of(*wider);
  const double best = factor_between(aspect, below) < factor_between(aspect, above) ? below : above;
  const auto equals = std::ranges::equal_range(shapes_, best, {}, aspect_of);
  const auto by_area = [&](const Shape& shape) { return factor_between(area_of(shape), area_of(picture)); };
  return std::ranges::min_element(equals, {}, by_area) - shapes_.begin();
}

Shape Buckets::of_batch(std::vector<std::uint16_t> numbers) const {
  std::ranges::sort(numbers);
  return shapes_[numbers[numbers.size() / 2]];
}

std::uint64_t Buckets::identity() const {
  std::vector<std::int32_t> sides;
  for (const Shape& shape : shapes_) sides.insert(sides.end(), {shape.height, shape.width});
  return io::checksum(io::bytes_of(sides)) | 1;
}

}  // namespace lumi_pack::load
