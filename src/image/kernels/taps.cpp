// Turns a filter's weights into whole numbers that add up to exactly 1 << weight_bits, so that a flat colour
// stays the same. Each plain loop here runs over output pixels, for the compiler to turn into vectors.

#include "image/kernels/taps.hpp"

#include <algorithm>

#include "image/kernels/filter.hpp"
#include "image/kernels/simd_targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "image/kernels/taps.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace lumi_pack::image::HWY_NAMESPACE {

constexpr int whole_weight = 1 << weight_bits;

/// Gives `taps_together` output pixels their weights. `sums` has room for all of those.
template <Interpolation Kind>
void weigh(Filter filter, const int* HWY_RESTRICT outputs, const int* HWY_RESTRICT firsts, int origin,
           int pairs, double* HWY_RESTRICT sums, std::int32_t* HWY_RESTRICT weights,
           std::ptrdiff_t pair_step) {
  double totals[taps_together] = {};
  int begins[taps_together];
  int ends[taps_together];
  for (int i = 0; i < taps_together; ++i) std::tie(begins[i], ends[i]) = filter.reach(outputs[i]);
  for (int tap = 0; tap < 2 * pairs; ++tap) {
    for (int i = 0; i < taps_together; ++i) {
      const int input = origin + firsts[i] + tap;
      const double weight = filter.weight_as<Kind>(outputs[i], input);
      const int is_inside = std::clamp(input, begins[i], ends[i] - 1) == input ? 1 : 0;
      sums[tap * taps_together + i] = totals[i] += weight * is_inside;
    }
  }
  // Rounding the running sum keeps the errors of many small weights from adding up.
  int given[taps_together] = {};
  for (double& total : totals) total = whole_weight / total;
  for (int pair = 0; pair < pairs; ++pair, sums += 2 * taps_together, weights += pair_step) {
    for (int i = 0; i < taps_together; ++i) {
      const int first = static_cast<int>(sums[i] * totals[i] + (whole_weight + 0.5)) - whole_weight;
      const int both =
          static_cast<int>(sums[taps_together + i] * totals[i] + (whole_weight + 0.5)) - whole_weight;
      weights[i] = (both - first) * 65536 + ((first - given[i]) & 0xffff);
      given[i] = both;
    }
  }
}

Taps list_taps(const Axis& axis, Interpolation interpolation, Outputs wanted, Scratch& scratch) {
  const int room = divide_up(wanted.count, taps_together) * taps_together;
  int* HWY_RESTRICT outputs = scratch.take<int>(3 * std::size_t{1} * room);
  int* HWY_RESTRICT firsts = outputs + room;
  int* HWY_RESTRICT counts = firsts + room;
  for (int i = 0; i < room; ++i) {
    const int own = std::min(i, wanted.count - 1);
    outputs[i] = wanted.first + (wanted.reversed ? wanted.count - 1 - own : own);
  }
  const Filter filter(axis, interpolation);
  const bool is_nearest = interpolation == Interpolation::nearest;
  if (is_nearest) {
    Nearest nearest(axis, wanted.first);
    for (int i = 0; i < wanted.count; ++i, nearest.skip(1)) counts[i] = nearest.pixel();
    for (int i = 0; i < room; ++i) firsts[i] = counts[outputs[i] - wanted.first];
    std::fill_n(counts, room, 1);
  } else {
    for (int i = 0; i < room; ++i) {
      const auto [begin, end] = filter.reach(outputs[i]);
      firsts[i] = begin;
      counts[i] = end - begin;
    }
  }
  const int origin = std::min(firsts[0], firsts[room - 1]);
  int most = 0;
  for (int i = 0; i < room; ++i) {
    const int early = (firsts[i] - origin) & (wanted.even ? 1 : 0);
    firsts[i] -= origin + early;
    most = std::max(most, counts[i] += early);
  }
  Taps taps{most, is_nearest || interpolation == Interpolation::bilinear, firsts, counts, nullptr, room};
  taps.weights = scratch.take<std::int32_t>(taps.pair_step * taps.pairs());
  if (is_nearest) {
    for (int i = 0; i < room; ++i) taps.weights[i] = counts[i] == 1 ? whole_weight : whole_weight << 16;
    return taps;
  }
  using enum Interpolation;
  const auto weigh_some = interpolation == bilinear  ? weigh<bilinear>
                          : interpolation == bicubic ? weigh<bicubic>
                                                     : weigh<lanczos>;
  auto* sums = scratch.take<double>(std::size_t{2} * taps.pairs() * taps_together);
  for (int i = 0; i < room; i += taps_together)
    weigh_some(filter, outputs + i, firsts + i, origin, taps.pairs(), sums, taps.weights + i, room);
  return taps;
}

}  // namespace lumi_pack::image::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lumi_pack::image {

HWY_EXPORT(list_taps);

Taps make_taps(const Axis& axis, Interpolation interpolation, const Outputs& outputs, Scratch& scratch) {
  return HWY_DYNAMIC_DISPATCH(list_taps)(axis, interpolation, outputs, scratch);
}

}  // namespace lumi_pack::image
#endif
