#pragma once

#include <vector>

#include "image/kernels/resample.hpp"
#include "image/kernels/warp.hpp"

namespace lumi_pack::image {

/// Gives a colour to those pixels of a picture that nothing is pasted on, without painting the others first.
class Background {
 public:
  Background(const Planes& to, const std::array<int, 3>& colour)
      : to_(to), colour_(colour), done_(to.height) {}

  /// Tells it that the pixels of row `y` from `first` to before `end` are painted by somebody else.
  void leave(int y, int first, int end);
  void fill_rest();

 private:
  void fill(int y, int first, int end) const;

  Planes to_;
  std::array<int, 3> colour_;
  std::vector<std::array<int, 2>> done_;  ///< The stretch of each row that needs nothing more, or {0, 0}.
};

/// Lays a picture, or a stretch of it, over part of a larger one, and leaves the other pixels alone. It
/// samples bilinearly, and antialiases if the map only scales and shifts.
class Paste {
 public:
  /// `to_source` takes the result's coordinates to those of a picture of `width` and `height`, with a depth
  /// above 0. Of that, only `shown` (x1, y1, x2, y2) is used, and of the result only `part` is made.
  Paste(const Homography& to_source, int width, int height, const std::array<double, 4>& shown,
        const Rect& part);

  /// Whether the picture is not seen. Then nothing else may be called.
  [[nodiscard]] bool empty() const { return covered_.width == 0; }

  /// The part of the picture that is seen.
  [[nodiscard]] const Rect& needs() const { return needs_; }

  /// `from` is `needs()`, grey or with the channels of `to`, and `to` is `part`. Both are in scratch memory.
  void run(Planes from, const Planes& to, Scratch& scratch) const;
  /// Tells the background of `to` what `run` paints.
  void cover(Background& background) const;

 private:
  struct Span {
    int y;
    int first;
    int end;
  };

  void find_spans(const std::array<double, 4>& shown);
  [[nodiscard]] bool separable() const;
  [[nodiscard]] Resample resample() const;

  Homography to_source_;
  int width_;
  int height_;
  Rect part_;
  std::vector<Span> spans_;
  Rect covered_;  ///< Around the spans.
  Rect needs_;
};

/// Paints all of `to` with a colour.
void fill_planes(const Planes& to, const std::array<int, 3>& colour);

}  // namespace lumi_pack::image
