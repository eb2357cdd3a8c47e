// A blur goes across and down apart. Either way a result is a weighted sum of values that lie one step apart:
// the step is 1 going across, and a row going down. So each filter is written once. A channel is widened to
// 16 bits once, and all passes work in that one plane: each writes its rows a little higher up, over those
// that it needs no more.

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

// Between the Gaussian's passes a pixel has this many more bits. The sum of two still fits an int16.
constexpr int spare_bits = 6;
// So many rows go through several passes together, while they are in the nearest cache.
constexpr int band_rows = 32;

HWY_INLINE I16 load_words(const std::uint8_t* pixels) {
  return hn::PromoteTo(i16, hn::LoadU(hn::Rebind<std::uint8_t, decltype(i16)>(), pixels));
}

HWY_INLINE void store_words(I16 words, std::uint8_t* pixels) {
  const hn::Rebind<std::uint8_t, decltype(i16)> bytes;
  hn::StoreU(hn::DemoteTo(bytes, words), bytes, pixels);
}

/// Fills `reach` items before and after a line with its reflection.
HWY_INLINE void reflect_ends(std::int16_t* line, int width, int reach) {
  // Going outwards, a short line reflects what has just been added.
  for (int i = 1; i <= reach; ++i) {
    line[-i] = line[width > 1 ? i : 0];
    line[width - 1 + i] = line[width > 1 ? width - 1 - i : 0];
  }
}

/// The rows from `first` to before `end` of a plane of 16-bit values, with room for `reach` on either side.
class Words {
 public:
  Words(int width, int reach, int first, int end, Scratch& scratch)
      : width_(width),
        row_step_(divide_up(width, vector_bytes) * vector_bytes +
                  divide_up(2 * reach, vector_words) * vector_words),
        origin_(scratch.take<std::int16_t>((end - first + 1) * row_step_) + (1 - first) * row_step_) {}

  [[nodiscard]] std::ptrdiff_t row_step() const { return row_step_; }
  [[nodiscard]] std::int16_t* row(int y) const { return origin_ + y * row_step_; }

  /// `values(x)` gives the vector that starts at `x`.
  template <class Values>
  HWY_INLINE void fill(int y, Values values) const {
    std::int16_t* out = row(y);
    for (int x = 0; x < width_; x += vector_bytes) {
      const I16 left = values(x);
      const I16 right = values(x + vector_words);
      hn::Store(left, i16, out + x);
      hn::Store(right, i16, out + x + vector_words);
    }
  }

 private:
  int width_;
  std::ptrdiff_t row_step_;
  std::int16_t* origin_;
};

/// As `Words::fill`, for a row of pixels.
template <class Values>
HWY_INLINE void fill_bytes(std::uint8_t* out, int width, Values values) {
  for (int x = 0; x < width; x += vector_bytes)
    hn::Store(narrow_in_order(values(x), values(x + vector_words)), u8, out + x);
}

/// A Gaussian. A fixed number of weights stays in registers; 0 stands for any number.
template <int FixedCount>
struct Bell {
  HWY_INLINE explicit Bell(std::span<const std::int16_t> given)
      : count(FixedCount > 0 ? FixedCount : given.size()) {
    for (int tap = 0; tap < count; ++tap) weights[tap] = hn::Set(i16, given[tap]);
  }

  HWY_INLINE I16 operator()(const std::int16_t* at, std::ptrdiff_t step) const {
    const I16 middle = hn::Load(i16, at);
    I16 sum = hn::MulFixedPoint15(hn::Add(middle, middle), weights[0]);
#pragma GCC unroll 9
    for (int tap = 1; tap < (FixedCount > 0 ? FixedCount : count); ++tap) {
      const I16 pair = hn::Add(hn::LoadU(i16, at - tap * step), hn::LoadU(i16, at + tap * step));
      sum = hn::Add(sum, hn::MulFixedPoint15(pair, weights[tap]));
    }
    return sum;
  }

  int count;
  I16 weights[FixedCount > 0 ? FixedCount : max_gaussian_size / 2 + 1];
};

