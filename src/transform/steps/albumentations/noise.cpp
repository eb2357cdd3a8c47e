#include <algorithm>
#include <cmath>

#include "transform/operations/painting.hpp"
#include "transform/steps/albumentations/kinds.hpp"

namespace lumi_pack::transform::albumentations {
namespace {

struct Noise {
  double mean;  ///< These two are in levels.
  double deviation;
  bool per_channel;
  std::uint64_t seed;
  int channels;

  // A value is two look-ups: its noise among equally likely amounts, and the sum cut to a level.
  void operator()(Canvas& canvas) const {
    constexpr int amounts = 1 << noise_bits;
    Scratch& scratch = canvas.scratch();
    auto* amount = scratch.take<std::int16_t>(amounts);
    const float* quantiles = normal_quantiles();
    for (int i = 0; i < amounts; ++i)
      amount[i] = static_cast<std::int16_t>(std::clamp(mean + deviation * quantiles[i], -255.0, 255.0));
    auto* cut = scratch.take<std::uint8_t>(3 * 256) + 256;
    for (int sum = -256; sum < 2 * 256; ++sum) cut[sum] = std::clamp(sum, 0, 255);

    const Planes from = canvas.pixels();
    const Planes to = scratch.planes(from.width, from.height, per_channel ? channels : from.channels);
    for (int channel = 0; channel < to.channels; ++channel) {
      io::Random random{seed, per_channel ? channel : std::uint64_t{0}};
      for (int y = 0; y < to.height; ++y) {
        const std::uint8_t* in = from.row(channel, y);
        std::uint8_t* out = to.row(channel, y);
        for (int x = 0; x < to.width; x += 4) {
          const std::uint64_t bits = random.next();
#pragma GCC unroll 4
          for (int i = 0; i < 4; ++i) out[x + i] = cut[in[x + i] + amount[(bits >> 16 * i) % amounts]];
        }
      }
    }
    canvas.replace(to);
  }
};

}  // namespace

// With "is_variance", what is drawn from "spread" is the deviation's square.
DefinitionPtr gauss_noise(const Settings& settings) {
  const auto draw = [spreads = settings.range("spread", 0), is_variance = settings.flag("is_variance"),
                     means = settings.range("mean"),
                     per_channel = settings.flag("per_channel")](Script& script, io::Random& random) {
    const double spread = draw_from(spreads, random);
    add_painting(script, 0,
                 Noise{draw_from(means, random), is_variance ? std::sqrt(spread) : spread, per_channel,
                       random.next(), script.shape.channels});
  };
  return recolouring("GaussNoise", draw);
}

}  // namespace lumi_pack::transform::albumentations
