// The common cases are done here, and OpenCV does the others. For the linear filter the picture is first
// copied with four bytes to a pixel, inside a frame of its fill. Then one load of 8 bytes brings all channels
// of two neighbours, and no place needs a check: one outside is either moved onto the frame, or mirrored back
// into the picture, which gives the same sum as mirroring each neighbour.

#include "image/kernels/sampling.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "image/kernels/channels.hpp"
#include "image/kernels/opencv_filters.hpp"
#include "image/kernels/simd_targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "image/kernels/sampling.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "image/kernels/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lumi_pack::image::HWY_NAMESPACE {

constexpr int vector_places = vector_bytes / 4;
constexpr int fractions = 1 << Places::used_bits;

/// Mirrors places at 0 and at `last`. Those that fill up a row's last vector may be anything.
HWY_INLINE I32 mirrored_in(I32 places, I32 last) {
  const I32 inside = hn::Sub(last, hn::Abs(hn::Sub(last, hn::Abs(places))));
  return hn::Min(hn::Max(inside, hn::Zero(i32)), last);
}

template <bool Mirrors>
void sample_nearest(Planes from, Places places, std::array<int, 3> fill, Planes to, Scratch& scratch) {
  const hn::RebindToUnsigned<decltype(i32)> u32;
  auto* offsets = scratch.take<std::int32_t>(to.width + vector_places);
  const I32 last_x = hn::Set(i32, from.width - 1);
  const I32 last_y = hn::Set(i32, from.height - 1);
  const int fill_offset = from.width;
  for (int y = 0; y < to.height; ++y) {
    const std::int32_t* xs = places.xs + y * places.row_step;
    const std::int32_t* ys = places.ys + y * places.row_step;
    const I32 row_x = hn::Set(i32, places.row_xs[y]);
    const I32 row_y = hn::Set(i32, places.row_ys[y]);
    for (int x = 0; x < to.width; x += vector_places) {
      I32 u = hn::ShiftRight<Places::bits>(hn::Add(hn::LoadU(i32, xs + x), row_x));
      I32 v = hn::ShiftRight<Places::bits>(hn::Add(hn::LoadU(i32, ys + x), row_y));
      if constexpr (Mirrors) {
        u = mirrored_in(u, last_x);
        v = mirrored_in(v, last_y);
      }
      I32 offset = hn::Add(hn::Mul(v, hn::Set(i32, static_cast<int>(from.row_step))), u);
      if constexpr (!Mirrors) {
        const auto outside = hn::Or(hn::Gt(hn::BitCast(u32, u), hn::BitCast(u32, last_x)),
                                    hn::Gt(hn::BitCast(u32, v), hn::BitCast(u32, last_y)));
        offset = hn::IfThenElse(hn::RebindMask(i32, outside), hn::Set(i32, fill_offset), offset);
      }
      hn::StoreU(offset, i32, offsets + x);
    }
    for (int channel = 0; channel < to.channels; ++channel) {
      std::uint8_t* in = from.row(channel, 0);
      std::uint8_t* out = to.row(channel, y);
      in[fill_offset] = static_cast<std::uint8_t>(fill[channel]);
#pragma GCC unroll 8
      for (int x = 0; x < to.width; ++x) out[x] = in[offsets[x]];
    }
  }
}

/// In each block, the pixels at two of the offsets and those after them, channel by channel.
HWY_INLINE U8 load_neighbours(const std::uint32_t* row, const std::int32_t* offsets) {
  const hn::Repartition<std::uint64_t, decltype(u8)> u64;
  const auto at = [&](int i) HWY_ATTR {
    std::uint64_t both = 0;
    std::memcpy(&both, row + offsets[i], sizeof both);
    return hn::Set(u64, both);
  };
  auto pixels = hn::OddEven(at(1), at(0));
  if constexpr (vector_blocks == 2) pixels = hn::ConcatUpperLower(u64, hn::OddEven(at(5), at(4)), pixels);
  alignas(16) static constexpr std::uint8_t order[] = {0, 4, 1, 5, 2, 6, 3, 7, 8, 12, 9, 13, 10, 14, 11, 15};
  return hn::TableLookupBytes(hn::BitCast(u8, pixels), hn::LoadDup128(u8, order));
}

