#pragma once

#include <optional>
#include <utility>

#include <string>
#include <vector>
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

  /// What its files hold. That of a stack has all their bands, in a type that holds them all.
  [[nodiscard]] const Header& header() const { return header_; }

  /// Null for other formats.
  [[nodiscard]] const Jpeg* jpeg() const { return jpeg_ ? &*jpeg_ : nullptr; }

  /// `read` takes this, or a smaller power of two.
  [[nodiscard]] int max_reduction() const { return jpeg_ && layers_.empty() ? jpeg_->max_reduction : 1; }

  /// A reduced picture's size is rounded up. This is how many full-size pixels that adds on the left and at
  /// the top, where rotation has brought the stored right or bottom edge.
  [[nodiscard]] std::pair<int, int> overhang(int reduction) const;

  /// `part` of the picture at 1/`reduction` size.
  [[nodiscard]] Planes read(Rect part, int reduction, Scratch& scratch) const;

  [[nodiscard]] Rect whole() const { return {0, 0, shape_.width, shape_.height}; }
  [[nodiscard]] Planes read(Scratch& scratch) const { return read(whole(), 1, scratch); }

  /// `part` as a field gives it in 8 bits. A grey result may stand for RGB.
  [[nodiscard]] Planes read(Mode mode, const PixelFormat& format, const Rect& part, int reduction,
                            Scratch& scratch) const;
  /// `part` as a field gives it, in any type. Throws DataError if the picture does not fit the field.
  [[nodiscard]] Grid read_values(Mode mode, const PixelFormat& format, const Rect& part,
                                 Scratch& scratch) const;
  /// These of its `band_count()` bands, or all if none is given.
  [[nodiscard]] Grid read_bands(std::span<const int> bands, Number number, const Rect& part,
                                Scratch& scratch) const;

  [[nodiscard]] int band_count() const;
  /// Why it is no picture of a field in Mode::stored, or nothing.
  [[nodiscard]] std::string misfit(const PixelFormat& format) const;

 private:
  void stack(const Source& source);
  [[nodiscard]] Rect stored_part(Rect part, int reduction) const;
  void fill(const Wanted& wanted, Scratch& scratch) const;
  void fill_from_layers(const Wanted& wanted, Scratch& scratch) const;
  [[nodiscard]] Planes read_stored(const Rect& part, int reduction, Scratch& scratch) const;

  Source source_;
  std::optional<Jpeg> jpeg_;
  const Codec* codec_ = nullptr;
  Header header_;
  Shape shape_;
  std::vector<Picture> layers_;  ///< The files of a stack.
  // What turns the stored picture upright, in this order.
  bool transpose_ = false;
  bool mirror_ = false;
  bool invert_ = false;
};

/// How many channels a field gives.
[[nodiscard]] int channels_of(Mode mode, const PixelFormat& format);
[[nodiscard]] inline DType dtype_of(Mode mode, const PixelFormat& format) {
  return mode == Mode::stored ? format.dtype : DType::uint8;
}

}  // namespace lumi_pack::image
