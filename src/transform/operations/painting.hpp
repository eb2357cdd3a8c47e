#pragma once

#include <algorithm>

#include "transform/canvas.hpp"

// From a function on a photo's pixels to an operation.
namespace lumi_pack::transform {

constexpr int whole_picture = 1 << 30;  ///< As a reach.

[[nodiscard]] inline Rect within_reach(const Rect& part, int reach, const Shape& shape) {
  const int left = std::max(part.x - reach, 0);
  const int top = std::max(part.y - reach, 0);
  return {left, top, part.right() + std::min(reach, shape.width - part.right()) - left,
          part.bottom() + std::min(reach, shape.height - part.bottom()) - top};
}

/// Runs `Paint` on the canvas. A pixel of its result depends on those up to `reach` away.
template <class Paint>
struct Painting final : Recolouring {
  Painting(int reach, Paint paint) : reach(reach), paint(std::move(paint)) {}

  [[nodiscard]] Rect needs(const Rect& part) const override { return within_reach(part, reach, input); }

  void run(Canvas& canvas, const Rect& part) const override {
    paint(canvas);
    if (reach > 0) canvas.keep(part, needs(part));
  }

  int reach;
  Paint paint;
};

template <class Paint>
void add_painting(Script& script, int reach, Paint paint) {
  script.add<Painting<Paint>>(script.shape, reach, std::move(paint));
}

/// `filter` takes the pixels and scratch memory, and gives new pixels.
template <class Filter>
void add_filter(Script& script, int reach, const Filter& filter) {
  add_painting(script, reach,
               [filter](Canvas& canvas) { canvas.replace(filter(canvas.pixels(), canvas.scratch())); });
}

template <class Change>
void look_up(Canvas& canvas, Change change) {
  for (int plane = 0; plane < canvas.plane_count(); ++plane) canvas.look_up(plane, change);
}

template <class Change>
void add_table(Script& script, Change change) {
  add_painting(script, 0, [change](Canvas& canvas) { look_up(canvas, change); });
}

}  // namespace lumi_pack::transform
