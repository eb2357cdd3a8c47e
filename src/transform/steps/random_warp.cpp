#include <cmath>
#include <numbers>

#include "image/kernels/paste.hpp"
#include "transform/canvas.hpp"
#include "transform/deep_canvas.hpp"
#include "transform/object_lists.hpp"
#include "transform/operations/collage.hpp"
#include "transform/operations/warp.hpp"
#include "transform/steps/list.hpp"

namespace lumi_pack::transform {
namespace {

/// The warp of a picture that is no mosaic.
struct Pasting final : Operation {
  Pasting(const DrawnWarp& warp, const Sampling& sampling) : warp(warp), sampling(sampling) {}

  [[nodiscard]] bool of_mask() const { return sampling.interpolation == Interpolation::nearest; }
  [[nodiscard]] image::Warp mask_kernel() const {
    return {warp.map.inverse(), input.width, input.height, Interpolation::nearest, sampling.fill};
  }
  [[nodiscard]] image::Paste kernel(const Rect& part) const {
    return {
        warp.map.inverse(), input.width, input.height, {0, 0, 1.0 * input.width, 1.0 * input.height}, part};
  }

  [[nodiscard]] Rect needs(const Rect& part) const override {
    if (of_mask()) return mask_kernel().needs(part);
    const image::Paste paste = kernel(part);
    return paste.empty() ? Rect{0, 0, 1, 1} : paste.needs();
  }

  void run(Canvas& canvas, const Rect& part) const override {
    const Planes from = canvas.pixels();
    const Planes to = canvas.scratch().planes(part.width, part.height, output.channels);
    canvas.replace(to);
    if (of_mask()) return mask_kernel().run(from, part, to, canvas.scratch());
    image::fill_planes(to, sampling.fill);
    if (const image::Paste paste = kernel(part); !paste.empty()) paste.run(from, to, canvas.scratch());
  }

  void run_deep(DeepCanvas& canvas, const Rect& part) const override {
    const image::Warp plain{warp.map.inverse(), input.width, input.height, sampling.interpolation};
    canvas.remap(image::warping(plain, needs(part), part), sampling.fill);
  }

  void rescale(const Scale& in, const Scale& out) override { warp.map = rescaled(warp.map, in, out); }

  void move(Objects& objects, const std::vector<int>& /*flip_idx*/) const override {
    warp_objects(objects, input, warp.map, warp.scale, output, warp.cut_polygons);
  }

  [[nodiscard]] image::Homography map() const override { return warp.map; }
  [[nodiscard]] std::unique_ptr<Operation> for_mask() const override {
    return std::make_unique<Pasting>(warp, Sampling{Interpolation::nearest, mask_fill});
  }

  DrawnWarp warp;
  Sampling sampling;
};

struct RandomWarpStep final : Defined<RandomWarp> {
  using Defined::Defined;

  [[nodiscard]] Traits traits() const override { return {"RandomWarp", true, Effect::moves, Takes::planes}; }

  void check(Checker& checker) const override {
    checker.sizes(step.size, 0);
    checker.between("degrees", step.degrees, 0, 360);
    checker.between("translate", step.translate, 0, 1);
    checker.range("scale", step.scale, 0, 1000);
    checker.require(step.scale[1] > 0, "scale must reach above 0");
    checker.between("shear", step.shear, 0, 180);
    checker.between("perspective", step.perspective, 0, 1);
    checker.fill(step.fill);
  }

  [[nodiscard]] Shape known_shape(const Shape& input) const override {
    return {step.size, step.size, input.channels};
  }

  void draw(Script& script, io::Random& random) const override {
    const Shape input = script.shape;
    auto* collage =
        script.operations.empty() ? nullptr : dynamic_cast<Collage*>(script.operations.back().get());
    if (collage == nullptr || collage->layers.front().warp || collage->step.fill != step.fill)
      return script.add<Pasting>(known_shape(input), draw_warp(input, random),
                                 Sampling{Interpolation::bilinear, step.fill});
    for (Collage::Layer& layer : collage->layers) layer.warp = draw_warp(input, random);
    collage->output = script.shape = known_shape(input);
  }

 private:
  // About its middle, the picture is tilted, turned anticlockwise and scaled, and sheared. Then it is moved.
  [[nodiscard]] DrawnWarp draw_warp(const Shape& input, io::Random& random) const {
    const auto within = [&](double most) { return random.uniform(-most, most); };
    const auto radians = [&](double most) { return within(most) * std::numbers::pi / 180; };
    const auto place = [&] { return (0.5 + within(step.translate)) * step.size; };
    const Homography tilt{{1, 0, 0, 0, 1, 0, within(step.perspective), within(step.perspective), 1}};
    const double angle = radians(step.degrees);
    const double scale = draw_from(step.scale, random);
    const double cosine = std::cos(angle) * scale;
    const double sine = std::sin(angle) * scale;
    const Homography turn{{cosine, sine, 0, -sine, cosine, 0, 0, 0, 1}};
    const std::array slant{std::tan(radians(step.shear)), std::tan(radians(step.shear))};
    const std::array middle{place(), place()};
    const Homography centred = shifted(-input.width / 2.0, -input.height / 2.0);
    return {shifted(middle[0], middle[1])
                .after(sheared(slant[0], slant[1]))
                .after(turn)
                .after(tilt)
                .after(centred),
            scale, step.cut_polygons};
  }
};

}  // namespace

DefinitionPtr define(const RandomWarp& step) { return std::make_shared<RandomWarpStep>(step); }

}  // namespace lumi_pack::transform
