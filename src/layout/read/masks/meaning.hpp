#pragma once

#include <cstdint>
#include <string>

#include "layout/layouts.hpp"

// What the content of masks shows.
namespace lumi_pack::layout {

/// Whether a file has few values or large even areas, as no photo has. False if it cannot be read.
[[nodiscard]] bool looks_like_mask(const Catalog& catalog, std::uint32_t entry);

/// Sets the schema's classes and how masks are read, from a legend and the masks of the catalog's samples.
/// Returns a few words on them. Throws UsageError if their values mean nothing without a legend.
[[nodiscard]] std::string describe_masks(const Request& request, Catalog& catalog);

}  // namespace lumi_pack::layout
