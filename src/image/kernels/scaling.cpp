#include "image/kernels/scaling.hpp"

#include <cstdlib>
#include <cstring>

#include "image/kernels/simd_targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "image/kernels/scaling.cpp"
#include <hwy/cache_control.h>
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "image/kernels/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lumi_pack::image::HWY_NAMESPACE {

HWY_INLINE F32 scaled(F32 values, const Scaling& scaling) {
  const F32 product = hn::Mul(values, hn::Set(f32, scaling.factor));
  return hn::Div(hn::Sub(product, hn::Set(f32, scaling.mean)), hn::Set(f32, scaling.deviation));
}

void scale_floats(float* values, std::size_t count, Scaling scaling) {
  std::size_t i = 0;
  for (; i + hn::Lanes(f32) <= count; i += hn::Lanes(f32))
    hn::StoreU(scaled(hn::LoadU(f32, values + i), scaling), f32, values + i);
  for (; i < count; ++i) values[i] = scaling(values[i]);
}

template <class Level, bool Streams, bool Mirror>
void scale_rows(const Grid& from, Scaling scaling, float* to, std::ptrdiff_t row_step) {
  constexpr int count = vector_bytes / 4;
  constexpr std::ptrdiff_t x_step = (Mirror ? -1 : 1) * std::ptrdiff_t{sizeof(Level)};
  const hn::Rebind<Level, decltype(i32)> stored;
  const hn::Repartition<std::uint8_t, decltype(stored)> bytes;
  const int width = from.width;
  for (int y = 0; y < from.height; ++y, to += row_step) {
    const std::uint8_t* in = from.at(0, y, 0);
    int x = 0;
    for (; x + count <= width; x += count) {
      const std::uint8_t* first = in + (Mirror ? x + count - 1 : x) * x_step;
      I32 levels = hn::PromoteTo(i32, hn::BitCast(stored, hn::LoadU(bytes, first)));
      if constexpr (Mirror) levels = hn::Reverse(i32, levels);
      const F32 values = scaled(hn::ConvertTo(f32, levels), scaling);
      Streams ? hn::Stream(values, f32, to + x) : hn::StoreU(values, f32, to + x);
    }
    for (; x < width; ++x) {
      Level level;
      std::memcpy(&level, in + x * x_step, sizeof level);
      to[x] = scaling(level);
    }
  }
}

template <class Level>
void scale_plane_of(const Grid& from, Scaling scaling, float* to, std::ptrdiff_t row_step) {
  constexpr int least_streamed = 200 * 200;
  const bool streams = row_step == from.width && from.width * sizeof(float) % vector_bytes == 0 &&
                       reinterpret_cast<std::uintptr_t>(to) % vector_bytes == 0 &&
                       row_step * from.height >= least_streamed;
  const bool mirror = from.x_step < 0;
  if (!streams)
    return (mirror ? scale_rows<Level, false, true> : scale_rows<Level, false, false>)(from, scaling, to,
                                                                                       row_step);
  (mirror ? scale_rows<Level, true, true> : scale_rows<Level, true, false>)(from, scaling, to, row_step);
  hwy::FlushStream();
}

void scale_plane(const Grid& from, Scaling scaling, float* to, std::ptrdiff_t row_step) {
  if (from.number == Number::uint16) return scale_plane_of<std::uint16_t>(from, scaling, to, row_step);
  if (from.number == Number::int16) return scale_plane_of<std::int16_t>(from, scaling, to, row_step);
  scale_plane_of<std::uint8_t>(from, scaling, to, row_step);
}

}  // namespace lumi_pack::image::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lumi_pack::image {

HWY_EXPORT(scale_floats);
HWY_EXPORT(scale_plane);

void scale_values(std::span<float> values, const Scaling& scaling) {
  if (scaling != Scaling()) HWY_DYNAMIC_DISPATCH(scale_floats)(values.data(), values.size(), scaling);
}

bool can_scale_levels(const Grid& from) {
  const bool has_levels =
      from.number == Number::uint8 || from.number == Number::uint16 || from.number == Number::int16;
  return has_levels && !from.big_endian && std::abs(from.x_step) == number_bytes(from.number);
}

void scale_levels(const Grid& from, const Scaling& scaling, float* to, std::ptrdiff_t row_step) {
  HWY_DYNAMIC_DISPATCH(scale_plane)(from, scaling, to, row_step);
}

}  // namespace lumi_pack::image
#endif
