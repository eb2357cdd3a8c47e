#pragma once

#include <optional>
#include <utility>

#include "image/codecs/codec.hpp"
#include "image/jpeg/jpeg.hpp"
#include "image/source.hpp"

namespace lumi_pack::image {

/// A source whose header has been read. Its shape and coordinates are those after any rotation.
class Picture {
 public:
  /// Throws DataError if the header is broken, is past a limit, or contradicts `source.shape`.
  explicit Picture(const Source& source);

  /// With 0 channels if only decoding tells.
  [[nodiscard]] const Shape& shape() const { return shape_; }

  /// Null for other formats.
  [[nodiscard]] const Jpeg* jpeg() const { return jpeg_ ? &*jpeg_ : nullptr; }

  /// `read` takes this, or a smaller power of two.
  [[nodiscard]] int max_reduction() const { return jpeg_ ? jpeg_->max_reduction : 1; }

  /// A reduced picture's size is rounded up. This is how many full-size pixels that adds on the left and at
  /// the top, where rotation has brought the stored right or bottom edge.
  [[nodiscard]] std::pair<int, int> overhang(int reduction) const;

  /// `part` of the picture at 1/`reduction` size.
  [[nodiscard]] Planes read(Rect part, int reduction, Scratch& scratch) const;

  [[nodiscard]] Planes read(Scratch& scratch) const {
    return read({0, 0, shape_.width, shape_.height}, 1, scratch);
  }

 private:
  [[nodiscard]] Planes read_stored(const Rect& part, int reduction, Scratch& scratch) const;

  Source source_;
  std::optional<Jpeg> jpeg_;
  const Codec* codec_ = nullptr;
  Header header_;
  Shape shape_;
  // What turns the stored picture upright, in this order.
  bool transpose_ = false;
  bool mirror_ = false;
  bool invert_ = false;
};

}  // namespace lumi_pack::image
