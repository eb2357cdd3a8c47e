#include "lumi_pack/custom.hpp"

#include <algorithm>

#include "transform/canvas.hpp"
#include "transform/steps/list.hpp"

namespace lumi_pack::transform {
namespace {

class SeededDraws final : public Draws {
 public:
  explicit SeededDraws(std::uint64_t seed) : random_{seed} {}
  result_type operator()() override { return random_.next(); }

 private:
  io::Random random_;
};

struct CallingCustom final : Recolouring {
  CallingCustom(const Custom& step, std::uint64_t seed) : step(step), seed(seed) {}

  // The user's code may look at any pixel.
  [[nodiscard]] Rect needs(const Rect& /*part*/) const override { return {0, 0, input.width, input.height}; }

  void run(Canvas& canvas, const Rect& part) const override {
    const Planes from = canvas.pixels();
    const Pixels own{input, {canvas.scratch().take<std::uint8_t>(input.elements()), input.elements()}};
    for (int channel = 0; channel < input.channels; ++channel) {
      for (int y = 0; y < input.height; ++y)
        std::copy_n(from.row(channel, y), input.width, own.row(channel, y).data());
    }
    SeededDraws draws(seed);
    step.change(own, draws);
    canvas.replace(Planes::packed(own.levels.data(), input).crop(part));
  }

  const Custom& step;  // The pipeline outlives its scripts.
  std::uint64_t seed;
};

struct CustomStep final : DefinedInPlace<Custom> {
  using DefinedInPlace::DefinedInPlace;

  [[nodiscard]] Traits traits() const override { return {"Custom", true, Effect::colours, Takes::pixels}; }

  void check(Checker& checker) const override { checker.require(bool{step.change}, "needs a function"); }

  // It takes one number however many the user's code draws, so the later steps do not depend on that code.
  void draw(Script& script, io::Random& random) const override {
    script.add<CallingCustom>(script.shape, step, random.next());
  }
};

}  // namespace

DefinitionPtr define(const Custom& step) { return std::make_shared<CustomStep>(step); }

}  // namespace lumi_pack::transform
