#include <cmath>

#include "image/kernels/channels.hpp"
#include "image/kernels/opencv_filters.hpp"
#include "transform/canvas.hpp"
#include "transform/steps/list.hpp"

namespace lumi_pack::transform {
namespace {

using Kind = detail::AlbumentationsFilter::Kind;

Planes blue_as_red(Planes planes) {
  planes.data = planes.row(2, 0);
  planes.plane_step = -planes.plane_step;
  return planes;
}

struct Filtering final : Recolouring {
  Filtering(Kind kind, double amount) : kind(kind), amount(amount) {}

  [[nodiscard]] Rect needs(const Rect& /*part*/) const override { return {0, 0, input.width, input.height}; }
  void run(Canvas& canvas, const Rect& part) const override {
    canvas.replace(blue_as_red(filtered(blue_as_red(canvas.pixels()), canvas.scratch())));
    canvas.keep(part, needs(part));
  }

  [[nodiscard]] Planes filtered(const Planes& from, Scratch& scratch) const {
    if (kind == Kind::blur) return image::box_blur(from, static_cast<int>(amount), scratch);
    if (kind == Kind::median_blur) return image::median_blur(from, static_cast<int>(amount), scratch);
    return kind == Kind::clahe ? image::clahe(from, amount, {8, 8}, scratch) : image::to_grey(from, scratch);
  }

  Kind kind;
  double amount;
};

struct FilterStep final : DefinedInPlace<detail::AlbumentationsFilter> {
  using DefinedInPlace::DefinedInPlace;

  [[nodiscard]] Traits traits() const override {
    return {"AlbumentationsFilter", true, Effect::colours, Takes::pixels};
  }

  void check(Checker& checker) const override {
    checker.between("p", step.p, 0, 1);
    checker.range("limit", step.range, 1, 255);
    checker.require(!blurs() || (std::fmod(step.range[0], 2) == 1 && std::fmod(step.range[1], 2) == 1),
                    "the sizes of a blur must be odd");
  }

  void draw(Script& script, io::Random& random) const override {
    if (random.uniform() >= step.p) return;
    const auto [least, most] = step.range;
    const double amount = blurs() ? least + 2 * std::floor(random.uniform(0, (most - least) / 2 + 1))
                                  : random.uniform(least, most);
    script.add<Filtering>(script.shape, step.kind, amount);
  }

 private:
  [[nodiscard]] bool blurs() const { return step.kind == Kind::blur || step.kind == Kind::median_blur; }
};

/// The loader turns the source itself.
struct ExifRotationStep final : Defined<detail::ExifRotation> {
  using Defined::Defined;

  [[nodiscard]] Traits traits() const override {
    return {"ExifRotation", false, Effect::moves, Takes::planes};
  }
  void check(Checker& checker) const override { checker.first(); }
  [[nodiscard]] Shape known_shape(const Shape& input) const override { return input; }
  [[nodiscard]] Wants wants() const override { return {.upright = true}; }
  void draw(Script& /*script*/, io::Random& /*random*/) const override {}
};

}  // namespace

DefinitionPtr define(const detail::AlbumentationsFilter& step) { return std::make_shared<FilterStep>(step); }
DefinitionPtr define(const detail::ExifRotation& step) { return std::make_shared<ExifRotationStep>(step); }

}  // namespace lumi_pack::transform
