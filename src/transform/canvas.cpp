#include "transform/canvas.hpp"

#include "image/kernels/channels.hpp"

namespace lumi_pack::transform {

Planes Canvas::pixels() {
  const Result left = *finish(nullptr);
  planes_ = left.mirror ? image::mirrored(left.planes, scratch_) : left.planes;
  return planes_;
}

void Canvas::resize(const image::Resample& resample, const Rect& part) {
  planes_ = pixels();
  resample_ = resample;
  resized_part_ = part;
}

std::optional<Canvas::Result> Canvas::finish(const Planes* target) {
  if (resample_ && target != nullptr && target->channels == planes_.channels) {
    resize_into(*target);
    return std::nullopt;
  }
  if (resample_) resize_into(scratch_.planes(resized_part_.width, resized_part_.height, planes_.channels));
  return Result{std::exchange(invert_, false) ? planes_.upside_down() : planes_,
                std::exchange(mirror_, false)};
}

void Canvas::resize_into(const Planes& to) {
  resample_->run(planes_, resized_part_, std::exchange(mirror_, false),
                 std::exchange(invert_, false) ? to.upside_down() : to, scratch_);
  resample_.reset();
  planes_ = to;
}

}  // namespace lumi_pack::transform
