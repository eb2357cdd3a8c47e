#pragma once

#include "image/planes.hpp"

// Between planes and the layouts of the outside world. Only the pixels themselves are read and written.
namespace lumi_pack::image {

/// Fills `to` from rows of interleaved channels.
void split_channels(const std::uint8_t* from, std::ptrdiff_t row_step, const Planes& to);

/// Writes rows of interleaved RGB with no gaps.
void merge_channels(const Planes& from, bool mirror, std::uint8_t* to);

/// Fills every channel of `to`.
void copy_planes(const Planes& from, bool mirror, const Planes& to);

/// As Pillow's `convert("L")`.
[[nodiscard]] Planes to_grey(const Planes& from, Scratch& scratch);

[[nodiscard]] Planes mirrored(const Planes& from, Scratch& scratch);

[[nodiscard]] Planes transpose(const Planes& from, Scratch& scratch);

[[nodiscard]] Image to_image(const Planes& from, Mode mode);

}  // namespace lumi_pack::image
