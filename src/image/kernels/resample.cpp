// Resizes a picture one channel at a time, first across and then down, rounding to 8 bits after each pass as
// Pillow does. Every output pixel is a weighted sum of a few neighbouring input pixels, its taps, which
// taps.cpp works out. Going down is simple, because a whole output row shares its weights: vectors multiply
// and add two input rows at a time. Going across, each output pixel has its own weights and its own place in
// the input. So shuffles that gather the taps of four neighbouring pixels are prepared once, and used on
// every row. Strong shrinking puts the taps too far apart for that, and then each pixel is summed alone. A
// mirror costs nothing, since it only reverses the list of output pixels.

#include "image/kernels/resample.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "image/kernels/simd_targets.hpp"
#include "image/kernels/taps.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "image/kernels/resample.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "image/kernels/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lumi_pack::image::HWY_NAMESPACE {

constexpr int half_weight = 1 << (weight_bits - 1);

HWY_INLINE U8 to_pixels(I32 a, I32 b, I32 c, I32 d) {
  return narrow(narrow(hn::ShiftRight<weight_bits>(a), hn::ShiftRight<weight_bits>(b)),
                narrow(hn::ShiftRight<weight_bits>(c), hn::ShiftRight<weight_bits>(d)));
}

// Across, each block of a vector makes four neighbouring output pixels, a quad. One shuffle of 16 input
// pixels gives each of the four a pair of taps. The quads are listed in the order in which vectors take them.
struct Quads {
  int pairs = 0;                     ///< Of taps, for every pixel. 0 if a quad's taps lie too far apart.
  bool near = true;                  ///< Whether 16 input pixels hold all taps of any quad.
  int* starts = nullptr;             ///< The first input pixel of each.
  std::uint8_t* shuffles = nullptr;  ///< 16 for each.
  std::int16_t* weights = nullptr;   ///< For each vector, for each pair, 8 for each block.
};

Quads make_quads(const Taps* taps, int width, Scratch& scratch) {
  int most = 0;
  for (int x = 0; x < width; ++x) most = std::max(most, taps[x].count);
  if (most > 24) return {};
  const std::size_t count =
      (static_cast<unsigned>(width) + vector_bytes - 1) / vector_bytes * (vector_bytes / 4);
  const int pairs = divide_up(most, 2);
  Quads quads{pairs, true, scratch.take<int>(count), scratch.take<std::uint8_t>(16 * count),
              scratch.take<std::int16_t>(8 * count * pairs)};
  std::memset(quads.shuffles, 0x80, 16 * count);
  for (int quad = 0; quad < count; ++quad) {
    const int vector = quad / vector_blocks;
    const int block = quad % vector_blocks;
    const int x = vector / 4 * vector_bytes + block * 16 + vector % 4 * 4;
    const int start = std::min(taps[std::min(x, width - 1)].first, taps[std::min(x + 3, width - 1)].first);
    quads.starts[quad] = start;
    for (int i = 0; i < 4; ++i) {
      const Taps& own = taps[std::min(x + i, width - 1)];
      if (own.first - start > 14) return {};
      quads.near &= own.first - start + 2 * pairs <= 16;
      quads.shuffles[16 * quad + 4 * i] = own.first - start;
      quads.shuffles[16 * quad + 4 * i + 2] = own.first - start + 1;
      for (int pair = 0; pair < pairs; ++pair) {
        std::int16_t* to = quads.weights + ((vector * pairs + pair) * vector_blocks + block) * 8 + 2 * i;
        std::memcpy(to, own.weights + 2 * pair, 2 * sizeof *to);
      }
    }
  }
  return quads;
}

HWY_INLINE I32 sum_quads(const std::uint8_t* row, const Quads& quads, std::ptrdiff_t vector) {
  const int pairs = quads.pairs;
  const std::uint8_t* first = row + quads.starts[vector * vector_blocks];
  const std::uint8_t* second = row + quads.starts[(vector + 1) * vector_blocks - 1];
  const U8 shuffle = hn::Load(u8, quads.shuffles + vector * vector_bytes);
  const std::int16_t* weights = quads.weights + vector * pairs * vector_bytes / 2;
  I32 sum = hn::Set(i32, half_weight);
#pragma GCC unroll 3
  for (int pair = 0; pair < pairs; ++pair) {
    const U8 pixels = hn::TableLookupBytesOr0(load_blocks(u8, first + 2 * pair, second + 2 * pair), shuffle);
    sum = hn::Add(sum, dot_pairs(hn::BitCast(i16, pixels), hn::Load(i16, weights + pair * vector_bytes / 2)));
  }
  return sum;
}

