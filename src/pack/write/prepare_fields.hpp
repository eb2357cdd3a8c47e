#pragma once

#include "pack/write/prepare.hpp"

// Keeps a sample's other fields true to its picture. These throw DataError with the bare cause.
namespace lumi_pack::packing {

/// Reads the files that are stored beside a sample, and checks that each value was made for a picture of the
/// record's shape. If one fits only with the other choice on EXIF rotation, the record is turned.
void check_fields(const Sharding& sharding, Prepared& sample);

/// Gives the values the form in which they are stored, now that the picture has its stored size. It had the
/// shape `before`, and was turned upright or not as `was_upright` says.
void fit_fields(const Sharding& sharding, Prepared& sample, const Shape& before, bool was_upright);

}  // namespace lumi_pack::packing
