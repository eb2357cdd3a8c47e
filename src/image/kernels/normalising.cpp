#include "image/kernels/normalising.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

#include "image/kernels/simd_targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "image/kernels/normalising.cpp"
#include <hwy/cache_control.h>
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "image/kernels/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lumi_pack::image::HWY_NAMESPACE {

constexpr int vector_floats = vector_bytes / 4;
constexpr int least_streamed = 64 * 64;  // Pixels.

/// A number as the sum of two floats.
struct Multiplier {
  HWY_INLINE explicit Multiplier(double number)
      : most(hn::Set(f32, static_cast<float>(number))),
        rest(hn::Set(f32, static_cast<float>(number - static_cast<float>(number)))) {}

  HWY_INLINE F32 operator()(F32 values) const { return hn::MulAdd(values, most, hn::Mul(values, rest)); }

  F32 most;
  F32 rest;
};

template <bool Streams, bool Mirror>
HWY_FLATTEN void normalise_plane(Planes from, int channel, Normalising how, float* to,
                                 std::ptrdiff_t row_step) {
  const hn::Rebind<std::uint8_t, decltype(i32)> bytes;
  const Multiplier factor(how.factor);
  const Multiplier spread(how.spread);
  for (int y = 0; y < from.height; ++y, to += row_step) {
    const std::uint8_t* in = from.row(channel, y);
    const auto values = [&](int x) HWY_ATTR {
      const I32 levels =
          hn::PromoteTo(i32, hn::LoadU(bytes, in + (Mirror ? from.width - vector_floats - x : x)));
      const F32 floats = hn::ConvertTo(f32, Mirror ? hn::Reverse(i32, levels) : levels);
      return spread(hn::Sub(factor(floats), hn::Set(f32, how.mean)));
    };
    int x = 0;
    for (; x + vector_floats <= from.width; x += vector_floats)
      Streams ? hn::Stream(values(x), f32, to + x) : hn::StoreU(values(x), f32, to + x);
    if (x < from.width) {
      std::array<float, vector_floats> last;
      hn::StoreU(values(x), f32, last.data());
      std::copy_n(last.data(), from.width - x, to + x);
    }
  }
}

void normalise_planes(Planes from, bool mirror, std::span<const Normalising> channels, Shape room,
                      float* to) {
  const bool streams = from.width == room.width && from.width % vector_floats == 0 &&
                       reinterpret_cast<std::uintptr_t>(to) % vector_bytes == 0 &&
                       from.width * from.height >= least_streamed;
  const auto plane = streams ? (mirror ? normalise_plane<true, true> : normalise_plane<true, false>)
                             : (mirror ? normalise_plane<false, true> : normalise_plane<false, false>);
  for (int channel = 0; channel < std::ssize(channels); ++channel)
    plane(from, channel, channels[channel], to + std::ptrdiff_t{channel} * room.height * room.width,
          room.width);
  if (streams) hwy::FlushStream();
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
