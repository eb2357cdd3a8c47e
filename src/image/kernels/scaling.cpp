#include "image/kernels/scaling.hpp"

#include <cstdlib>

#include "image/kernels/simd_targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "image/kernels/scaling.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "image/kernels/float_rows-inl.hpp"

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

void scale_plane(const Grid& from, Scaling scaling, float* to, std::ptrdiff_t row_step) {
  constexpr int least_streamed = 200 * 200;
  const bool mirror = from.x_step < 0;
  const FloatRows rows{from.at(0, 0, 0) + (mirror ? (from.width - 1) * from.x_step : 0),
                       from.y_step,
                       from.width,
                       from.height,
                       mirror,
                       to,
                       row_step};
  const auto formula = [scaling](F32 levels) HWY_ATTR { return scaled(levels, scaling); };
  if (from.number == Number::uint16) return write_floats<std::uint16_t>(rows, least_streamed, formula);
  if (from.number == Number::int16) return write_floats<std::int16_t>(rows, least_streamed, formula);
  write_floats<std::uint8_t>(rows, least_streamed, formula);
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