/// `across` weighs two neighbours, in 64ths, and `down` the lower row, in 32768ths.
HWY_INLINE I16 blend_neighbours(const std::uint32_t* row, std::ptrdiff_t step, const std::int32_t* offsets,
                                I32 across, I32 down) {
  const I16 above = dot_bytes(load_neighbours(row, offsets), hn::BitCast(u8, across));
  const I16 below = dot_bytes(load_neighbours(row + step, offsets), hn::BitCast(u8, across));
  const I16 sum =
      hn::Add(hn::ShiftRight<1>(above), hn::MulHigh(hn::Sub(below, above), hn::BitCast(i16, down)));
  return hn::MulFixedPoint15(sum, hn::Set(i16, 32768 / fractions));
}

/// Returns its first pixel. The frame is one pixel wide before it, and two after.
const std::uint32_t* framed_words(Planes from, std::array<int, 3> fill, std::ptrdiff_t step,
                                  Scratch& scratch) {
  const std::array<std::uint8_t, 4> bytes{static_cast<std::uint8_t>(fill[0]),
                                          static_cast<std::uint8_t>(fill[1]),
                                          static_cast<std::uint8_t>(fill[2])};
  std::uint32_t word = 0;
  std::memcpy(&word, bytes.data(), sizeof word);
  auto* first = scratch.take<std::uint32_t>(step * (from.height + 3) + vector_places) + step + vector_places;
  for (int y = 0; y < from.height; ++y) {
    std::uint32_t* out = first + y * step;
    for (int x = 0; x < from.width; x += vector_bytes) {
      hn::StoreInterleaved4(hn::LoadU(u8, from.row(0, y) + x), hn::LoadU(u8, from.row(1, y) + x),
                            hn::LoadU(u8, from.row(2, y) + x), hn::Zero(u8), u8,
                            reinterpret_cast<std::uint8_t*>(out + x));
    }
    out[-1] = out[from.width] = out[from.width + 1] = word;
  }
  for (const int y : {-1, from.height, from.height + 1})
    std::fill_n(first + y * step - 1, from.width + 3, word);
  return first;
}

