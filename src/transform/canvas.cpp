#include "transform/canvas.hpp"

#include <numeric>

#include "image/kernels/channels.hpp"

namespace lumi_pack::transform {

Planes Canvas::pixels() {
  settle_geometry();
  if (tables_) planes_ = image::look_up(planes_, *tables_, scratch_);
  tables_.reset();
  return planes_;
}

void Canvas::write(const Planes& to) {
  image::copy_planes(pixels(), false, to);
  planes_ = to;
}

image::Histogram Canvas::histogram(int plane) {
  settle_geometry();
  const image::Histogram before = image::histogram(planes_, plane);
  image::Histogram after{};
  for (int level = 0; level < 256; ++level) after[tables()[plane][level]] += before[level];
  return after;
}

void Canvas::keep(const Rect& part, const Rect& held) {
  settle_geometry();
  planes_ = planes_.crop({part.x - held.x, part.y - held.y, part.width, part.height});
}

void Canvas::flip(bool horizontal, const Rect& size) {
  (horizontal ? mirror_ : invert_) ^= true;
  for (Patch& patch : patches) {
    if (horizontal) patch.rect.x = size.width - patch.rect.right();
    if (!horizontal) patch.rect.y = size.height - patch.rect.bottom();
  }
}

void Canvas::resize(const image::Resample& resample, const Rect& part) {
  planes_ = pixels();
  resample_ = resample;
  resized_part_ = part;
}

void Canvas::change_hsv(const image::HsvChange& change) {
  planes_ = pixels();
  hsv_ = change;
}

std::optional<Canvas::Result> Canvas::finish(const Planes* target) {
  const bool writes_anywhere = resample_ || (hsv_ && planes_.width % 32 == 0);
  if (writes_anywhere && !tables_ && target != nullptr && target->channels == planes_.channels) {
    make_into(*target);
    return std::nullopt;
  }
  if (resample_) make_into(scratch_.planes(resized_part_.width, resized_part_.height, planes_.channels));
  if (hsv_) make_into(scratch_.planes(planes_.width, planes_.height, planes_.channels));
  return Result{std::exchange(invert_, false) ? planes_.upside_down() : planes_,
                std::exchange(mirror_, false), tables_ ? &*tables_ : nullptr};
}

image::Tables& Canvas::tables() {
  if (!tables_)
    for (auto& table : tables_.emplace()) std::iota(table.begin(), table.end(), 0);
  return *tables_;
}

void Canvas::make_into(const Planes& to) {
  const bool mirror = std::exchange(mirror_, false);
  const Planes rows = std::exchange(invert_, false) ? to.upside_down() : to;
  if (resample_) resample_->run(planes_, resized_part_, mirror, rows, scratch_);
  if (hsv_) image::change_hsv(planes_, *hsv_, mirror, rows, scratch_);
  resample_.reset();
  hsv_.reset();
  planes_ = to;
}

void Canvas::settle_geometry() {
  const Result left = *finish(nullptr);
  planes_ = left.mirror ? image::mirrored(left.planes, scratch_) : left.planes;
}

}  // namespace lumi_pack::transform
