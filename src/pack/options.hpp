#pragma once

#include "dataset/format/manifest.hpp"
#include "layout/options.hpp"
#include "lumi_pack/pack.hpp"

namespace lumi_pack::packing {

/// Checks `options` and settles the format. Throws UsageError.
[[nodiscard]] dataset::StoredOptions settle(const PackOptions& options, const std::filesystem::path& dest);

/// How the source is read. `command` has the subcommand and its paths, to which the other options are added.
[[nodiscard]] layout::LayoutOptions reading_options(const PackOptions& options, archive::TreeOptions tree,
                                                    std::vector<std::string> command);

/// Whether `dest` names a pack in one file.
[[nodiscard]] bool is_one_file(const std::filesystem::path& dest);

}  // namespace lumi_pack::packing
