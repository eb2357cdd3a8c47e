#pragma once

#include <algorithm>

#include "image/planes.hpp"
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

/// Copies a channel into the middle of `wide`, a plane that is larger by the same amount on every side, and
/// fills that border. `mode` is not `constant`.
inline void copy_with_border(const Planes& from, int channel, PaddingMode mode, const Planes& wide) {
  const int reach = (wide.width - from.width) / 2;
  for (int y = 0; y < wide.height; ++y) {
    const std::uint8_t* in = from.row(channel, border_source(y - reach, from.height, mode));
    std::copy_n(in, from.width, wide.row(0, y) + reach);
  }
  for (int i = 0; i < reach; ++i) {
    for (const int x : {i, wide.width - 1 - i}) {
      const int source = reach + border_source(x - reach, from.width, mode);
      for (int y = 0; y < wide.height; ++y) wide.row(0, y)[x] = wide.row(0, y)[source];
    }
  }
}

}  // namespace lumi_pack::image
