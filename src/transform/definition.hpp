#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "lumi_pack/detail/steps.hpp"
#include "transform/checker.hpp"
#include "transform/script.hpp"

// A step is a plain struct of arguments. Its Definition, in steps/, says what the arguments mean: for each
// picture it draws the random choices and writes them into a Script as Operations, which then do the work.
namespace lumi_pack::transform {

using Traits = detail::StepTraits;
using Effect = Traits::Effect;
using Takes = Traits::Takes;

class Definition;
using DefinitionPtr = std::shared_ptr<const Definition>;
using Definitions = std::vector<DefinitionPtr>;

/// Any number of threads may share one.
class Definition {
 public:
  virtual ~Definition() = default;

  [[nodiscard]] virtual Traits traits() const = 0;

  /// Refuses bad arguments.
  virtual void check(Checker& checker) const = 0;

  /// The result's shape as far as the steps alone decide it. What depends on the picture or on chance is 0.
  [[nodiscard]] virtual Shape known_shape(const Shape& input) const = 0;

  /// Adds what the step does to this picture. Throws DataError if it cannot take the picture.
  virtual void draw(Script& script, io::Random& random) const = 0;

  /// The type of its result's values.
  [[nodiscard]] virtual DType dtype_after(DType dtype) const { return dtype; }

  /// The steps in it that always run.
  [[nodiscard]] virtual std::span<const DefinitionPtr> steps() const { return {}; }

  /// Only a step that must come first may ask for more than the picture.
  [[nodiscard]] virtual Wants wants() const { return {}; }
};

/// The base of a step's definition, which holds its arguments.
template <class Arguments, class Base = Definition>
class Defined : public Base {
 public:
  explicit Defined(Arguments arguments) : step(std::move(arguments)) {}

 protected:
  const Arguments step;
};

/// The base of a step whose result has its input's shape.
template <class Arguments>
class DefinedInPlace : public Defined<Arguments> {
 public:
  using Defined<Arguments>::Defined;
  [[nodiscard]] Shape known_shape(const Shape& input) const final { return input; }
};

/// The base of a step whose result has a size that only drawing tells.
template <class Arguments>
class DefinedAnySize : public Defined<Arguments> {
 public:
  using Defined<Arguments>::Defined;
  [[nodiscard]] Shape known_shape(const Shape& input) const final { return {0, 0, input.channels}; }
};

[[nodiscard]] Definitions definitions_of(const Transform& transform);

/// Without the steps of each `On` that names no field of which `is_meant` is true. It is asked about all.
[[nodiscard]] Transform for_field(Transform transform,
                                  const std::function<bool(const std::string&)>& is_meant);

/// What a step that holds these takes, and the type that they leave.
[[nodiscard]] Takes takes_of(const Definitions& steps);
[[nodiscard]] DType dtype_after(const Definitions& steps, DType dtype);

/// For the steps in which a width of 0 means a square.
template <class Sized>
int width_of(const Sized& step) {
  return step.width != 0 ? step.width : step.height;
}

/// Draws one if it is `random`.
[[nodiscard]] Interpolation settled(Interpolation interpolation, io::Random& random);

[[nodiscard]] inline double draw_from(const std::array<double, 2>& range, io::Random& random) {
  return random.uniform(range[0], range[1]);
}

/// `value` or its negative, with even odds.
[[nodiscard]] inline double either_sign(double value, io::Random& random) {
  return random.below(2) == 0 ? value : -value;
}

/// Halves go to the even neighbour, as in Python.
[[nodiscard]] int round_even(double value);

}  // namespace lumi_pack::transform
