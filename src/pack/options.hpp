#pragma once

#include "dataset/format/manifest.hpp"
#include "lumi_pack/pack.hpp"

namespace lumi_pack::packing {

/// Checks `options` and settles the format. Throws UsageError.
[[nodiscard]] dataset::StoredOptions settle(const PackOptions& options, const std::filesystem::path& dest);

/// Whether `dest` names a pack in one file.
[[nodiscard]] bool is_one_file(const std::filesystem::path& dest);

}  // namespace lumi_pack::packing
