#pragma once

#include <set>

#include "dataset/stored/stored_pack.hpp"
#include "layout/catalog.hpp"
#include "lumi_pack/progress.hpp"

// From the catalog of a source to that of what it adds to a pack.
namespace lumi_pack::packing {

/// The archives whose members are a source's files.
struct SourceArchives {
  std::string lone_stem;          ///< "day1" if the source itself is "day1.tar".
  bool is_lone_shard = false;     ///< Whether that one's names only tell its own samples apart.
  std::set<std::string> folders;  ///< That stand for those inside the source, each with its last slash.
};

/// Gives `source` the pack's schema, with any new classes and fields at the end, and its samples the pack's
/// class numbers. Throws UsageError, with the bare cause, if their labels do not fit together.
void adopt_labels(const dataset::Manifest& pack, layout::Catalog& source);

/// Takes out of `source` the files that the pack has, and returns how many they were. Throws DataError if one
/// of them has other content or another label there. It reads the pack's indexes, but none of its shards.
std::uint64_t drop_known_files(const dataset::StoredPack& pack, layout::Catalog& source,
                               const SourceArchives& archives, int threads, const ProgressHandler& progress);

}  // namespace lumi_pack::packing