template <bool Mirrors>
void sample_linear(Planes from, Places places, std::array<int, 3> fill, Planes to, Scratch& scratch) {
  const int step = divide_up(from.width, vector_bytes) * vector_bytes + vector_places;
  const std::uint32_t* words = framed_words(from, fill, step, scratch);
  const int room = divide_up(to.width, vector_bytes) * vector_bytes;
  auto* offsets = scratch.take<std::int32_t>(room);
  auto* acrosses = scratch.take<std::int32_t>(room);
  auto* downs = scratch.take<std::int32_t>(room);
  auto* line = scratch.take<std::uint8_t>(4 * room);
  const auto inside = [](I32 place, int size) HWY_ATTR {
    const I32 rounded = hn::ShiftRight<Places::bits - Places::used_bits>(place);
    if constexpr (Mirrors) return mirrored_in(rounded, hn::Set(i32, (size - 1) * fractions));
    return hn::Min(hn::Max(rounded, hn::Set(i32, -fractions)), hn::Set(i32, size * fractions));
  };
  for (int y = 0; y < to.height; ++y) {
    const std::int32_t* xs = places.xs + y * places.row_step;
    const std::int32_t* ys = places.ys + y * places.row_step;
    const I32 row_x = hn::Set(i32, places.row_xs[y]);
    const I32 row_y = hn::Set(i32, places.row_ys[y]);
    for (int x = 0; x < to.width; x += vector_places) {
      const I32 u = inside(hn::Add(hn::LoadU(i32, xs + x), row_x), from.width);
      const I32 v = inside(hn::Add(hn::LoadU(i32, ys + x), row_y), from.height);
      const I32 row = hn::Mul(hn::ShiftRight<Places::used_bits>(v), hn::Set(i32, step));
      hn::Store(hn::Add(row, hn::ShiftRight<Places::used_bits>(u)), i32, offsets + x);
      const auto in_both_words = [](I32 place) HWY_ATTR {
        const I32 fraction = hn::And(place, hn::Set(i32, fractions - 1));
        return hn::BitCast(i16, hn::Or(fraction, hn::ShiftLeft<16>(fraction)));
      };
      // The bytes of each word become 64 - 2 * fraction and 2 * fraction.
      const I16 across = hn::Add(hn::Mul(in_both_words(u), hn::Set(i16, 510)), hn::Set(i16, 2 * fractions));
      hn::Store(hn::BitCast(i32, across), i32, acrosses + x);
      hn::Store(hn::BitCast(i32, hn::ShiftLeft<15 - Places::used_bits>(in_both_words(v))), i32, downs + x);
    }
    for (int x = 0; x < to.width; x += vector_places) {
      const I32 across = hn::Load(i32, acrosses + x);
      const I32 down = hn::Load(i32, downs + x);
      const I16 first = blend_neighbours(words, step, offsets + x, hn::InterleaveLower(i32, across, across),
                                         hn::InterleaveLower(i32, down, down));
      const I16 second =
          blend_neighbours(words, step, offsets + x + 2, hn::InterleaveUpper(i32, across, across),
                           hn::InterleaveUpper(i32, down, down));
      hn::Store(narrow(first, second), u8, line + 4 * x);
    }
    for (int x = 0; x < to.width; x += vector_bytes) {
      U8 red, green, blue, unused;
      hn::LoadInterleaved4(u8, line + 4 * x, red, green, blue, unused);
      hn::StoreU(blue, u8, to.row(2, y) + x);
      hn::StoreU(green, u8, to.row(1, y) + x);
      hn::StoreU(red, u8, to.row(0, y) + x);
    }
  }
}

void sample_planes(Planes from, Places places, Sampler sampler, Planes to, Scratch& scratch) {
  const bool mirrors = sampler.border == PaddingMode::reflect;
  if (sampler.filter != OpencvFilter::nearest)
    return (mirrors ? sample_linear<true> : sample_linear<false>)(from, places, sampler.fill, to, scratch);
  // The byte after the first row of this copy holds the fill.
  const Planes copy =
      scratch.planes(from.width + 1, from.height, to.channels).crop({0, 0, from.width, from.height});
  copy_planes(from, false, copy);
  (mirrors ? sample_nearest<true> : sample_nearest<false>)(copy, places, sampler.fill, to, scratch);
}

}  // namespace lumi_pack::image::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lumi_pack::image {

HWY_EXPORT(sample_planes);

namespace {

constexpr int widest_reach = 5;  // Lanczos has 4 pixels on each side, and a place is rounded.

/// The sum of two still fits an int32.
std::int32_t to_whole(double value) {
  constexpr double most = 1 << 29;
  constexpr double rounder = 0x1.8p52;
  return static_cast<std::int32_t>((value > -most ? std::min(value, most) : -most) + rounder - rounder);
}

Places room_for_places(const Rect& part, int rows, Scratch& scratch) {
  const auto take = [&](std::size_t count) { return scratch.take<std::int32_t>(count); };
  const std::size_t count = std::size_t{1} * part.width * rows;
  return {part.width,  part.height,       rows > 1 ? part.width : 0, take(count),
          take(count), take(part.height), take(part.height)};
}

/// The first and the count of the pixels that the places from `low` to `high` show.
std::pair<int, int> shown_by(double low, double high, int size, PaddingMode border) {
  if (!std::isfinite(low + high)) return {0, size};
  const double last = size - 1;
  const bool mirrors = border == PaddingMode::reflect || border == PaddingMode::symmetric;
  const double first = (mirrors ? std::min(low, 2 * last - high) : low) - widest_reach;
  const double end = (mirrors ? std::max(high, -low) : high) + widest_reach;
  const auto pixel = [&](double place) { return static_cast<int>(std::clamp(place, 0.0, last)); };
  return {pixel(first), pixel(end) - pixel(first) + 1};
}

/// Whether one mirroring brings each of the places into a picture of this size.
bool are_near(const std::int32_t* in_rows, const std::int32_t* of_rows, const Places& places, int size) {
  const auto [least, most] =
      std::ranges::minmax(std::span(in_rows, places.width + places.row_step * (places.height - 1)));
  const auto [row_least, row_most] = std::ranges::minmax(std::span(of_rows, places.height));
  return (least + row_least) >> Places::bits >= 1 - size && (most + row_most) >> Places::bits < 2 * size - 2;
}

}  // namespace