void across_by_quads(Planes from, Quads quads, Planes to) {
  for (int y = 0; y < from.height; ++y) {
    const std::uint8_t* in = from.row(0, y);
    std::uint8_t* out = to.row(0, y);
    for (std::ptrdiff_t x = 0, vector = 0; x < to.width; x += vector_bytes, vector += 4) {
      const U8 pixels = to_pixels(sum_quads(in, quads, vector), sum_quads(in, quads, vector + 1),
                                  sum_quads(in, quads, vector + 2), sum_quads(in, quads, vector + 3));
      hn::Store(pixels, u8, out + x);
    }
  }
}

// One load serves all pairs of a quad. Each strip of columns is done whole, so that its places stay in
// registers.
template <int Pairs>
void across_by_near_quads(Planes from, Quads quads, Planes to) {
  for (std::ptrdiff_t x = 0, vector = 0; x < to.width; x += vector_bytes, vector += 4) {
    std::ptrdiff_t starts[4][2];
    U8 shuffles[4][Pairs];
    I16 weights[4][Pairs];
#pragma GCC unroll 4
    for (int i = 0; i < 4; ++i) {
      starts[i][0] = quads.starts[(vector + i) * vector_blocks];
      starts[i][1] = quads.starts[(vector + i + 1) * vector_blocks - 1];
#pragma GCC unroll 3
      for (int pair = 0; pair < Pairs; ++pair) {
        shuffles[i][pair] =
            hn::Add(hn::Load(u8, quads.shuffles + (vector + i) * vector_bytes), hn::Set(u8, 2 * pair));
        weights[i][pair] = hn::Load(i16, quads.weights + ((vector + i) * Pairs + pair) * vector_bytes / 2);
      }
    }
    const std::uint8_t* in = from.row(0, 0);
    std::uint8_t* out = to.row(0, 0) + x;
    for (int y = 0; y < from.height; ++y, in += from.row_step, out += to.row_step) {
      I32 sums[4];
#pragma GCC unroll 4
      for (int i = 0; i < 4; ++i) {
        const U8 pixels = load_blocks(u8, in + starts[i][0], in + starts[i][1]);
        sums[i] = hn::Set(i32, half_weight);
#pragma GCC unroll 3
        for (int pair = 0; pair < Pairs; ++pair) {
          const I16 taps = hn::BitCast(i16, hn::TableLookupBytesOr0(pixels, shuffles[i][pair]));
          sums[i] = hn::Add(sums[i], dot_pairs(taps, weights[i][pair]));
        }
      }
      hn::Store(to_pixels(sums[0], sums[1], sums[2], sums[3]), u8, out);
    }
  }
}

// For strong shrinking: one output pixel at a time, eight taps a block, on four rows at once.
void across_by_pixels(Planes from, const Taps* taps, Planes to) {
  constexpr int rows = 4;
  const hn::Full128<std::int16_t> words;
  const hn::Full128<std::int32_t> sums;
  const hn::Full64<std::uint8_t> bytes;
  for (int top = 0; top < from.height; top += rows) {
    const std::uint8_t* in[rows];
    std::uint8_t* out[rows];
    for (int i = 0; i < rows; ++i) {
      in[i] = from.row(0, std::min(top + i, from.height - 1));
      out[i] = to.row(0, std::min(top + i, from.height - 1));
    }
    for (int x = 0; x < to.width; ++x) {
      const Taps own = taps[x];
      hn::Vec<decltype(sums)> even[rows], odd[rows];
#pragma GCC unroll 4
      for (int i = 0; i < rows; ++i) even[i] = odd[i] = hn::Zero(sums);
      for (int tap = 0; tap < own.count; tap += 8) {
        const auto weights = hn::Load(words, own.weights + tap);
#pragma GCC unroll 4
        for (int i = 0; i < rows; ++i) {
          const auto pixels = hn::PromoteTo(words, hn::LoadU(bytes, in[i] + own.first + tap));
          even[i] = hn::ReorderWidenMulAccumulate(sums, pixels, weights, even[i], odd[i]);
        }
      }
#pragma GCC unroll 4
      for (int i = 0; i < rows; ++i) {
        const int sum = hn::GetLane(hn::SumOfLanes(sums, hn::Add(even[i], odd[i])));
        out[i][x] = std::clamp((sum + half_weight) >> weight_bits, 0, 255);
      }
    }
  }
}

