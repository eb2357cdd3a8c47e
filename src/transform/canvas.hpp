#pragma once

#include <optional>

#include "image/kernels/resample.hpp"
#include "transform/script.hpp"

namespace lumi_pack::transform {

/// The pixels between two operations. It puts off resizing and flipping until somebody looks, because a
/// resize can flip for nothing, and the last one can write straight into the batch.
class Canvas {
 public:
  Canvas(const Planes& planes, Scratch& scratch) : planes_(planes), scratch_(scratch) {}

  [[nodiscard]] Scratch& scratch() const { return scratch_; }

  /// With all that was put off done.
  [[nodiscard]] Planes pixels();
  void replace(const Planes& planes) { planes_ = planes; }

  void flip(bool horizontal) { (horizontal ? mirror_ : invert_) ^= true; }
  void resize(const image::Resample& resample, const Rect& part);

  /// Pixels that may still have to be mirrored, which whoever reads them next does in passing.
  struct Result {
    Planes planes;
    bool mirror = false;
  };
  /// If a resize is left, it writes to `target`, unless that is null, and nothing is returned.
  [[nodiscard]] std::optional<Result> finish(const Planes* target);

 private:
  void resize_into(const Planes& to);

  Planes planes_;
  Scratch& scratch_;
  // What is put off, in this order.
  std::optional<image::Resample> resample_;
  Rect resized_part_;
  bool mirror_ = false;
  bool invert_ = false;
};

}  // namespace lumi_pack::transform
