#pragma once

#include "lumi_pack/pack.hpp"
#include "pack/repair/inventory.hpp"

namespace lumi_pack::packing {

/// Adds to `report` every visible file and folder of `source` that unpacking would not give back as it is,
/// and names the hidden ones. A picture that was made seekable needs only the same pixels and metadata.
void compare_source(const Inventory& inventory, const std::filesystem::path& source,
                    const std::string& name_encoding, const ProgressHandler& progress, Report& report);

}  // namespace lumi_pack::packing
