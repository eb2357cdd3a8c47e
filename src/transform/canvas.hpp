#pragma once

#include <optional>
#include <vector>

#include "image/kernels/colour.hpp"
#include "image/kernels/hsv.hpp"
#include "image/kernels/resample.hpp"
#include "transform/patch.hpp"
#include "transform/script.hpp"

namespace lumi_pack::transform {

/// The pixels between two operations. It puts off resizing, a change in HSV, flipping and looking up until
/// somebody looks: the first two can flip for nothing and write straight into the batch, and any number of
/// tables are one table. Nothing changes its planes in place, since the first ones may be shared with other
/// views.
class Canvas {
 public:
  Canvas(const Planes& planes, Scratch& scratch) : planes_(planes), scratch_(scratch) {}

  [[nodiscard]] Scratch& scratch() const { return scratch_; }
  /// A grey picture has one, however many channels it stands for.
  [[nodiscard]] int plane_count() const { return planes_.channels; }

  /// With all that was put off done.
  [[nodiscard]] Planes pixels();
  /// Copies `pixels()` to `to` and goes on from there, so that the caller may change them.
  void write(const Planes& to);
  /// Of one plane of `pixels()`.
  [[nodiscard]] image::Histogram histogram(int plane);
  /// After `pixels()`.
  void replace(const Planes& planes) { planes_ = planes; }
  /// Drops all but `part` of the picture, of which the canvas holds `held`.
  void keep(const Rect& part, const Rect& held);

  /// `size` is that of the canvas.
  void flip(bool horizontal, const Rect& size);
  void resize(const image::Resample& resample, const Rect& part);
  /// Needs three planes.
  void change_hsv(const image::HsvChange& change);
  /// Changes each level of one plane into `change(level)`.
  template <class Change>
  void look_up(int plane, Change change) {
    for (std::uint8_t& level : tables()[plane]) level = static_cast<std::uint8_t>(change(level));
  }

  /// What is painted over the result once it has been converted.
  std::vector<Patch> patches;

  /// Pixels that may still have to be mirrored and looked up, which whoever reads them next does in passing.
  struct Result {
    Planes planes;
    bool mirror = false;
    const image::Tables* tables = nullptr;
  };
  /// If what is left can write to `target`, and that is not null, it does, and nothing is returned.
  [[nodiscard]] std::optional<Result> finish(const Planes* target);

 private:
  image::Tables& tables();
  void make_into(const Planes& to);
  void settle_geometry();

  Planes planes_;
  Scratch& scratch_;
  // What is put off, in this order. There is a resize or a change in HSV, but not both.
  std::optional<image::Resample> resample_;
  Rect resized_part_;
  std::optional<image::HsvChange> hsv_;
  bool mirror_ = false;
  bool invert_ = false;
  std::optional<image::Tables> tables_;
};

}  // namespace lumi_pack::transform
