#pragma once

#include "pack/write/prepare.hpp"

// Keeps a sample's mask and objects true to its picture. These throw DataError with the bare cause.
namespace lumi_pack::packing {

/// Reads the files that are stored beside a sample, and checks its mask.
void read_companions(const Sharding& sharding, Prepared& sample);

/// Checks that the labels were drawn on a picture of the record's shape. If they fit only with the other
/// choice on EXIF rotation, the record is turned.
void match_labels(const Sharding& sharding, Prepared& sample);

/// Gives the mask the size that the picture has now.
void resize_labels(const Sharding& sharding, Prepared& sample);

/// The objects of one of its roles, as they are stored.
[[nodiscard]] std::string stored_objects(const layout::Sample& role, const Prepared& sample);

}  // namespace lumi_pack::packing
