#pragma once

#include <string>
#include <vector>

#include "dataset/format/manifest.hpp"
#include "layout/catalog.hpp"

namespace lumi_pack::packing {

/// What training would miss in the pack that `source` makes. If it is appended to `base`, it has that pack's
/// class numbers, and only what it changes is judged.
[[nodiscard]] std::vector<std::string> training_warnings(const layout::Catalog& source,
                                                         const dataset::Header* base = nullptr);

}  // namespace lumi_pack::packing
