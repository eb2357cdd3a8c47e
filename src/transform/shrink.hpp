#pragma once

#include "image/source.hpp"
#include "lumi_pack/transforms.hpp"

namespace lumi_pack::transform {

/// The picture as `Resize{short_side}` gives it, or as it is if that would enlarge it or `short_side` is 0.
[[nodiscard]] Image shrink(image::Source source, Mode mode, int short_side);

/// A deep picture as a file of that size, with its own type and bands. `how` is as for `encode_values`.
[[nodiscard]] io::Bytes encoded_deep(const image::Source& source, const Shape& size, std::string_view how,
                                     Interpolation interpolation = Interpolation::bilinear);

/// The size that `shrink` gives.
[[nodiscard]] Shape shrunk_shape(const Shape& shape, int short_side);

}  // namespace lumi_pack::transform
