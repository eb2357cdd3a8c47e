#pragma once

#include <optional>

#include "image/picture.hpp"
#include "transform/script.hpp"

namespace lumi_pack::image {

/// Pixels that may still have to be mirrored, which whoever reads them next does in passing.
struct Rendered {
  Planes planes;
  bool mirror = false;
};

/// Carries out a plan on as little of the picture as its result depends on. If the last work is a resize, it
/// writes straight to `target`, unless that is null, and nothing is returned.
[[nodiscard]] std::optional<Rendered> render(const Picture& picture, Mode mode, Plan plan, bool dct_scaling,
                                             const Planes* target, Scratch& scratch);

}  // namespace lumi_pack::image
