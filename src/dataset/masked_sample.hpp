#pragma once

#include "lumi_pack/dataset.hpp"
#include "transform/pipeline.hpp"

namespace lumi_pack::dataset {

/// A picture and its mask after the same random choices.
[[nodiscard]] Sample masked_sample(const transform::Pipeline& pipeline, const image::Source& source,
                                   const Image& mask, std::uint64_t seed);

}  // namespace lumi_pack::dataset
