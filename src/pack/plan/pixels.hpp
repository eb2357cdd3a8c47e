#pragma once

#include "dataset/format/manifest.hpp"
#include "layout/catalog.hpp"

namespace lumi_pack::packing {

/// Gives each picture field its pixel type and bands, from a few of its files.
void settle_pixels(layout::Catalog& catalog);

/// Throws UsageError if the options would change the type or the bands of some field.
void require_kept_pixels(const sample::Schema& schema, const dataset::StoredOptions& options);

}  // namespace lumi_pack::packing
