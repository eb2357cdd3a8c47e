#include "transform/operations/warp.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "transform/canvas.hpp"
#include "transform/deep_canvas.hpp"
#include "transform/objects.hpp"

namespace lumi_pack::transform {
namespace {

// Pillow steps through a slanted warp in 16.16 fixed point if it takes the nearest pixel. Where a place is
// near the edge of a pixel, only the same rounding picks the same one.
Homography in_fixed_point(const Homography& map, const Shape& output) {
  if (!map.affine() || map.upright()) return map;
  for (const int x : {0, output.width})
    for (const int y : {0, output.height})
      if (const auto [u, v] = map(x, y); std::max(std::abs(u), std::abs(v)) >= 32768) return map;
  const auto fixed = [](double value) { return std::floor(value * 65536 + 0.5) / 65536; };
  Homography result;
  for (const int row : {0, 3}) {
    const double* exact = &map.m[row];
    double* rounded = &result.m[row];
    rounded[0] = fixed(exact[0]);
    rounded[1] = fixed(exact[1]);
    rounded[2] = fixed(exact[2] + exact[0] / 2 + exact[1] / 2) - rounded[0] / 2 - rounded[1] / 2;
  }
  return result;
}

struct Warping final : Operation {
  Warping(const Homography& to_source, const Sampling& sampling) : to_source(to_source), sampling(sampling) {}

  [[nodiscard]] image::Warp kernel() const {
    const bool whole_pixels =
        to_source.m == shifted(std::round(to_source.m[2]), std::round(to_source.m[5])).m;
    if (!whole_pixels && sampling.interpolation != Interpolation::nearest)
      return {to_source, input.width, input.height, sampling.interpolation, sampling.fill};
    return {in_fixed_point(to_source, output), input.width, input.height, Interpolation::nearest,
            sampling.fill};
  }

  [[nodiscard]] Rect needs(const Rect& part) const override { return kernel().needs(part); }

  void run(Canvas& canvas, const Rect& part) const override {
    const Planes from = canvas.pixels();
    const bool grey_fill = std::ranges::count(sampling.fill, sampling.fill[0]) == 3;
    const Planes to =
        canvas.scratch().planes(part.width, part.height, grey_fill ? from.channels : output.channels);
    kernel().run(from, part, to, canvas.scratch());
    canvas.replace(to);
  }

  void run_deep(DeepCanvas& canvas, const Rect& part) const override {
    canvas.remap(image::warping(kernel(), needs(part), part), sampling.fill);
  }

  void rescale(const Scale& in, const Scale& out) override { to_source = rescaled(to_source, out, in); }

  void move(Objects& objects, const std::vector<int>& /*flip_idx*/) const override {
    clip(objects, input);  // What lies outside the picture might be beyond the horizon.
    map_points(objects, to_source.inverse());
    clip(objects, output);
  }

  [[nodiscard]] image::Homography map() const override { return to_source.inverse(); }
  [[nodiscard]] std::unique_ptr<Operation> for_mask() const override {
    return std::make_unique<Warping>(to_source, Sampling{Interpolation::nearest, mask_fill});
  }

  Homography to_source;
  Sampling sampling;
};

}  // namespace

void warp(Script& script, const Homography& to_source, const Sampling& sampling) {
  if (to_source.m != Homography().m) script.add<Warping>(script.shape, to_source, sampling);
}

void rotate(Script& script, double degrees, const Sampling& sampling, bool expand,
            const std::vector<double>& center) {
  const Shape input = script.shape;
  degrees -= 360 * std::floor(degrees / 360);
  // Rounding makes quarter turns exact.
  const double cosine = std::round(std::cos(degrees * std::numbers::pi / 180) * 1e15) / 1e15;
  const double sine = std::round(std::sin(degrees * std::numbers::pi / 180) * 1e15) / 1e15;
  const double x = center.empty() ? input.width / 2.0 : center[0];
  const double y = center.empty() ? input.height / 2.0 : center[1];
  const Homography turn =
      shifted(x, y).after(Homography{{cosine, -sine, 0, sine, cosine, 0, 0, 0, 1}}.after(shifted(-x, -y)));
  if (!expand) return warp(script, turn, sampling);

  const auto extent = [&](int axis) {
    const auto [low, high] =
        std::minmax({turn(0, 0)[axis], turn(input.width, 0)[axis], turn(0, input.height)[axis],
                     turn(input.width, input.height)[axis]});
    const bool quarter_turns = center.empty() && sine * cosine == 0;
    const auto pixels =
        static_cast<int>(std::min(quarter_turns ? high - low : std::ceil(high) - std::floor(low), 1e9));
    return image::divide_up(pixels, script.grain_now()) * script.grain_now();
  };
  const Shape output{extent(1), extent(0), input.channels};
  script.add<Warping>(
      output, turn.after(shifted((input.width - output.width) / 2.0, (input.height - output.height) / 2.0)),
      sampling);
}

}  // namespace lumi_pack::transform
