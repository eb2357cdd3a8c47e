#pragma once

#include <string>

#include "dataset/format/manifest.hpp"

// A pack grows by parts. Each is packed much as a pack of its own is, with further shards and further
// indexes, and changes no file but the manifest. docs/reference/format.md specifies them.
namespace lumi_pack::dataset {

/// What the names of a part's files have after the split's: nothing for the first part, then "-part2".
[[nodiscard]] std::string part_suffix(const Header& header);
/// The same for a piece, such as "-task3-piece0".
[[nodiscard]] std::string piece_suffix(int task, std::uint32_t number);

/// Makes `header`, which was planned as for a pack of its own, that of the part which follows `pack`, except
/// for its plan and its count of shards.
void follow(const Header& pack, Header& header);

/// Whether a shard with this plan is of the part with `header`, or of one before it.
[[nodiscard]] bool has_plan(const Header& header, std::uint64_t plan);

/// Puts the one section of `added` after those of `split`.
void extend(SplitIndex& split, const SplitIndex& added);

/// The manifest of `pack` with `part` appended.
[[nodiscard]] Manifest extended(Manifest pack, const Manifest& part);

/// Makes `split` what it was when it had `identity`, if it ever had.
void go_back(SplitIndex& split, std::uint64_t identity);

/// Whether `now` is `before`, or that with parts appended.
[[nodiscard]] bool continues(const Manifest& now, const Manifest& before);

}  // namespace lumi_pack::dataset
