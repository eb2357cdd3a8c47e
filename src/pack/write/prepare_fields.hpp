#pragma once

#include "pack/write/prepare.hpp"

// Keeps a sample's other fields true to its picture. These throw DataError with the bare cause.
namespace lumi_pack::packing {

/// What the owner should be told of a field's file.
[[nodiscard]] std::vector<image::Remark> remarks_on(const dataset::Header& header, const Field& field,
                                                    io::ByteSpan file);

/// Gives a picture file a seekable form if it has one, and notes that in its record.
void make_seekable(io::Bytes& content, dataset::Record& record);

/// Reads the files that are stored beside a sample, and checks that each value was made for a picture of the
/// record's shape. If one fits only with the other choice on EXIF rotation, the record is turned.
void check_fields(const Sharding& sharding, Prepared& sample);

/// Gives the values the form in which they are stored, now that the picture has its stored size. It had the
/// shape `before`, and was turned upright or not as `was_upright` says.
void fit_fields(const Sharding& sharding, Prepared& sample, const Shape& before, bool was_upright);

}  // namespace lumi_pack::packing
