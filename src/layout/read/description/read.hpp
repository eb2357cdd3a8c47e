#pragma once

#include <string>
#include <vector>

#include "layout/annotated.hpp"

namespace lumi_pack::layout {

/// Fills in a catalog with the samples that these patterns describe. `idle_classes` get numbers even if no
/// sample has them. Throws UsageError if a pattern is malformed or matches nothing.
Finding read_description(const std::vector<std::string>& match, const std::vector<std::string>& idle_classes,
                         const Request& request, Clues& clues, Catalog& catalog);

/// Adds the fields of `described` to the samples of `catalog`, which an annotation has labelled. Both are
/// of a listing with so many `entries`.
void add_described_fields(const Catalog& described, std::size_t entries, Catalog& catalog);

}  // namespace lumi_pack::layout
