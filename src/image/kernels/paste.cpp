// Whatever the map, the four sides of the shown stretch are straight lines in the result, so the picture
// covers one span of each row. The ends of the spans tell which part of it has to be decoded. If the map only
// scales and shifts, the spans form a rectangle, and a resize writes straight into it. Any other map warps
// the rectangle around the spans, and copies them from there.

#include "image/kernels/paste.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

namespace lumi_pack::image {

void Background::leave(int y, int first, int end) {
  auto& [left, right] = done_[y];
  if (right == 0) left = right = first;
  fill(y, end, left);
  fill(y, right, first);
  left = std::min(left, first);
  right = std::max(right, end);
}

void Background::fill_rest() {
  for (int y = 0; y < to_.height; ++y) {
    fill(y, 0, done_[y][0]);
    fill(y, done_[y][1], to_.width);
  }
}

void Background::fill(int y, int first, int end) const {
  if (first < end) fill_planes(to_.crop({first, y, end - first, 1}), colour_);
}

Paste::Paste(const Homography& to_source, int width, int height, const std::array<double, 4>& shown,
             const Rect& part)
    : to_source_(to_source), width_(width), height_(height), part_(part) {
  if (!std::ranges::all_of(to_source.m, [](double entry) { return std::isfinite(entry); })) return;
  find_spans(shown);
  if (spans_.empty()) return;
  const int left = std::ranges::min(spans_, {}, &Span::first).first;
  const int top = spans_.front().y;
  covered_ = {left, top, std::ranges::max(spans_, {}, &Span::end).end - left, spans_.back().y + 1 - top};
  if (separable()) {
    needs_ = resample().needs({0, 0, covered_.width, covered_.height});
    return;
  }
  std::array<double, 4> box{1.0 * width, 1.0 * height, 0, 0};
  for (const Span& span : spans_) {
    for (const int x : {span.first, span.end - 1}) {
      const auto [u, v] = to_source(x + 0.5, span.y + 0.5);
      box = {std::min(box[0], u), std::min(box[1], v), std::max(box[2], u), std::max(box[3], v)};
    }
  }
  const auto pixel = [](double place, int size) {
    return static_cast<int>(std::clamp(place, 0.0, size - 1.0));
  };
  needs_ = {pixel(box[0] - 1, width), pixel(box[1] - 1, height)};
  needs_.width = pixel(box[2] + 1, width) + 1 - needs_.x;
  needs_.height = pixel(box[3] + 1, height) + 1 - needs_.y;
}

void Paste::find_spans(const std::array<double, 4>& shown) {
  // A pixel is covered if a * x + b * y + c is at least 0 at its middle, for the (a, b, c) of each side.
  std::array<std::array<double, 3>, 4> sides{};
  for (int side = 0; side < 4; ++side)
    for (int i = 0; i < 3; ++i)
      sides[side][i] =
          (side < 2 ? 1 : -1) * (to_source_.m[side % 2 * 3 + i] - shown[side] * to_source_.m[6 + i]);
  spans_.reserve(part_.height);
  for (int y = part_.y; y < part_.bottom(); ++y) {
    double low = part_.x;
    double high = part_.right() - 1;
    for (const auto& [a, b, c] : sides) {
      const double rest = b * (y + 0.5) + c;
      if (a > 0) low = std::max(low, -rest / a - 0.5);
      if (a < 0) high = std::min(high, -rest / a - 0.5);
      if (a == 0 && rest < 0) low = INFINITY;
    }
    if (low > high) continue;
    const Span span{y, static_cast<int>(std::ceil(low)), static_cast<int>(high) + 1};
    if (span.first < span.end) spans_.push_back(span);
  }
}

bool Paste::separable() const {
  // A resize lists the pixels under its filter, even those that lie far outside the picture.
  const auto fits = [](double step, int size) { return step > 0 && step <= size; };
  return to_source_.upright() && fits(to_source_.m[0], width_) && fits(to_source_.m[4], height_);
}

Resample Paste::resample() const {
  const auto [u, v] = to_source_(covered_.x, covered_.y);
  return {{width_, covered_.width, u, to_source_.m[0] * covered_.width},
          {height_, covered_.height, v, to_source_.m[4] * covered_.height}};
}

void Paste::run(Planes from, const Planes& to, Scratch& scratch) const {
  const Planes target =
      to.crop({covered_.x - part_.x, covered_.y - part_.y, covered_.width, covered_.height});
  if (separable()) {
    from.channels = to.channels;
    return resample().run(from, {0, 0, covered_.width, covered_.height}, false, target, scratch);
  }
  const Homography shift{{1, 0, -1.0 * needs_.x, 0, 1, -1.0 * needs_.y, 0, 0, 1}};
  const Warp warp{shift.after(to_source_), needs_.width, needs_.height, Interpolation::bilinear};
  const Planes warped = scratch.planes(covered_.width, covered_.height, from.channels);
  warp.run(from.crop(warp.needs(covered_)), covered_, warped, scratch);
  for (int channel = 0; channel < to.channels; ++channel) {
    for (const Span& span : spans_) {
      const int x = span.first - covered_.x;
      const int y = span.y - covered_.y;
      std::memcpy(target.row(channel, y) + x, warped.row(channel, y) + x, span.end - span.first);
    }
  }
}

void Paste::cover(Background& background) const {
  for (const Span& span : spans_)
    background.leave(span.y - part_.y, span.first - part_.x, span.end - part_.x);
}

void fill_planes(const Planes& to, const std::array<int, 3>& colour) {
  for (int channel = 0; channel < to.channels; ++channel)
    for (int y = 0; y < to.height; ++y) std::memset(to.row(channel, y), colour[channel], to.width);
}

}  // namespace lumi_pack::image
