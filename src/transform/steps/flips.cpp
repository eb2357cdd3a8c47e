#include "image/kernels/channels.hpp"
#include "transform/canvas.hpp"
#include "transform/deep_canvas.hpp"
#include "transform/objects.hpp"
#include "transform/steps/list.hpp"

namespace lumi_pack::transform {
namespace {

struct Flipping final : Operation {
  explicit Flipping(bool horizontal) : horizontal(horizontal) {}

  [[nodiscard]] Rect needs(const Rect& part) const override {
    return horizontal ? Rect{input.width - part.right(), part.y, part.width, part.height}
                      : Rect{part.x, input.height - part.bottom(), part.width, part.height};
  }
  void run(Canvas& canvas, const Rect& part) const override { canvas.flip(horizontal, part); }
  void run_deep(DeepCanvas& canvas, const Rect& /*part*/) const override { canvas.flip(horizontal); }
  void move(Objects& objects, const std::vector<int>& flip_idx) const override {
    map_axis(objects, horizontal ? 0 : 1, -1, horizontal ? input.width : input.height);
    swap_sides(objects, flip_idx);
  }
  [[nodiscard]] image::Homography map() const override {
    if (horizontal) return {{-1, 0, 1.0 * input.width, 0, 1, 0, 0, 0, 1}};
    return {{1, 0, 0, 0, -1, 1.0 * input.height, 0, 0, 1}};
  }
  [[nodiscard]] std::unique_ptr<Operation> for_mask() const override {
    return std::make_unique<Flipping>(horizontal);
  }

  bool horizontal;
};

Rect exchanged(const Rect& rect) { return {rect.y, rect.x, rect.height, rect.width}; }
Shape exchanged(const Shape& shape) { return {shape.width, shape.height, shape.channels}; }

struct Transposing final : Operation {
  [[nodiscard]] Rect needs(const Rect& part) const override { return exchanged(part); }
  void run(Canvas& canvas, const Rect& /*part*/) const override {
    canvas.replace(image::transpose(canvas.pixels(), canvas.scratch()));
    for (Patch& patch : canvas.patches) patch.rect = exchanged(patch.rect);
  }
  void run_deep(DeepCanvas& canvas, const Rect& /*part*/) const override { canvas.transpose(); }
  [[nodiscard]] bool transposes() const override { return true; }
  void move(Objects& objects, const std::vector<int>& flip_idx) const override {
    map_points(objects, map());
    swap_sides(objects, flip_idx);
  }
  [[nodiscard]] image::Homography map() const override { return {{0, 1, 0, 1, 0, 0, 0, 0, 1}}; }
  [[nodiscard]] std::unique_ptr<Operation> for_mask() const override {
    return std::make_unique<Transposing>();
  }
};

/// Only a square is sure to keep its shape.
Shape perhaps_exchanged(const Shape& input) {
  return input.width == input.height ? input : Shape{0, 0, input.channels};
}

struct TransposeStep final : Defined<Transpose> {
  using Defined::Defined;

  [[nodiscard]] Traits traits() const override {
    return {"Transpose", true, Effect::mirrors, Takes::anything};
  }
  void check(Checker& checker) const override { checker.between("p", step.p, 0, 1); }
  [[nodiscard]] Shape known_shape(const Shape& input) const override { return perhaps_exchanged(input); }
  void draw(Script& script, io::Random& random) const override {
    if (random.uniform() < step.p) script.add<Transposing>(exchanged(script.shape));
  }
};

struct RandomRotate90Step final : Defined<RandomRotate90> {
  using Defined::Defined;

  [[nodiscard]] Traits traits() const override {
    return {"RandomRotate90", true, Effect::mirrors, Takes::anything};
  }
  void check(Checker& checker) const override { checker.between("p", step.p, 0, 1); }
  [[nodiscard]] Shape known_shape(const Shape& input) const override { return perhaps_exchanged(input); }
  void draw(Script& script, io::Random& random) const override {
    const std::uint64_t turns = random.uniform() < step.p ? random.below(4) : 0;
    if (turns % 2 == 1) script.add<Transposing>(exchanged(script.shape));
    if (turns == 1 || turns == 2) script.add<Flipping>(script.shape, false);
    if (turns >= 2) script.add<Flipping>(script.shape, true);
  }
};

template <class Arguments, bool Horizontal>
struct FlipStep final : DefinedInPlace<Arguments> {
  using DefinedInPlace<Arguments>::DefinedInPlace;

  [[nodiscard]] Traits traits() const override {
    return {Horizontal ? "RandomHorizontalFlip" : "RandomVerticalFlip", true, Effect::mirrors,
            Takes::anything};
  }
  void check(Checker& checker) const override { checker.between("p", this->step.p, 0, 1); }
  void draw(Script& script, io::Random& random) const override {
    if (random.uniform() < this->step.p) script.add<Flipping>(script.shape, Horizontal);
  }
};

using RandomHorizontalFlipStep = FlipStep<RandomHorizontalFlip, true>;
using RandomVerticalFlipStep = FlipStep<RandomVerticalFlip, false>;

}  // namespace

DefinitionPtr define(const RandomHorizontalFlip& step) {
  return std::make_shared<RandomHorizontalFlipStep>(step);
}
DefinitionPtr define(const RandomVerticalFlip& step) {
  return std::make_shared<RandomVerticalFlipStep>(step);
}
DefinitionPtr define(const Transpose& step) { return std::make_shared<TransposeStep>(step); }
DefinitionPtr define(const RandomRotate90& step) { return std::make_shared<RandomRotate90Step>(step); }

}  // namespace lumi_pack::transform
