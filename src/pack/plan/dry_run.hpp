#pragma once

#include "lumi_pack/pack.hpp"

namespace lumi_pack::packing {

/// Says how `pack` would read the source. It looks at no picture but a few masks.
[[nodiscard]] PackResult dry_run(const std::filesystem::path& source, const PackOptions& options);

}  // namespace lumi_pack::packing