template <int FixedCount>
HWY_FLATTEN void gaussian_passes(Planes from, std::span<const std::int16_t> across,
                                 std::span<const std::int16_t> down, Planes to, Scratch& scratch) {
  const Bell<FixedCount> bell_x(across), bell_y(down);
  const int reach_x = bell_x.count - 1;
  const int reach_y = bell_y.count - 1;
  const int most_rows = std::max(band_rows, 4 * reach_y);  // Each band widens its neighbours' rows again.
  const Words words(from.width, reach_x, -reach_y, most_rows + reach_y, scratch);
  const I16 to_level = hn::Set(i16, 1 << (15 - spare_bits));
  for (int channel = 0; channel < from.channels; ++channel) {
    for (int top = 0; top < from.height; top += most_rows) {
      const int rows = std::min(most_rows, from.height - top);
      for (int y = -reach_y; y < rows + reach_y; ++y) {
        const std::uint8_t* in = from.row(channel, border_source(top + y, from.height, PaddingMode::reflect));
        words.fill(y, [&](int x) HWY_ATTR { return hn::ShiftLeft<spare_bits>(load_words(in + x)); });
      }
      for (int y = 0; y < rows; ++y) {
        words.fill(y - reach_y, [&](int x) HWY_ATTR { return bell_y(words.row(y) + x, words.row_step()); });
        reflect_ends(words.row(y - reach_y), from.width, reach_x);
      }
      for (int y = 0; y < rows; ++y) {
        fill_bytes(to.row(channel, top + y), from.width, [&](int x) HWY_ATTR {
          return hn::MulFixedPoint15(bell_x(words.row(y - reach_y) + x, 1), to_level);
        });
      }
    }
  }
}

void gaussian_planes(Planes from, std::span<const std::int16_t> across, std::span<const std::int16_t> down,
                     Planes to, Scratch& scratch) {
  // Up to a sigma of 2.
  static constexpr std::array by_count{
      gaussian_passes<0>, gaussian_passes<0>, gaussian_passes<2>, gaussian_passes<3>, gaussian_passes<4>,
      gaussian_passes<5>, gaussian_passes<6>, gaussian_passes<7>, gaussian_passes<8>, gaussian_passes<9>};
  const bool is_fixed = across.size() == down.size() && down.size() < by_count.size();
  by_count[is_fixed ? down.size() : 0](from, across, down, to, scratch);
}

