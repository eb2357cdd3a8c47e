#pragma once

#include <map>
#include <string>
#include <vector>

#include "archive/tree.hpp"

namespace lumi_pack::layout {

/// Patterns in which each band that {band} finds has a field of its own.
struct SpeltBands {
  std::vector<std::string> match;              ///< A stacked field keeps its name for its first band.
  std::map<std::string, std::string> band_of;  ///< As in Field, by the further fields' names.
  std::string description;                     ///< The bands in their order, for people, or nothing.
};

/// Throws UsageError if the patterns are malformed, or find too many bands.
[[nodiscard]] SpeltBands spell_bands(const std::vector<std::string>& match, const archive::Listing& listing);

}  // namespace lumi_pack::layout