// Two weights add up to 1, so the sum is the first row and a share of the difference, which fits 16 bits.
HWY_INLINE void down_two_taps(const Planes& from, const Taps& taps, std::uint8_t* out, int width) {
  static_assert(weight_bits == 14);
  const I16 weight = hn::Set(i16, taps.weights[1]);
  const std::uint8_t* const first = from.row(0, taps.first);
  const std::uint8_t* const second = first + from.row_step;
  const auto blended = [&](I16 above, I16 below) HWY_ATTR {
    return hn::Add(above, hn::MulFixedPoint15(hn::ShiftLeft<1>(hn::Sub(below, above)), weight));
  };
  for (int next = 0; next < width; next += vector_bytes) {
    const int x = std::min(next, width - vector_bytes);
    const U8 above = hn::LoadU(u8, first + x);
    const U8 below = hn::LoadU(u8, second + x);
    hn::StoreU(narrow(blended(widen_lower(above), widen_lower(below)),
                      blended(widen_upper(above), widen_upper(below))),
               u8, out + x);
  }
}

template <int FixedPairs>
HWY_INLINE void down_one_row(const Planes& from, const Taps& taps, std::uint8_t* out, int width) {
  const int pairs = FixedPairs != 0 ? FixedPairs : divide_up(taps.count, 2);
  const std::int16_t* const all_weights = taps.weights;
  const std::uint8_t* const first = from.row(0, taps.first);
  const std::ptrdiff_t row_step = from.row_step;
  for (int next = 0; next < width; next += vector_bytes) {
    // `out` may be the caller's batch, so the last vector overlaps the one before it.
    const int x = std::max(std::min(next, width - vector_bytes), 0);
    const std::uint8_t* in = first + x;
    I32 a = hn::Set(i32, half_weight), b = a, c = a, d = a;
#pragma GCC unroll 2
    for (int pair = 0; pair < pairs; ++pair, in += 2 * row_step) {
      std::int32_t both = 0;
      std::memcpy(&both, all_weights + 2 * pair, sizeof both);
      const I16 weights = hn::BitCast(i16, hn::Set(i32, both));
      const U8 above = hn::LoadU(u8, in);
      const U8 below = hn::LoadU(u8, in + row_step);
      const U8 left = hn::InterleaveLower(u8, above, below);
      const U8 right = hn::InterleaveUpper(u8, above, below);
      a = hn::Add(a, dot_pairs(widen_lower(left), weights));
      b = hn::Add(b, dot_pairs(widen_upper(left), weights));
      c = hn::Add(c, dot_pairs(widen_lower(right), weights));
      d = hn::Add(d, dot_pairs(widen_upper(right), weights));
    }
    if (width >= vector_bytes) {
      hn::StoreU(to_pixels(a, b, c, d), u8, out + x);
    } else {
      std::uint8_t pixels[vector_bytes];
      hn::StoreU(to_pixels(a, b, c, d), u8, pixels);
      std::memcpy(out, pixels, width);
    }
  }
}

void down(Planes from, const Taps* taps, Planes to) {
  for (int y = 0; y < to.height; ++y) {
    if (taps[y].count <= 2 && to.width >= vector_bytes) {
      down_two_taps(from, taps[y], to.row(0, y), to.width);
    } else if (taps[y].count <= 4) {
      down_one_row<2>(from, taps[y], to.row(0, y), to.width);
    } else {
      down_one_row<0>(from, taps[y], to.row(0, y), to.width);
    }
  }
}

void resample_planes(Planes from, const Taps* x_taps, const Taps* y_taps, Planes to, Scratch& scratch) {
  const Quads quads = make_quads(x_taps, to.width, scratch);
  // An odd number of taps reads one row further, with a weight of zero.
  const Planes between = scratch.planes(to.width, from.height + 1, 1);
  for (int channel = 0; channel < to.channels; ++channel) {
    if (quads.pairs == 0) {
      across_by_pixels(from, x_taps, between);
    } else if (!quads.near || quads.pairs > 3) {
      across_by_quads(from, quads, between);
    } else {
      constexpr std::array by_pairs{across_by_near_quads<1>, across_by_near_quads<2>,
                                    across_by_near_quads<3>};
      by_pairs[quads.pairs - 1](from, quads, between);
    }
    down(between, y_taps, to);
    from.data += from.plane_step;
    to.data += to.plane_step;
  }
}

}  // namespace lumi_pack::image::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lumi_pack::image {

HWY_EXPORT(resample_planes);

void Resample::run(const Planes& from, const Rect& part, bool mirror, const Planes& to,
                   Scratch& scratch) const {
  Taps* x_taps = make_taps(x, interpolation, part.x, part.width, scratch);
  if (mirror) std::reverse(x_taps, x_taps + part.width);
  const Taps* y_taps = make_taps(y, interpolation, part.y, part.height, scratch);
  HWY_DYNAMIC_DISPATCH(resample_planes)(from, x_taps, y_taps, to, scratch);
}

}  // namespace lumi_pack::image
#endif
