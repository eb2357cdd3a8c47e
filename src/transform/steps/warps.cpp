#include <cmath>
#include <numbers>

#include "transform/operations/warp.hpp"
#include "transform/steps/list.hpp"

namespace lumi_pack::transform {
namespace {

void check_center(Checker& checker, const std::vector<double>& center) {
  checker.require(center.empty() || center.size() == 2, "center must be x and y");
  for (const double value : center)
    checker.between("center", value, -Checker::max_number, Checker::max_number);
}

struct RandomRotationStep final : Defined<RandomRotation> {
  using Defined::Defined;

  [[nodiscard]] Traits traits() const override {
    return {"RandomRotation", true, Effect::moves, Takes::planes};
  }

  void check(Checker& checker) const override {
    checker.range("degrees", step.degrees);
    check_center(checker, step.center);
    checker.sampling(step.interpolation, step.fill);
  }

  [[nodiscard]] Shape known_shape(const Shape& input) const override {
    return step.expand ? Shape{0, 0, input.channels} : input;
  }

  void draw(Script& script, io::Random& random) const override {
    const double degrees = draw_from(step.degrees, random);
    rotate(script, degrees, {settled(step.interpolation, random), step.fill}, step.expand, step.center);
  }
};

struct RandomAffineStep final : DefinedInPlace<RandomAffine> {
  using DefinedInPlace::DefinedInPlace;

  [[nodiscard]] Traits traits() const override {
    return {"RandomAffine", true, Effect::moves, Takes::planes};
  }

  void check(Checker& checker) const override {
    checker.range("degrees", step.degrees);
    for (const double part : step.translate) checker.between("translate", part, 0, 1);
    checker.range("scale", step.scale, 1 / Checker::max_number);
    for (const int first : {0, 2}) checker.range("shear", {step.shear[first], step.shear[first + 1]});
    check_center(checker, step.center);
    checker.sampling(step.interpolation, step.fill);
  }

  // About the centre, the picture is sheared along x and then y, turned clockwise and scaled. Then it is
  // moved.
  void draw(Script& script, io::Random& random) const override {
    const auto radians = [&](double least, double most) {
      return random.uniform(least, most) * std::numbers::pi / 180;
    };
    const auto pixels = [&](double most) { return round_even(random.uniform(-most, most)); };
    const double angle = radians(step.degrees[0], step.degrees[1]);
    const int right = pixels(step.translate[0] * script.shape.width);
    const int down = pixels(step.translate[1] * script.shape.height);
    const double scale = draw_from(step.scale, random);
    const double slant_x = std::tan(radians(step.shear[0], step.shear[1]));
    const double slant_y = std::tan(radians(step.shear[2], step.shear[3]));
    const double cosine = std::cos(angle) / scale;
    const double sine = std::sin(angle) / scale;
    const double x = step.center.empty() ? script.shape.width / 2.0 : step.center[0];
    const double y = step.center.empty() ? script.shape.height / 2.0 : step.center[1];
    const Homography undone =
        sheared(slant_x, 0).after(sheared(0, slant_y)).after({{cosine, sine, 0, -sine, cosine, 0, 0, 0, 1}});
    warp(script, shifted(x, y).after(undone.after(shifted(-x - right, -y - down))),
         {settled(step.interpolation, random), step.fill});
  }
};

using Corners = std::array<std::array<double, 2>, 4>;

/// The map that takes the first three axes and (1, 1, 1) to these four points.
Homography from_basis(const Corners& points) {
  Homography map{
      {points[0][0], points[1][0], points[2][0], points[0][1], points[1][1], points[2][1], 1, 1, 1}};
  const Homography back = map.inverse();
  for (int i = 0; i < 9; ++i) {
    const double* row = &back.m[i % 3 * 3];
    map.m[i] *= row[0] * points[3][0] + row[1] * points[3][1] + row[2];
  }
  return map;
}

struct RandomPerspectiveStep final : DefinedInPlace<RandomPerspective> {
  using DefinedInPlace::DefinedInPlace;

  [[nodiscard]] Traits traits() const override {
    return {"RandomPerspective", true, Effect::moves, Takes::planes};
  }

  void check(Checker& checker) const override {
    checker.between("distortion_scale", step.distortion_scale, 0, 1);
    checker.between("p", step.p, 0, 1);
    checker.sampling(step.interpolation, step.fill);
  }

  // Each corner moves inwards.
  void draw(Script& script, io::Random& random) const override {
    if (random.uniform() >= step.p) return;
    const std::array sizes{script.shape.width, script.shape.height};
    const std::array<double, 2> last{sizes[0] - 1.0, sizes[1] - 1.0};
    const Corners before{{{0, 0}, {last[0], 0}, last, {0, last[1]}}};
    Corners after = before;
    for (auto& corner : after) {
      for (const int axis : {0, 1}) {
        const int half = sizes[axis] / 2;
        const auto inwards =
            static_cast<double>(random.below(static_cast<int>(step.distortion_scale * half) + 1));
        corner[axis] += corner[axis] == 0 ? inwards : -inwards;
      }
    }
    Homography map = from_basis(before).after(from_basis(after).inverse());
    // torchvision passes float32 on. There is no map if three corners fall in a line.
    const double unit = map.m[8];
    for (double& entry : map.m) {
      entry = static_cast<float>(entry / unit);
      if (!std::isfinite(entry)) return;
    }
    warp(script, map, {settled(step.interpolation, random), step.fill});
  }
};

}  // namespace

DefinitionPtr define(const RandomRotation& step) { return std::make_shared<RandomRotationStep>(step); }
DefinitionPtr define(const RandomAffine& step) { return std::make_shared<RandomAffineStep>(step); }
DefinitionPtr define(const RandomPerspective& step) { return std::make_shared<RandomPerspectiveStep>(step); }

}  // namespace lumi_pack::transform
