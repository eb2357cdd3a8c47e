#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "layout/layouts.hpp"

namespace lumi_pack::layout {

/// A label, or a line of a list, whose picture the source lacks.
struct Orphan {
  Problem problem;
  std::string split;  ///< Empty unless the annotation says.
};

/// Whether so many are as few as official downloads lack, beside so many that are whole.
[[nodiscard]] bool are_few(std::uint64_t lacking, std::uint64_t whole);

/// Counts the orphans in warnings if they are few, or if their whole split is absent and held out. Others
/// become problems. The catalog must have its samples.
void judge_orphans(std::vector<Orphan> orphans, const Request& request, Catalog& catalog);

}  // namespace lumi_pack::layout
