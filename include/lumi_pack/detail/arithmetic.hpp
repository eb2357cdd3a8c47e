#pragma once

#include <vector>

#include "lumi_pack/transforms.hpp"

// What the steps that convert values do, said once for the library's tables, for Python and for libtorch. Not
// part of the API.
namespace lumi_pack::detail {

/// One operation on each value. As in torch, it is computed in float32 and rounded to `dtype`.
struct Arithmetic {
  enum class Kind { cast, multiply, subtract, divide };

  Kind kind = Kind::cast;
  DType dtype = DType::float32;
  std::vector<float> numbers;  ///< One, or one for each channel. None for a cast, and one to multiply by.
};

/// For steps that all convert values, on pictures of this type and so many channels. Throws UsageError if a
/// step does not fit the channels.
[[nodiscard]] std::vector<Arithmetic> arithmetic_of(const Transform& steps, DType input, int channels);

}  // namespace lumi_pack::detail
