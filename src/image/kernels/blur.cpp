// A blur goes across and down apart. Either way an output row is a weighted sum of a few rows of equal
// length: going down they are the rows around it, and going across they are one row, with a border added,
// read at several offsets. So each filter is written once, over an array of row pointers.

#include "image/kernels/blur.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

#include "image/kernels/border.hpp"
#include "image/kernels/simd_targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "image/kernels/blur.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "image/kernels/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lumi_pack::image::HWY_NAMESPACE {

constexpr int vector_words = vector_bytes / 2;
// Between the Gaussian's passes a pixel has this many more bits. The sum of two still fits an int16.
constexpr int spare_bits = 6;

HWY_INLINE I16 load_words(const std::uint8_t* pixels) {
  return hn::PromoteTo(i16, hn::LoadU(hn::Rebind<std::uint8_t, decltype(i16)>(), pixels));
}

HWY_INLINE void store_words(I16 words, std::uint8_t* pixels) {
  const hn::Rebind<std::uint8_t, decltype(i16)> bytes;
  hn::StoreU(hn::DemoteTo(bytes, words), bytes, pixels);
}

/// Fills `reach` items before and after a line.
template <class T>
HWY_INLINE void add_border(T* line, int width, int reach, PaddingMode mode) {
  for (int i = 1; i <= reach; ++i) {
    line[-i] = line[border_source(-i, width, mode)];
    line[width - 1 + i] = line[border_source(width - 1 + i, width, mode)];
  }
}

/// The rows of a channel from `-reach` to `reach` past the last.
HWY_INLINE void list_rows(Planes from, int channel, int reach, PaddingMode mode, const std::uint8_t** rows) {
  for (int y = -reach; y < from.height + reach; ++y)
    rows[y] = from.row(channel, border_source(y, from.height, mode));
}

void gaussian_planes(Planes from, std::span<const std::int16_t> across, std::span<const std::int16_t> down,
                     Planes to, Scratch& scratch) {
  const int reach_x = static_cast<int>(across.size()) - 1;
  const int reach_y = static_cast<int>(down.size()) - 1;
  auto* rows = scratch.take<const std::uint8_t*>(from.height + 2 * reach_y) + reach_y;
  auto* line = scratch.take<std::int16_t>(from.width + 2 * reach_x + vector_bytes) + reach_x;
  for (int channel = 0; channel < from.channels; ++channel) {
    list_rows(from, channel, reach_y, PaddingMode::reflect, rows);
    for (int y = 0; y < from.height; ++y) {
      for (int x = 0; x < from.width; x += vector_bytes) {
        I16 left = hn::Zero(i16), right = left;
        for (int tap = 0; tap <= reach_y; ++tap) {
          const I16 weight = hn::Set(i16, down[tap]);
          const auto weighted = [&](int at) HWY_ATTR {
            const I16 pair = hn::Add(load_words(rows[y - tap] + at), load_words(rows[y + tap] + at));
            return hn::MulFixedPoint15(hn::ShiftLeft<spare_bits>(pair), weight);
          };
          left = hn::Add(left, weighted(x));
          right = hn::Add(right, weighted(x + vector_words));
        }
        hn::StoreU(left, i16, line + x);
        hn::StoreU(right, i16, line + x + vector_words);
      }
      add_border(line, from.width, reach_x, PaddingMode::reflect);
      std::uint8_t* out = to.row(channel, y);
      for (int x = 0; x < from.width; x += vector_bytes) {
        I16 left = hn::Set(i16, 1 << (spare_bits - 1)), right = left;
        for (int tap = 0; tap <= reach_x; ++tap) {
          const I16 weight = hn::Set(i16, across[tap]);
          const auto weighted = [&](const std::int16_t* at) HWY_ATTR {
            return hn::MulFixedPoint15(hn::Add(hn::LoadU(i16, at - tap), hn::LoadU(i16, at + tap)), weight);
          };
          left = hn::Add(left, weighted(line + x));
          right = hn::Add(right, weighted(line + x + vector_words));
        }
        store_words(hn::ShiftRight<spare_bits>(left), out + x);
        store_words(hn::ShiftRight<spare_bits>(right), out + x + vector_words);
      }
    }
  }
}

