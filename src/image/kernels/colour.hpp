#pragma once

#include <array>

#include "image/planes.hpp"

// Changes of colour, with Pillow's arithmetic. All planes are in scratch memory, and no input is changed.
namespace lumi_pack::image {

/// For each channel, what each level becomes.
using Tables = std::array<std::array<std::uint8_t, 256>, 3>;
using Histogram = std::array<std::uint32_t, 256>;

[[nodiscard]] Planes look_up(const Planes& from, const Tables& tables, Scratch& scratch);

[[nodiscard]] Histogram histogram(const Planes& from, int channel);

/// Of the first channel.
[[nodiscard]] double mean_level(const Planes& from);

/// `base + factor * (from - base)`, clipped and truncated, as `Image.blend`. `base` may be grey.
[[nodiscard]] Planes blend(const Planes& base, const Planes& from, float factor, Scratch& scratch);
/// With a base that is one level.
[[nodiscard]] Planes blend(std::uint8_t base, const Planes& from, float factor, Scratch& scratch);

/// Goes to Pillow's 8-bit HSV, adds `steps` to the hue modulo 256, and comes back. `from` has 3 channels.
[[nodiscard]] Planes turn_hue(const Planes& from, int steps, Scratch& scratch);

}  // namespace lumi_pack::image
