#pragma once

#include "layout/catalog.hpp"

namespace lumi_pack::layout {

/// Makes the schema `upright` if a few pictures show that the tool which made their labels applied EXIF
/// rotation. A sideways picture shows that by its size, but one that is square or upside down cannot.
void settle_rotation(Catalog& catalog);

}  // namespace lumi_pack::layout
