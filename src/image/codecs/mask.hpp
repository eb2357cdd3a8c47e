#pragma once

#include "io/bytes/bytes.hpp"
#include "lumi_pack/fields.hpp"

// Masks are picture files whose values are class numbers, so they are neither scaled nor painted.
namespace lumi_pack::image {

constexpr std::uint8_t no_class = 255;

/// What stands for no class in a mask that is `wide`.
constexpr std::int32_t no_wide_class = -1;

/// What a mask file holds: one channel with its palette indices or grey values, or three if some pixel has a
/// colour. With `as_colours`, always three. It is int32 if some value needs that. EXIF rotation is never
/// applied. A file that is black and white in 16 bits gives 0 and 255.
[[nodiscard]] Image mask_values(io::ByteSpan file, bool as_colours);
/// Whether it holds 65535.
[[nodiscard]] bool has_deep_white(io::ByteSpan file);

/// Of a mask that is int32.
[[nodiscard]] std::span<const std::int32_t> wide_numbers(const Image& mask);
/// A mask of one channel as int32.
[[nodiscard]] Image widened(const Image& mask);

/// The class numbers that the format makes of those. Throws DataError for colours that it has no table for.
[[nodiscard]] Image decode_mask(io::ByteSpan file, const MaskFormat& format);

}  // namespace lumi_pack::image
