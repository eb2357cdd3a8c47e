#pragma once

#include <span>

#include <functional>
#include "image/source.hpp"

namespace lumi_pack::transform {

struct LabelledSource {
  image::Source source;  ///< Its shape is known.
  Objects objects;
};

/// What a transform's first step asks of whoever brings the picture.
struct Wants {
  int samples = 0;       ///< How many `Samples` it paints from, or 0 if it needs only the picture.
  bool upright = false;  ///< Whether EXIF rotation is to be applied, whatever the dataset says.
};

/// What a step that makes one picture of several may use.
struct Samples {
  std::span<const LabelledSource> all;  ///< The sample's own, and then its partners.
  bool dct_scaling = false;             ///< As in LoaderOptions.
};

/// What steps may ask about a sample besides its picture.
struct Setting {
  Shape bucket;  ///< That of its batch, or zeros.
  /// Its objects, for a picture of the given size. Empty if its labels are no objects.
  std::function<Objects(const Shape&)> objects;
};

}  // namespace lumi_pack::transform
