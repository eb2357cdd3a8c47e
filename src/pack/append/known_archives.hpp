#pragma once

#include <list>
#include <map>

#include "dataset/format/file_table.hpp"
#include "pack/append/addition.hpp"
#include "pack/plan/sharding.hpp"

namespace lumi_pack::packing {

/// One of a pack's tables.
struct StoredTable {
  dataset::FileTable files;
  std::string_view split;  ///< Empty for the files that are no sample.
};

/// A row of the pack that stands for one of the source's entries.
struct Stored {
  const dataset::FileTable* table;
  std::size_t row;
  std::string_view split;
};
using Known = std::map<std::uint32_t, std::vector<Stored>>;  ///< By entry.

/// Finds the members of those archives that the pack has, in whichever folder. If the source is one shard,
/// and another has taken its members' names, it moves them into a folder with the shard's name.
[[nodiscard]] Known find_known_archives(const std::list<StoredTable>& pack, const SourceArchives& archives,
                                        Sharding& source, int threads, const ProgressHandler& progress);

}  // namespace lumi_pack::packing
