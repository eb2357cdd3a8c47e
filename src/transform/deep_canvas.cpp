#include "transform/deep_canvas.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace lumi_pack::transform {

using image::Grid;
using image::Number;

namespace {

// To the nearest that such whole numbers have. NaN stays.
void round_as(Number number, std::span<float> values) {
  const float lowest = number == Number::int16 ? INT16_MIN : 0;
  const float highest = lowest + (number == Number::uint8 ? UINT8_MAX : UINT16_MAX);
  for (float& value : values) value = std::clamp(std::nearbyint(value), lowest, highest);
}

bool has_rows_of_floats(const Grid& grid) {
  return grid.number == Number::float32 && grid.x_step == sizeof(float);
}

Number working_number(DType dtype) {
  return dtype == DType::float16 || dtype == DType::bfloat16 ? Number::float32 : image::number_of(dtype);
}

}  // namespace

void DeepCanvas::change(Change change, DType dtype) {
  changes_.push_back(std::move(change));
  number_ = working_number(dtype);
}

void DeepCanvas::scale(const std::function<image::Scaling(int band)>& scaling_of, DType dtype) {
  bool joins = changes_.empty();
  for (int band = 0; joins && band < std::ssize(scalings_); ++band)
    joins = scalings_[band].can_take(scaling_of(band));
  if (!joins) {
    const auto one_by_one = [scaling_of](std::span<float> values, int band, float& nodata) {
      image::scale_values(values, scaling_of(band));
      nodata = scaling_of(band)(nodata);
    };
    return change(one_by_one, dtype);
  }
  scalings_.resize(bands());
  for (int band = 0; band < bands(); ++band) {
    const image::Scaling scaling = scaling_of(band);
    scalings_[band].take(scaling);
    nodata_[band] = scaling(nodata_[band]);
  }
  number_ = working_number(dtype);
}

void DeepCanvas::add_no_data(float value) {
  if (std::isnan(nodata_[0])) return nodata_.assign(nodata_.size(), value);
  changes_.emplace_back([value](std::span<float> values, int /*band*/, float& nodata) {
    std::ranges::replace(values, value, nodata);
  });
}

void DeepCanvas::hide_no_data() {
  if (std::exchange(is_hidden_, true)) return;
  changes_.emplace_back([](std::span<float> values, int /*band*/, float& nodata) {
    if (!std::isnan(nodata)) std::ranges::replace(values, nodata, NAN);
  });
}

std::span<float> DeepCanvas::load(int band, const Grid& plane) {
  image::copy_values(grid_.band(band), plane);
  const std::span values(reinterpret_cast<float*>(plane.data), plane_shape().elements());
  if (!scalings_.empty()) image::scale_values(values, scalings_[band]);
  for (const Change& change : changes_) change(values, band, nodata_[band]);
  return values;
}

void DeepCanvas::show_no_data() {
  if (!std::exchange(is_hidden_, false)) return;
  changes_.emplace_back([](std::span<float> values, int /*band*/, float& nodata) {
    for (float& value : values) value = std::isnan(value) ? nodata : value;
  });
}

void DeepCanvas::clear_changes() {
  changes_.clear();
  scalings_.clear();
}

void DeepCanvas::write(const Grid& to) {
  show_no_data();
  const bool only_scales = changes_.empty() && !scalings_.empty() && image::can_scale_levels(grid_);
  if (!only_scales || !has_rows_of_floats(to)) return put(to);
  for (int band = 0; band < to.bands; ++band) {
    auto* plane = reinterpret_cast<float*>(to.at(band, 0, 0));
    image::scale_levels(grid_.band(band), scalings_[band], plane, to.y_step / to.x_step);
  }
  clear_changes();
}

void DeepCanvas::put(const Grid& to) {
  if (is_settled()) return image::copy_values(grid_, to);
  // The changes need a plane without gaps, which a picture in a padded batch is not.
  const bool works_in_place = has_rows_of_floats(to) && to.y_step == to.width * to.x_step;
  const Grid spare = works_in_place ? Grid() : Grid::fresh(Number::float32, plane_shape(), scratch_);
  for (int band = 0; band < to.bands; ++band) {
    load(band, works_in_place ? to.band(band) : spare);
    if (!works_in_place) image::copy_values(spare, to.band(band));
  }
  clear_changes();
}

void DeepCanvas::settle() {
  if (is_settled()) return;
  const Grid changed = Grid::fresh(held_as(), grid_.shape(), scratch_);
  put(changed);
  grid_ = changed;
}

void DeepCanvas::keep(const Rect& part, const Rect& held) {
  grid_ = grid_.crop({part.x - held.x, part.y - held.y, part.width, part.height});
}

void DeepCanvas::flip(bool horizontal) { grid_ = horizontal ? grid_.mirrored() : grid_.upside_down(); }

void DeepCanvas::transpose() {
  const Grid turned = grid_.transposed();
  grid_ = Grid::fresh(grid_.number, turned.shape(), scratch_);
  image::copy_values(turned, grid_);
}

void DeepCanvas::remap(const image::Remap& remap, const std::array<int, 3>& fill) {
  make_bands(remap.width, remap.height, [&](const Grid& from, int band, const Grid& to) {
    const int own = fixed_fill.value_or(fill[grid_.bands == 3 ? band : 0]);
    // A float cannot hold every int32, but nothing blends those, so their bits pass for floats.
    remap.run({reinterpret_cast<const float*>(from.data), from.shape().elements()}, from.width,
              from.number == Number::int32 ? std::bit_cast<float>(own) : static_cast<float>(own),
              is_hidden_ ? NAN : nodata_[band], reinterpret_cast<float*>(to.data), scratch_);
  });
}

void DeepCanvas::remake(int width, int height, const Remake& remake) {
  show_no_data();
  make_bands(width, height, remake);
}

void DeepCanvas::make_bands(int width, int height, const Remake& remake) {
  const Number working = number_ == Number::int32 ? Number::int32 : Number::float32;
  const Grid to = Grid::fresh(held_as(), {height, width, grid_.bands}, scratch_);
  const Grid in = Grid::fresh(working, plane_shape(), scratch_);
  const Grid out = number_ == working ? Grid() : Grid::fresh(working, to.band(0).shape(), scratch_);
  const std::size_t mark = scratch_.mark();
  for (int band = 0; band < to.bands; ++band, scratch_.rewind(mark)) {
    load(band, in);
    remake(in, band, number_ == working ? to.band(band) : out);
    if (number_ == working) continue;
    if (is_hidden_) round_as(number_, {reinterpret_cast<float*>(out.data), out.shape().elements()});
    image::copy_values(out, to.band(band));
  }
  clear_changes();
  grid_ = to;
}

}  // namespace lumi_pack::transform