void mean_planes(Planes from, std::span<const std::array<int, 2>> distances, int reach, Planes to,
                 Scratch& scratch) {
  const Planes wide = scratch.planes(from.width + 2 * reach, from.height + 2 * reach, 1)
                          .crop({reach, reach, from.width, from.height});
  const int count = static_cast<int>(distances.size());
  auto* offsets = scratch.take<std::ptrdiff_t>(count);
  for (int i = 0; i < count; ++i) offsets[i] = distances[i][1] * wide.row_step + distances[i][0];
  const I16 share = hn::Set(i16, std::min((32768 + count / 2) / count, 32767));
  for (int channel = 0; channel < from.channels; ++channel) {
    for (int y = -reach; y < from.height + reach; ++y) {
      std::memcpy(wide.row(0, y), from.row(channel, border_source(y, from.height, PaddingMode::reflect)),
                  from.width);
      add_border(wide.row(0, y), from.width, reach, PaddingMode::reflect);
    }
    for (int y = 0; y < from.height; ++y) {
      for (int x = 0; x < from.width; x += vector_bytes) {
        I16 lower = hn::Zero(i16), upper = lower;
        for (int i = 0; i < count; ++i) {
          const U8 pixels = hn::LoadU(u8, wide.row(0, y) + x + offsets[i]);
          lower = hn::Add(lower, widen_lower(pixels));
          upper = hn::Add(upper, widen_upper(pixels));
        }
        hn::StoreU(narrow(hn::MulFixedPoint15(lower, share), hn::MulFixedPoint15(upper, share)), u8,
                   to.row(channel, y) + x);
      }
    }
  }
}

// The weights have 24 bits, and are multiplied in two halves.
template <int FixedRadius>
HWY_INLINE void box_row(const std::uint8_t* const* rows, int width, const BoxBlurs& box, std::uint8_t* out) {
  const int radius = FixedRadius >= 0 ? FixedRadius : box.radius;
  const I16 high = factors(box.inner_weight >> 12, box.outer_weight >> 12);
  const I16 low = factors(box.inner_weight & 4095, box.outer_weight & 4095);
  const auto weighted = [&](I16 pairs) HWY_ATTR {
    const I32 sum = hn::Add(dot_pairs(pairs, high), hn::ShiftRight<12>(dot_pairs(pairs, low)));
    return hn::ShiftRight<12>(hn::Add(sum, hn::Set(i32, 2048)));
  };
  const std::uint8_t* first = rows[-radius - 1];
  const std::uint8_t* last = rows[radius + 1];
  for (int x = 0; x < width; x += vector_bytes) {
    I16 inner[2] = {hn::Zero(i16), hn::Zero(i16)};
#pragma GCC unroll 3
    for (int tap = -radius; tap <= radius; ++tap) {
      const U8 pixels = hn::LoadU(u8, rows[tap] + x);
      inner[0] = hn::Add(inner[0], widen_lower(pixels));
      inner[1] = hn::Add(inner[1], widen_upper(pixels));
    }
    const U8 before = hn::LoadU(u8, first + x);
    const U8 after = hn::LoadU(u8, last + x);
    const auto half = [&](I16 within, I16 outer) HWY_ATTR {
      return narrow(weighted(hn::InterleaveLower(i16, within, outer)),
                    weighted(hn::InterleaveUpper(i16, within, outer)));
    };
    hn::StoreU(narrow(half(inner[0], hn::Add(widen_lower(before), widen_lower(after))),
                      half(inner[1], hn::Add(widen_upper(before), widen_upper(after)))),
               u8, out + x);
  }
}

template <int FixedRadius>
void box_passes(Planes from, const BoxBlurs& box, Planes to, Scratch& scratch) {
  const int reach = box.radius + 1;
  auto* rows = scratch.take<const std::uint8_t*>(from.height + 2 * reach) + reach;
  // Passes take turns between two planes. Their rows have room for a border on both sides.
  const int margin = divide_up(reach, 32) * 32;
  const Planes both =
      scratch.planes(from.width + 2 * margin + 32, from.height, 2).crop({margin, 0, from.width, from.height});
  for (int channel = 0; channel < from.channels; ++channel) {
    for (int y = 0; y < from.height; ++y) std::memcpy(both.row(0, y), from.row(channel, y), from.width);
    int side = 0;
    for (int pass = 0; pass < BoxBlurs::passes; ++pass, side ^= 1) {
      for (int y = 0; y < from.height; ++y)
        add_border(both.row(side, y), from.width, reach, PaddingMode::edge);
      for (int y = 0; y < from.height; ++y) {
        for (int tap = -reach; tap <= reach; ++tap) rows[tap] = both.row(side, y) + tap;
        box_row<FixedRadius>(rows, from.width, box, both.row(side ^ 1, y));
      }
    }
    for (int pass = 0; pass < BoxBlurs::passes; ++pass, side ^= 1) {
      list_rows(both, side, reach, PaddingMode::edge, rows);
      for (int y = 0; y < from.height; ++y)
        box_row<FixedRadius>(rows + y, from.width, box,
                             pass + 1 < BoxBlurs::passes ? both.row(side ^ 1, y) : to.row(channel, y));
    }
  }
}

