#pragma once

#include <cstdint>
#include <string>

#include "layout/layouts.hpp"

// What the content of masks shows.
namespace lumi_pack::layout {

/// Whether a file has few values or large even areas, as no photo has. Nothing if it cannot be read as a
/// mask.
[[nodiscard]] std::optional<bool> looks_like_mask(const Catalog& catalog, std::uint32_t entry);

/// Sets how the masks of a field are read, from a legend and the masks of the catalog's samples, and the
/// schema's classes too if the field is the pack's own label. Returns a few words on them. Throws UsageError
/// if their values mean nothing without a legend.
[[nodiscard]] std::string describe_masks(const Request& request, Catalog& catalog, std::size_t field);
[[nodiscard]] inline std::string describe_masks(const Request& request, Catalog& catalog) {
  return describe_masks(request, catalog, catalog.schema.own_place());
}

}  // namespace lumi_pack::layout
