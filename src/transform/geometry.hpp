#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "io/bytes/bytes.hpp"
#include "transform/script.hpp"

namespace lumi_pack::transform {

/// For each pixel of a result, row by row, the number of the source's pixel that it shows, or -1 for none.
struct PixelMap {
  int height = 0;
  int width = 0;
  std::vector<std::int32_t> sources;

  /// The result for a source whose pixels have so many bytes each. It has zeros where it shows nothing.
  [[nodiscard]] io::Bytes apply(io::ByteSpan source, std::size_t pixel_bytes) const;
};

/// The map of a resize by nearest neighbour.
[[nodiscard]] PixelMap nearest(const Shape& from, const Shape& to);

[[nodiscard]] inline bool same_size(const Shape& a, const Shape& b) {
  return a.height == b.height && a.width == b.width;
}
/// How many pixels of `fine` lie along a pixel of `coarse`, if that is one whole number both ways. Else 1.
[[nodiscard]] int coarseness(const Shape& coarse, const Shape& fine);
/// Whether each pixel of one is a square of whole pixels of the other.
[[nodiscard]] inline bool fit_together(const Shape& a, const Shape& b) {
  return same_size(a, b) || coarseness(a, b) > 1 || coarseness(b, a) > 1;
}

/// How one picture moves, with every random choice made. All else in its sample follows this.
class Geometry {
 public:
  /// Its arguments outlive it.
  Geometry(const Script& script, const Shape& input, Scratch& scratch)
      : script_(script), input_(input), scratch_(scratch) {}

  /// The sizes of the sample's other pictures, which move in proportion.
  std::vector<Shape> other_inputs;

  [[nodiscard]] const Shape& input() const { return input_; }
  /// Whether every pixel stays in its place.
  [[nodiscard]] bool is_still() const;

  /// Whether the result is made of several samples.
  [[nodiscard]] bool is_mixed() const { return !script_.samples.all.empty(); }
  [[nodiscard]] const Shape& output() const { return script_.shape; }
  [[nodiscard]] BoxFormat box_format() const { return script_.box_format; }

  /// Objects that leave the picture are dropped. `flip_idx` is as in ObjectsFormat.
  void move(Objects& objects, const std::vector<int>& flip_idx) const;
  /// A mask or a measured picture of any size, in proportion and by nearest neighbour. It has `fill` where
  /// the picture is filled.
  [[nodiscard]] Image moved(const Image& picture, int fill) const;
  /// The same for pixels of any type, of which there are `size`.
  [[nodiscard]] PixelMap pixel_map(const Shape& size) const;

 private:
  /// What moves a mask of this shape.
  [[nodiscard]] Script script_for(const Shape& shape) const;

  const Script& script_;
  const Shape& input_;
  Scratch& scratch_;
};

}  // namespace lumi_pack::transform