void mean_planes(Planes from, std::span<const std::array<int, 2>> distances, int reach, Planes to,
                 Scratch& scratch) {
  const Planes bordered = scratch.planes(from.width + 2 * reach, from.height + 2 * reach, 1);
  const Planes wide = bordered.crop({reach, reach, from.width, from.height});
  const int count = static_cast<int>(distances.size());
  auto* offsets = scratch.take<std::ptrdiff_t>(count);
  for (int i = 0; i < count; ++i) offsets[i] = distances[i][1] * wide.row_step + distances[i][0];
  const I16 share = hn::Set(i16, std::min((32768 + count / 2) / count, 32767));
  for (int channel = 0; channel < from.channels; ++channel) {
    copy_with_border(from, channel, PaddingMode::reflect, bordered);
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

/// A weight in two parts, for products of 16 bits: `high * 65536 + low`.
struct Split {
  explicit Split(int weight)
      : low(static_cast<std::int16_t>(weight)), high(static_cast<std::int16_t>((weight - low) >> 16)) {}

  std::int16_t low;
  std::int16_t high;
};

/// The weighted sum of a box has 32 bits, of which the upper 16 are worked out. 0 stands for any radius.
template <int FixedRadius>
struct AnyBox {
  HWY_INLINE explicit AnyBox(const BoxBlurs& box) : radius(box.radius) {
    const Split inner(box.inner_weight), outer(box.outer_weight);
    inner_high = hn::Set(i16, inner.high);
    outer_high = hn::Set(i16, outer.high);
    lows = factors(inner.low, outer.low);
  }

  [[nodiscard]] int reach() const { return (FixedRadius > 0 ? FixedRadius : radius) + 1; }

  HWY_INLINE I16 operator()(const std::int16_t* at, std::ptrdiff_t step) const {
    const auto pair = [&](int tap) HWY_ATTR {
      return hn::Add(hn::LoadU(i16, at - tap * step), hn::LoadU(i16, at + tap * step));
    };
    I16 inner = hn::Load(i16, at);
    for (int tap = 1; tap < reach(); ++tap) inner = hn::Add(inner, pair(tap));
    const I16 outer = pair(reach());
    const I16 low = narrow(hn::ShiftRight<16>(dot_pairs(hn::InterleaveLower(i16, inner, outer), lows)),
                           hn::ShiftRight<16>(dot_pairs(hn::InterleaveUpper(i16, inner, outer), lows)));
    const I16 high = hn::Add(hn::Mul(inner, inner_high), hn::Mul(outer, outer_high));
    const hn::RebindToUnsigned<decltype(i16)> u16;
    return hn::BitCast(i16,
                       hn::ShiftRight<8>(hn::BitCast(u16, hn::Add(low, hn::Add(high, hn::Set(i16, 128))))));
  }

  int radius;
  I16 inner_high, outer_high, lows;
};

/// A box of radius 0 moves a pixel by a share of its bend, which is how far its two neighbours together lie
/// above it. That takes half as many operations, but it drops the weights' last bit.
struct SmallBox {
  /// Whether that bit never changes the result, as it is for nearly every sigma.
  [[nodiscard]] static bool is_exact_for(const BoxBlurs& box) {
    if (box.radius != 0) return false;
    const int missing = (1 << 24) - box.inner_weight - 2 * box.outer_weight;
    // Neither what the weights lack of 1, nor the dropped bit, may carry into the whole levels.
    std::uint32_t faults = 0;
    for (int bend = -512; bend < 512; ++bend) {
      const std::uint32_t sum = static_cast<std::uint32_t>(bend) * box.outer_weight + (1 << 23);
      faults |= (sum ^ (sum - 255 * missing)) | (sum ^ (sum - bend * (box.outer_weight & 1)));
    }
    return faults >> 24 == 0;
  }

  HWY_INLINE explicit SmallBox(const BoxBlurs& box) {
    const Split share(box.outer_weight >> 1);
    high = hn::Set(i16, share.high);
    low = hn::Set(i16, share.low);
  }

  [[nodiscard]] static int reach() { return 1; }

  HWY_INLINE I16 operator()(const std::int16_t* at, std::ptrdiff_t step) const {
    const I16 middle = hn::Load(i16, at);
    const I16 bend =
        hn::Sub(hn::Add(hn::LoadU(i16, at - step), hn::LoadU(i16, at + step)), hn::Add(middle, middle));
    const I16 move = hn::Add(hn::Mul(bend, high), hn::MulHigh(bend, low));  // In 128ths of a level.
    return hn::Add(middle, hn::MulFixedPoint15(move, hn::Set(i16, 256)));
  }

  I16 high, low;
};

template <class Box>
HWY_FLATTEN void box_passes(Planes from, const BoxBlurs& blurs, Planes to, Scratch& scratch) {
  constexpr int passes = BoxBlurs::passes;
  const Box box(blurs);
  const int reach = box.reach();
  const int height = from.height;
  const Words words(from.width, reach, -passes * (1 + reach), height + reach, scratch);
  const auto fill_with_border = [&](int y, auto value) HWY_ATTR {
    words.fill(y, value);
    std::int16_t* row = words.row(y);
    for (int i = 1; i <= reach; ++i) {
      row[-i] = row[0];
      row[from.width - 1 + i] = row[from.width - 1];
    }
  };
  for (int channel = 0; channel < from.channels; ++channel) {
    for (int top = 0; top < height; top += band_rows) {
      const int bottom = std::min(top + band_rows, height);
      for (int y = top; y < bottom; ++y) {
        const std::uint8_t* in = from.row(channel, y);
        fill_with_border(y, [&](int x) HWY_ATTR { return load_words(in + x); });
      }
      for (int pass = 0; pass < passes; ++pass)
        for (int y = top - pass; y < bottom - pass; ++y)
          fill_with_border(y - 1, [&](int x) HWY_ATTR { return box(words.row(y) + x, 1); });
    }
    for (int pass = 0, top = -passes; pass < passes; ++pass, top -= reach) {
      for (int i = 1; i <= reach; ++i) {
        std::copy_n(words.row(top), from.width, words.row(top - i));
        std::copy_n(words.row(top + height - 1), from.width, words.row(top + height - 1 + i));
      }
      for (int y = 0; y < height; ++y) {
        const std::int16_t* in = words.row(top + y);
        const auto blurred = [&](int x) HWY_ATTR { return box(in + x, words.row_step()); };
        if (pass + 1 < passes) {
          words.fill(top + y - reach, blurred);
        } else {
          fill_bytes(to.row(channel, y), from.width, blurred);
        }
      }
    }
  }
}

void box_planes(Planes from, const BoxBlurs& box, Planes to, Scratch& scratch) {
  if (SmallBox::is_exact_for(box)) return box_passes<SmallBox>(from, box, to, scratch);
  if (box.radius == 1) return box_passes<AnyBox<1>>(from, box, to, scratch);
  box_passes<AnyBox<0>>(from, box, to, scratch);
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