void box_planes(Planes from, const BoxBlurs& box, Planes to, Scratch& scratch) {
  (box.radius == 0   ? box_passes<0>
   : box.radius == 1 ? box_passes<1>
                     : box_passes<-1>)(from, box, to, scratch);
}

// (the nine pixels + 4 * the middle one) / 13, rounded.
void smooth_planes(Planes from, Planes to) {
  for (int channel = 0; channel < from.channels; ++channel) {
    for (int y = 0; y < from.height; ++y) {
      const std::uint8_t* in = from.row(channel, y);
      std::uint8_t* out = to.row(channel, y);
      if (y == 0 || y == from.height - 1) {
        std::memcpy(out, in, from.width);
        continue;
      }
      for (int x = 0; x < from.width; x += vector_words) {
        I16 sum = hn::Add(hn::ShiftLeft<2>(load_words(in + x)), hn::Set(i16, 6));
#pragma GCC unroll 9
        for (int i = 0; i < 9; ++i)
          sum = hn::Add(sum, load_words(in + x + (i / 3 - 1) * from.row_step + i % 3 - 1));
        store_words(hn::MulHigh(sum, hn::Set(i16, 65536 / 13 + 1)), out + x);
      }
      out[0] = in[0];
      out[from.width - 1] = in[from.width - 1];
    }
  }
}

}  // namespace lumi_pack::image::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lumi_pack::image {

HWY_EXPORT(gaussian_planes);
HWY_EXPORT(mean_planes);
HWY_EXPORT(box_planes);
HWY_EXPORT(smooth_planes);

// Each weight is for a pair of pixels, the middle one counting as two, so they add up to half of 1 << 15.
std::vector<std::int16_t> gaussian_weights(int size, double sigma) {
  std::vector<double> sums;
  double total = 0;
  for (int tap = 0; tap <= size / 2; ++tap)
    sums.push_back(total += tap == 0 ? 0.5 : std::exp(-0.5 * (tap / sigma) * (tap / sigma)));
  std::vector<std::int16_t> weights;
  for (int given = 0; given < 1 << 14;) {
    const int due = static_cast<int>(std::lround(sums[weights.size()] / total * (1 << 14)));
    weights.push_back(static_cast<std::int16_t>(due - std::exchange(given, due)));
  }
  return weights;
}

Planes gaussian_blur(const Planes& from, std::span<const std::int16_t> across,
                     std::span<const std::int16_t> down, Scratch& scratch) {
  const Planes to = scratch.planes(from.width, from.height, from.channels);
  HWY_DYNAMIC_DISPATCH(gaussian_planes)(from, across, down, to, scratch);
  return to;
}

// The "extended box" of Gwosdek, Grewenig, Bruhn and Weickert (2011), whose ends have a fractional weight so
// that its variance is just the wanted one. It is worked out in float, as Pillow does, to get the same
// weights.
BoxBlurs::BoxBlurs(float sigma) {
  const float variance = sigma * sigma / passes;
  const auto length = static_cast<float>(std::sqrt(12.0 * variance + 1));
  const float whole = std::floor((length - 1) / 2);
  const float fraction =
      (2 * whole + 1) * (whole * (whole + 1) - 3 * variance) / (6 * (variance - (whole + 1) * (whole + 1)));
  const float half_width = whole + fraction;
  radius = static_cast<int>(half_width);
  inner_weight = static_cast<int>((1 << 24) / (2 * half_width + 1));
  outer_weight = ((1 << 24) - (2 * radius + 1) * inner_weight) / 2;
}

Planes BoxBlurs::run(const Planes& from, Scratch& scratch) const {
  const Planes to = scratch.planes(from.width, from.height, from.channels);
  HWY_DYNAMIC_DISPATCH(box_planes)(from, *this, to, scratch);
  return to;
}

Planes mean_blur(const Planes& from, std::span<const std::array<int, 2>> distances, Scratch& scratch) {
  int reach = 0;
  for (const auto [x, y] : distances) reach = std::max({reach, std::abs(x), std::abs(y)});
  const Planes to = scratch.planes(from.width, from.height, from.channels);
  HWY_DYNAMIC_DISPATCH(mean_planes)(from, distances, reach, to, scratch);
  return to;
}

Planes smooth(const Planes& from, Scratch& scratch) {
  const Planes to = scratch.planes(from.width, from.height, from.channels);
  HWY_DYNAMIC_DISPATCH(smooth_planes)(from, to);
  return to;
}

}  // namespace lumi_pack::image
#endif
