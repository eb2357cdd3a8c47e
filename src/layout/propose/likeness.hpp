#pragma once

#include <cstdint>

#include "layout/catalog.hpp"

namespace lumi_pack::layout {

/// Whether two different files show the same scene, as a photo and its blurred or darkened copy do, and as
/// the first one's neighbour does not. False if they cannot be read.
[[nodiscard]] bool show_one_scene(std::uint32_t one, std::uint32_t other, const Catalog& catalog);

}  // namespace lumi_pack::layout
