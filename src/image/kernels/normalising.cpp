#include "image/kernels/normalising.hpp"

#include <bit>
#include <numeric>

#include "image/kernels/simd_targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "image/kernels/normalising.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "image/kernels/float_rows-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lumi_pack::image::HWY_NAMESPACE {

/// A number as the sum of two floats.
struct Multiplier {
  HWY_INLINE explicit Multiplier(double number)
      : most(hn::Set(f32, static_cast<float>(number))),
        rest(hn::Set(f32, static_cast<float>(number - static_cast<float>(number)))) {}

  HWY_INLINE F32 operator()(F32 values) const { return hn::MulAdd(values, most, hn::Mul(values, rest)); }

  F32 most;
  F32 rest;
};

void normalise_planes(Planes from, bool mirror, std::span<const Normalising> channels, Shape room,
                      float* to) {
  constexpr int least_streamed = 64 * 64;
  for (int channel = 0; channel < std::ssize(channels); ++channel) {
    const Normalising& how = channels[channel];
    const auto formula = [factor = Multiplier(how.factor), mean = hn::Set(f32, how.mean),
                          spread = Multiplier(how.spread)](F32 levels)
                             HWY_ATTR { return spread(hn::Sub(factor(levels), mean)); };
    float* plane = to + std::ptrdiff_t{channel} * room.height * room.width;
    write_floats<std::uint8_t>(
        {from.row(channel, 0), from.row_step, from.width, from.height, mirror, plane, room.width},
        least_streamed, formula);
  }
}

}  // namespace lumi_pack::image::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lumi_pack::image {

HWY_EXPORT(normalise_planes);

bool Normalising::gives(const std::array<std::uint32_t, 256>& bits) const {
  const Shape shape{1, 256, 1};
  std::array<std::uint8_t, 256> levels{};
  std::iota(levels.begin(), levels.end(), 0);
  std::array<float, 256> values{};
  normalise(Planes::packed(levels.data(), shape), false, {this, 1}, shape, values.data());
  return std::bit_cast<std::array<std::uint32_t, 256>>(values) == bits;
}

void normalise(const Planes& from, bool mirror, std::span<const Normalising> channels, const Shape& room,
               float* to) {
  HWY_DYNAMIC_DISPATCH(normalise_planes)(from, mirror, channels, room, to);
}

}  // namespace lumi_pack::image
#endif
