#include "transform/canvas.hpp"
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
  void move(Objects& objects, const std::vector<int>& flip_idx) const override {
    map_axis(objects, horizontal ? 0 : 1, -1, horizontal ? input.width : input.height);
    swap_sides(objects, flip_idx);
  }
  [[nodiscard]] std::unique_ptr<Operation> for_mask() const override {
    return std::make_unique<Flipping>(horizontal);
  }

  bool horizontal;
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

}  // namespace lumi_pack::transform
