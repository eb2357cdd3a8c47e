#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "image/planes.hpp"
#include "io/bytes/random.hpp"

namespace lumi_pack::transform {

/// A rectangle that is filled with other values.
struct Patch {
  image::Rect rect;
  std::array<float, 3> values{};       ///< For each channel.
  std::optional<std::uint64_t> noise;  ///< The seed of standard normal numbers to use in their place.
  int conversions = 0;                 ///< How many came before it. The later ones apply to its values too.

  /// What `part` of the picture shows of it, counted from that part's corner. Its sides may be below 0.
  [[nodiscard]] Patch within(const image::Rect& part) const;
  /// For a picture that is so many times as wide and high.
  void rescale(double across, double down);

  /// Calls `put(channel, y, x, value)` for each of its values.
  template <class Put>
  void each(int channels, Put put) const;
};

constexpr int noise_bits = 14;
/// The middles of 1 << noise_bits equally likely stretches of the standard normal distribution.
[[nodiscard]] const float* normal_quantiles();

template <class Put>
void Patch::each(int channels, Put put) const {
  const float* quantiles = noise ? normal_quantiles() : nullptr;
  io::Random random{noise.value_or(0)};
  for (int channel = 0; channel < channels; ++channel) {
    for (int y = rect.y; y < rect.bottom(); ++y) {
      for (int x = rect.x; x < rect.right(); ++x)
        put(channel, y, x, noise ? quantiles[random.next() >> (64 - noise_bits)] : values[channel]);
    }
  }
}

/// A number from the standard normal distribution.
[[nodiscard]] double draw_normal(io::Random& random);

}  // namespace lumi_pack::transform
