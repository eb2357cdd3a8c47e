#pragma once

#include <span>

#include "image/source.hpp"

namespace lumi_pack::transform {

struct LabelledSource {
  image::Source source;  ///< Its shape is known.
  Objects objects;
};

/// What a step that makes one picture of several may use.
struct Samples {
  std::span<const LabelledSource> all;  ///< The sample's own, and then its partners.
  bool dct_scaling = false;             ///< As in LoaderOptions.
};

}  // namespace lumi_pack::transform
