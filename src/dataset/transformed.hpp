#pragma once

#include "lumi_pack/dataset.hpp"

namespace lumi_pack::dataset {

/// As the public one. Unless it is `interleaved`, the result has a plane for each channel, as a tensor does.
[[nodiscard]] Sample transformed(const Image& picture, std::vector<Column> fields, const Transform& transform,
                                 std::uint64_t seed, bool interleaved);

}  // namespace lumi_pack::dataset
