// A hole would spread through a weighted sum. So a plane with holes is blended twice: once with zeros in
// their place, and once as ones and zeros. The second tells how much of each sum's weight was on real values,
// and dividing by it gives their mean.

#include "image/kernels/remap.hpp"

#include <algorithm>
#include <cmath>

#include "image/kernels/simd_targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "image/kernels/remap.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "image/kernels/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lumi_pack::image::HWY_NAMESPACE {

void blend_row(const Mix& mix, const float* in, float* out) {
  const std::size_t count = mix.nearest.size();
  const std::size_t end = mix.weights.size();
  const float* weights = mix.weights.data();
  const std::int32_t* sources = mix.sources.data();
  std::size_t x = 0;
  for (; x + hn::Lanes(f32) <= count; x += hn::Lanes(f32)) {
    F32 sum = hn::Zero(f32);
    for (std::size_t at = x; at < end; at += count) {
      const F32 values = hn::GatherIndex(f32, in, hn::LoadU(i32, sources + at));
      sum = hn::Add(sum, hn::Mul(values, hn::LoadU(f32, weights + at)));
    }
    hn::StoreU(sum, f32, out + x);
  }
  for (; x < count; ++x) {
    out[x] = 0;
    for (std::size_t at = x; at < end; at += count) out[x] += in[sources[at]] * weights[at];
  }
}

/// `row` has room for one row of the input.
void blend_plane(const Remap& remap, const float* from, std::ptrdiff_t from_width, float* __restrict row,
                 float* to) {
  const Mix& down = remap.down;
  if (down.nearest.empty()) return blend_row(remap.across, from, to);
  for (std::ptrdiff_t y = 0; y < remap.height; ++y) {
    std::fill_n(row, from_width, 0.0F);
    for (std::size_t at = y; at < down.weights.size(); at += remap.height) {
      const float weight = down.weights[at];
      const float* __restrict in = from + down.sources[at] * from_width;
      if (weight == 0) continue;
      for (std::ptrdiff_t x = 0; x < from_width; ++x) row[x] += in[x] * weight;
    }
    blend_row(remap.across, row, to + y * remap.width);
  }
}

std::size_t count_holes(const float* values, std::size_t count, float nodata) {
  std::uint32_t holes = 0;
  for (std::size_t i = 0; i < count; ++i)
    holes += static_cast<int>(!(std::abs(values[i]) < INFINITY)) | static_cast<int>(values[i] == nodata);
  return holes;
}

}  // namespace lumi_pack::image::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lumi_pack::image {

HWY_EXPORT(blend_plane);
HWY_EXPORT(count_holes);

namespace {

// With less of its weight on real values, a cubic filter's negative taps could blow a sum up.
constexpr float least_real_weight = 0.1F;

void pick_nearest(const Remap& remap, const float* from, std::ptrdiff_t from_width, float fill, float* to) {
  const std::vector<std::int32_t> only_row{0};
  for (const std::int32_t y : remap.down.nearest.empty() ? only_row : remap.down.nearest) {
    for (const std::int32_t x : remap.across.nearest)
      *to++ = x < 0 || y < 0 ? fill : from[y * from_width + x];
  }
}

}  // namespace

void Remap::run(std::span<const float> from, int from_width, float fill, float nodata, float* to,
                Scratch& scratch) const {
  if (!blends()) return pick_nearest(*this, from.data(), from_width, fill, to);
  const std::size_t count = std::size_t{1} * width * height;
  auto* row = scratch.take<float>(from_width);
  const auto blend = [&](const float* in, float* out) {
    HWY_DYNAMIC_DISPATCH(blend_plane)(*this, in, from_width, row, out);
  };
  if (HWY_DYNAMIC_DISPATCH(count_holes)(from.data(), from.size(), nodata) == 0) {
    blend(from.data(), to);
    for (std::size_t i = 0; down.nearest.empty() && i < count; ++i)
      to[i] = across.nearest[i] < 0 ? fill : to[i];
    return;
  }
  const auto is_hole = [nodata](float value) { return !std::isfinite(value) || value == nodata; };
  auto* masked = scratch.take<float>(from.size());
  auto* sums = scratch.take<float>(count);
  auto* real_weights = scratch.take<float>(count);
  std::ranges::transform(from, masked, [&](float value) { return is_hole(value) ? 0 : value; });
  blend(masked, sums);
  std::ranges::transform(from, masked, [&](float value) { return is_hole(value) ? 0 : 1; });
  blend(masked, real_weights);
  pick_nearest(*this, from.data(), from_width, fill, to);
  for (std::size_t i = 0; i < count; ++i) {
    if (!is_hole(to[i]) && real_weights[i] > least_real_weight) to[i] = sums[i] / real_weights[i];
  }
}

}  // namespace lumi_pack::image
#endif
