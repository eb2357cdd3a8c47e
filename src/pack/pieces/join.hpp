#pragma once

#include <filesystem>
#include <functional>

#include "dataset/format/manifest.hpp"
#include "pack/progress/meter.hpp"

namespace lumi_pack::packing {

/// Gives the manifest of the pack whose pieces have their shards in `folder`. `piece_at` gives theirs in the
/// order of the ids, each twice. A piece that has no indexes, or whose values change with the joined schema,
/// is indexed now. Throws UsageError if the fields of the pieces do not fit together.
[[nodiscard]] dataset::Manifest join_pieces(std::size_t count,
                                            const std::function<dataset::Manifest(std::size_t)>& piece_at,
                                            const std::filesystem::path& folder, Meter& meter);

}  // namespace lumi_pack::packing
