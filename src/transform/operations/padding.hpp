#pragma once

#include <array>
#include <optional>

#include "lumi_pack/transforms.hpp"
#include "transform/script.hpp"

namespace lumi_pack::transform {

struct Border {
  int left = 0;
  int top = 0;
  PaddingMode mode = PaddingMode::constant;
  std::array<int, 3> fill{};
  std::optional<int> fill_of_masks;  ///< Without it, they have no class there.
};

/// Adds the operation that makes the picture so much wider and higher, if it is any.
void pad(Script& script, const Border& border, int more_x, int more_y);

}  // namespace lumi_pack::transform
