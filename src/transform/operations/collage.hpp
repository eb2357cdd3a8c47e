#pragma once

#include <optional>
#include <vector>

#include <cmath>
#include "image/kernels/paste.hpp"
#include "transform/script.hpp"

namespace lumi_pack::transform {

/// What a RandomWarp has drawn.
struct DrawnWarp {
  image::Homography map;  ///< From the input to the result.
  double scale = 1;
  bool cut_polygons = true;
};

/// The first operation of a script that makes one picture of several samples. It needs nothing on the
/// canvas, and decodes of each sample what the wanted part of the result shows.
class Collage final : public Operation {
 public:
  /// A mosaic, or a lone picture, on a square of twice the step's size.
  struct Layer {
    int first_sample = 0;
    std::optional<std::array<int, 2>> meeting;  ///< The point where four samples meet.
    std::optional<DrawnWarp> warp;
  };

  Collage(const Mosaic& step, const Samples& samples) : step(step), samples_(samples) {}

  [[nodiscard]] Rect needs(const Rect& /*part*/) const override { return {}; }
  void run(Canvas& canvas, const Rect& part) const override;
  void move(Objects& objects, const std::vector<int>& flip_idx) const override;
  [[nodiscard]] image::Homography map() const override {
    return {{NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN}};
  }
  [[nodiscard]] std::unique_ptr<Operation> for_mask() const override;

  const Mosaic step;
  std::vector<Layer> layers;  ///< One, or two that are blended.
  double first_share = 1;

 private:
  struct Tile {
    const LabelledSource& sample;
    Rect place;  ///< On the square, which it may overhang.
  };

  [[nodiscard]] std::vector<Tile> tiles(const Layer& layer) const;
  [[nodiscard]] Planes paint(const Layer& layer, const Rect& part, Scratch& scratch) const;
  void paste(const Tile& tile, const image::Homography& to_square, const Rect& part, const Planes& to,
             image::Background& background, Scratch& scratch) const;

  Samples samples_;
};

}  // namespace lumi_pack::transform