Rect affine_needs(const Homography& to_source, const Shape& input, const Rect& part, PaddingMode border) {
  const auto along = [&](int axis, int size) {
    const auto [low, high] =
        std::minmax({to_source(part.x, part.y)[axis], to_source(part.right(), part.y)[axis],
                     to_source(part.x, part.bottom())[axis], to_source(part.right(), part.bottom())[axis]});
    return shown_by(low, high, size, border);
  };
  const auto [x, width] = along(0, input.width);
  const auto [y, height] = along(1, input.height);
  return {x, y, width, height};
}

Places affine_places(const Homography& to_source, const Rect& held, const Rect& part, OpencvFilter filter,
                     Scratch& scratch) {
  constexpr int one = 1 << Places::bits;
  const int half = (filter == OpencvFilter::nearest ? one : one >> Places::used_bits) / 2;
  const std::array<double, 9>& m = to_source.m;
  const Places places = room_for_places(part, 1, scratch);
  for (int x = 0; x < part.width; ++x) {
    places.xs[x] = to_whole(m[0] * (part.x + x) * one);
    places.ys[x] = to_whole(m[3] * (part.x + x) * one);
  }
  for (int y = 0; y < part.height; ++y) {
    places.row_xs[y] = to_whole((m[1] * (part.y + y) + m[2]) * one) + half - held.x * one;
    places.row_ys[y] = to_whole((m[4] * (part.y + y) + m[5]) * one) + half - held.y * one;
  }
  return places;
}

Places listed_places(const RowOfPlaces& row, const Rect& part, OpencvFilter filter, Scratch& scratch) {
  const int kept_bits = filter == OpencvFilter::nearest ? 0 : Places::used_bits;
  const auto fixed = [&](float place) {
    constexpr float farthest = 1 << 18;
    return to_whole(std::clamp(place, -farthest, farthest) * static_cast<float>(1 << kept_bits))
           << (Places::bits - kept_bits);
  };
  const Places places = room_for_places(part, part.height, scratch);
  const std::span xs(scratch.take<float>(part.width), part.width);
  const std::span ys(scratch.take<float>(part.width), part.width);
  for (int y = 0; y < part.height; ++y) {
    row(part.x, part.y + y, xs, ys);
    std::ranges::transform(xs, places.xs + y * places.row_step, fixed);
    std::ranges::transform(ys, places.ys + y * places.row_step, fixed);
    places.row_xs[y] = places.row_ys[y] = 0;
  }
  return places;
}

void sample(const Planes& from, const Places& places, const Sampler& sampler, const Planes& to,
            Scratch& scratch) {
  const bool is_mirrored_once = sampler.border == PaddingMode::reflect &&
                                are_near(places.xs, places.row_xs, places, from.width) &&
                                are_near(places.ys, places.row_ys, places, from.height);
  if (sampler.filter <= OpencvFilter::linear && (sampler.border == PaddingMode::constant || is_mirrored_once))
    return HWY_DYNAMIC_DISPATCH(sample_planes)(from, places, sampler, to, scratch);
  const OpencvRemap remap(places, sampler, scratch);
  const Grid source = Grid::of(with_rows_downwards(from, scratch));
  for (int channel = 0; channel < to.channels; ++channel)
    remap.run(source.band(channel % source.bands), sampler.fill[channel], Grid::of(to).band(channel));
}

}  // namespace lumi_pack::image
#endif
