#pragma once

#include <algorithm>

#include "lumi_pack/transforms.hpp"

namespace lumi_pack::image {

/// Which of `size` pixels a picture with a border shows at `position`, or -1 for the fill.
inline int border_source(int position, int size, PaddingMode mode) {
  if (position >= 0 && position < size) return position;
  if (mode == PaddingMode::constant) return -1;
  if (mode == PaddingMode::edge || size == 1) return std::clamp(position, 0, size - 1);
  const int repeat = mode == PaddingMode::symmetric ? 1 : 0;
  const int period = 2 * (size - 1 + repeat);
  const int phase = (position % period + period) % period;
  return phase < size ? phase : period - phase - repeat;
}

}  // namespace lumi_pack::image
