#pragma once

#include <string_view>

#include "archive/tree.hpp"

namespace lumi_pack::archive {

/// Whether one part of a name is left out of listings.
[[nodiscard]] bool is_hidden(std::string_view part);

/// Puts a listing in the order that its contract gives.
void sort_listing(Listing& listing);

}  // namespace lumi_pack::archive
