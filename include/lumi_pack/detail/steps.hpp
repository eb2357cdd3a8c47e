#pragma once

#include <string_view>

#include "lumi_pack/transforms.hpp"

// What the Python module and torch.hpp may know of a step. Not part of the API.
namespace lumi_pack::detail {

struct StepTraits {
  enum class Takes {
    pixels,    ///< 8-bit photos only, so it cannot follow a conversion to floats.
    planes,    ///< Those, and also deep pictures, whether they are converted or not.
    anything,  ///< Any picture, converted or not.
    values,    ///< The same, but a transform that has it treats photos as deep pictures.
  };
  enum class Effect {
    converts,  ///< Changes each value on its own into another type or scale.
    mirrors,   ///< Moves the picture in a way that commutes with a conversion.
    moves,     ///< Moves the picture, and so its objects, in any other way.
    colours,   ///< Leaves every pixel in its place.
    labels,    ///< Changes only the objects.
  };

  std::string_view name;
  bool random;
  Effect effect;
  Takes takes;
};

[[nodiscard]] StepTraits traits_of(const Step& step);

/// Throws UsageError if its arguments are bad.
void check(const Step& step);

}  // namespace lumi_pack::detail
