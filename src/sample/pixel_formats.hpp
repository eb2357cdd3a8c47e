#pragma once

#include <functional>
#include <optional>
#include <string_view>

#include "image/source.hpp"
#include "sample/schema.hpp"

namespace lumi_pack::sample {

/// Whether a file of this name is worth a look. JPEGs and the like are always photos.
[[nodiscard]] bool may_be_deep(std::string_view name);

/// The picture that a sample has for the field at a place, or nothing for a photo that need not be read. It
/// stays valid until the next call, and may throw DataError.
using PictureAt = std::function<std::optional<image::Source>(std::size_t place, std::size_t sample)>;

/// Gives each picture field its pixel type and bands, from at most `looks` of `count` samples. A field stays
/// one of photos unless most of those are deep, or its `pixels` state the bands already. It then has the
/// commonest number of bands, and a type that holds the values of all that have so many.
void settle_pixel_formats(Schema& schema, std::size_t count, std::size_t looks, const PictureAt& picture);

/// Throws UsageError unless `{band}` has stacked files of the same bands for both.
void require_same_stacks(const Schema& first, const Schema& second);

}  // namespace lumi_pack::sample
