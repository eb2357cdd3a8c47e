#include "transform/shrink.hpp"

#include <algorithm>

#include "image/picture.hpp"
#include "transform/pipeline.hpp"

namespace lumi_pack::transform {

Image shrink(const image::Source& source, Mode mode, int short_side) {
  const Shape stored = image::Picture(source).shape();
  Transform steps;
  if (short_side > 0 && short_side < std::min(stored.width, stored.height))
    steps.emplace_back(Resize{short_side});
  const Pipeline pipeline(steps, {.mode = mode, .channels_last = true});
  Image result{pipeline.output_shape(stored)};
  result.pixels.resize(result.shape.elements());
  io::Random unused{0};
  pipeline.run(source, unused, nullptr, result.pixels.data());
  return result;
}

}  // namespace lumi_pack::transform
