#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "image/grid.hpp"
#include "image/kernels/remap.hpp"
#include "image/kernels/scaling.hpp"
#include "transform/script.hpp"

namespace lumi_pack::transform {

/// The values of a deep picture between two operations. Crops and flips only change the view, so they are
/// exact. All else takes one band at a time as float32. Changes of value are put off, so that the last ones
/// are made in the batch itself. Nothing changes the grid in place, since other views may share it.
class DeepCanvas {
 public:
  /// `nodata` is NaN if nothing else stands for no data.
  DeepCanvas(const image::Grid& grid, float nodata, Scratch& scratch)
      : grid_(grid), number_(grid.number), nodata_(grid.bands, nodata), scratch_(scratch) {}

  /// If set, it takes the place of a fill that is meant for the picture.
  std::optional<int> fixed_fill;
  /// Whether the values are the numbers of pixels. Then it also takes the place of one meant for a mask.
  bool holds_places = false;
  [[nodiscard]] int fill_for_mask(int fill) const { return holds_places ? fixed_fill.value_or(fill) : fill; }

  [[nodiscard]] Scratch& scratch() const { return scratch_; }
  [[nodiscard]] int bands() const { return grid_.bands; }

  /// Changes a band's values, row by row, and the value that stands for no data among them.
  using Change = std::function<void(std::span<float> values, int band, float& nodata)>;
  /// After either of these the values count as `dtype`.
  void change(Change change, DType dtype);
  /// Scalings that come before any other change are joined if they can be, and made as the values are read.
  void scale(const std::function<image::Scaling(int band)>& scaling_of, DType dtype);
  /// One more stored value that stands for no data. It comes before any change.
  void add_no_data(float value);
  /// From now on no data is NaN to every change and filter, and gets its value only when it is written. So
  /// that value may be one that real pixels have too.
  void hide_no_data();
  /// Makes the changes that were put off, which one that depends on a value's place needs.
  void settle();

  /// Drops all but `part` of the picture, of which the canvas holds `held`.
  void keep(const Rect& part, const Rect& held);
  void flip(bool horizontal);
  void transpose();
  /// Whole numbers are rounded afterwards, as in torchvision.
  void remap(const image::Remap& remap, const std::array<int, 3>& fill = {});
  /// Makes one band of the result from that of the canvas. Both have no gaps, and hold float32, or int32 if
  /// the canvas does. No data has its value there.
  using Remake = std::function<void(const image::Grid& from, int band, const image::Grid& to)>;
  void remake(int width, int height, const Remake& remake);

  /// `to` has the canvas's shape.
  void write(const image::Grid& to);

 private:
  [[nodiscard]] Shape plane_shape() const { return {grid_.height, grid_.width, 1}; }
  /// How the values are held between two operations.
  [[nodiscard]] image::Number held_as() const { return is_hidden_ ? image::Number::float32 : number_; }
  /// `plane` has no gaps.
  std::span<float> load(int band, const image::Grid& plane);
  void show_no_data();
  [[nodiscard]] bool is_settled() const { return scalings_.empty() && changes_.empty(); }
  void clear_changes();
  void put(const image::Grid& to);
  void make_bands(int width, int height, const Remake& remake);

  image::Grid grid_;
  image::Number number_;  ///< That the values have after the changes.
  std::vector<float> nodata_;
  bool is_hidden_ = false;
  std::vector<image::Scaling> scalings_;  ///< Put off, for each band, or empty. `nodata_` has had them.
  std::vector<Change> changes_;           ///< Put off too, and made after those.
  Scratch& scratch_;
};

}  // namespace lumi_pack::transform
