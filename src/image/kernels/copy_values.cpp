// Copies values between any two layouts and types. The common pairs of types have plain loops, which the
// compiler turns into vectors, and all others go through doubles. 16-bit values that lie across the rows of
// their target, as interleaved bands do, are transposed eight by eight.

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

#include "image/grid.hpp"
#include "image/kernels/simd_targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "image/kernels/copy_values.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace lumi_pack::image::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <class T>
HWY_INLINE T value_at(const std::uint8_t* place) {
  T value;
  std::memcpy(&value, place, sizeof value);
  return value;
}

template <class In, class Out>
HWY_INLINE Out cast_value(In value) {
  return static_cast<Out>(value);
}

HWY_INLINE std::uint16_t swap_word(std::uint16_t value) { return value << 8 | value >> 8; }

/// Adding and taking away this number rounds a small float to a whole one, and halves to the even one.
template <class Out>
HWY_INLINE Out round_value(float value) {
  constexpr float shift = 0x1.8p23F;
  constexpr float lowest = std::numeric_limits<Out>::min();
  constexpr float highest = std::numeric_limits<Out>::max();
  value = value > lowest ? value : lowest;
  value = value < highest ? value : highest;
  return static_cast<Out>(std::bit_cast<std::int32_t>(value + shift));
}

HWY_INLINE std::uint16_t to_bfloat16(float value) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  return (bits & 0x7fffffff) > 0x7f800000 ? 0x7fc0 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

HWY_INLINE std::uint16_t to_float16(float value) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  const std::uint32_t size = bits & 0x7fffffff;
  // The last place of 0.5 is that of the smallest float16.
  const std::uint32_t tiny = std::bit_cast<std::uint32_t>(std::bit_cast<float>(size) + 0.5F) & 0xffff;
  const std::uint32_t normal = (size - ((127 - 15) << 23) + 0xfff + (size >> 13 & 1)) >> 13;
  const std::uint32_t half = size < (127 - 14) << 23 ? tiny : normal < 0x7c00 ? normal : 0x7c00;
  return (bits >> 16 & 0x8000) | (size > 0x7f800000 ? 0x7e00 : half);
}

template <class In, class Out, Out (*Change)(In) = cast_value<In, Out>>
void copy_rows(const Grid& from, const Grid& to) {
  constexpr std::ptrdiff_t in_bytes = sizeof(In);
  constexpr std::ptrdiff_t out_bytes = sizeof(Out);
  const std::ptrdiff_t width = to.width;
  const std::ptrdiff_t in_step = from.x_step;
  const std::ptrdiff_t out_step = to.x_step;
  for (int band = 0; band < to.bands; ++band) {
    for (int y = 0; y < to.height; ++y) {
      const std::uint8_t* __restrict in = from.at(band, y, 0);
      std::uint8_t* __restrict out = to.at(band, y, 0);
      if (out_step == out_bytes && in_step == in_bytes) {
        for (std::ptrdiff_t x = 0; x < width; ++x) {
          const Out value = Change(value_at<In>(in + x * in_bytes));
          std::memcpy(out + x * out_bytes, &value, out_bytes);
        }
      } else if (out_step == out_bytes && in_step == -in_bytes) {
        for (std::ptrdiff_t x = 0; x < width; ++x) {
          const Out value = Change(value_at<In>(in - x * in_bytes));
          std::memcpy(out + x * out_bytes, &value, out_bytes);
        }
      } else {
        for (std::ptrdiff_t x = 0; x < width; ++x) {
          const Out value = Change(value_at<In>(in + x * in_step));
          std::memcpy(out + x * out_step, &value, out_bytes);
        }
      }
    }
  }
}

/// Word j of line i of the input becomes word i of line j of the output. Both counts are at least 8, and the
/// last square in each direction overlaps the one before it.
void transpose_words(const std::uint8_t* in, std::ptrdiff_t in_step, std::uint8_t* out,
                     std::ptrdiff_t out_step, int in_lines, int out_lines) {
  const hn::Full128<std::uint8_t> bytes;
  const hn::Full128<std::uint16_t> words;
  using Words = hn::Vec<decltype(words)>;
  for (int next_j = 0; next_j < out_lines; next_j += 8) {
    const int j = std::min(next_j, out_lines - 8);
    for (int next_i = 0; next_i < in_lines; next_i += 8) {
      const int i = std::min(next_i, in_lines - 8);
      Words lines[8];
      for (int k = 0; k < 8; ++k)
        lines[k] = hn::BitCast(words, hn::LoadU(bytes, in + (i + k) * in_step + 2 * j));
      // Three perfect shuffles of 64 items exchange their row and column.
      for (int round = 0; round < 3; ++round) {
        Words mixed[8];
        for (int k = 0; k < 4; ++k) {
          mixed[2 * k] = hn::InterleaveLower(words, lines[k], lines[k + 4]);
          mixed[2 * k + 1] = hn::InterleaveUpper(words, lines[k], lines[k + 4]);
        }
        for (int k = 0; k < 8; ++k) lines[k] = mixed[k];
      }
      for (int k = 0; k < 8; ++k)
        hn::StoreU(hn::BitCast(bytes, lines[k]), bytes, out + (j + k) * out_step + 2 * i);
    }
  }
}

void copy_words(const Grid& from, const Grid& to) {
  const bool fills_rows = to.x_step == 2 && to.width >= 8;
  if (fills_rows && from.band_step == 2 && to.bands >= 8) {
    for (int y = 0; y < to.height; ++y)
      transpose_words(from.at(0, y, 0), from.x_step, to.at(0, y, 0), to.band_step, to.width, to.bands);
  } else if (fills_rows && from.y_step == -2 && to.height >= 8) {
    copy_words(from.upside_down(), to.upside_down());
  } else if (fills_rows && from.y_step == 2 && to.height >= 8) {
    for (int band = 0; band < to.bands; ++band)
      transpose_words(from.at(band, 0, 0), from.x_step, to.at(band, 0, 0), to.y_step, to.width, to.height);
  } else if (to.band_step == 2 && to.bands >= 8 && from.x_step == 2 && to.width >= 8) {
    for (int y = 0; y < to.height; ++y)
      transpose_words(from.at(0, y, 0), from.band_step, to.at(0, y, 0), to.x_step, to.bands, to.width);
  } else {
    copy_rows<std::uint16_t, std::uint16_t>(from, to);
  }
}

/// False if the pair of types has no loop of its own.
bool copy_common(const Grid& from, const Grid& to) {
  using enum Number;
  void (*copy)(const Grid&, const Grid&) = nullptr;
  const int bytes = number_bytes(from.number);
  if (from.big_endian && bytes > 1) {
    if (from.number == to.number && bytes == 2) copy = copy_rows<std::uint16_t, std::uint16_t, swap_word>;
  } else if (from.number == to.number) {
    if (bytes == 1) copy = copy_rows<std::uint8_t, std::uint8_t>;
    if (bytes == 2) copy = copy_words;
    if (bytes == 4) copy = copy_rows<std::uint32_t, std::uint32_t>;
  } else if (to.number == float32) {
    if (from.number == uint8) copy = copy_rows<std::uint8_t, float>;
    if (from.number == uint16) copy = copy_rows<std::uint16_t, float>;
    if (from.number == int16) copy = copy_rows<std::int16_t, float>;
    if (from.number == float64) copy = copy_rows<double, float>;
  } else if (from.number == float32) {
    if (to.number == uint8) copy = copy_rows<float, std::uint8_t, round_value<std::uint8_t>>;
    if (to.number == uint16) copy = copy_rows<float, std::uint16_t, round_value<std::uint16_t>>;
    if (to.number == int16) copy = copy_rows<float, std::int16_t, round_value<std::int16_t>>;
    if (to.number == float16) copy = copy_rows<float, std::uint16_t, to_float16>;
    if (to.number == bfloat16) copy = copy_rows<float, std::uint16_t, to_bfloat16>;
  }
  if (copy != nullptr) copy(from, to);
  return copy != nullptr;
}

std::uint16_t half_bits(float value) { return to_float16(value); }

}  // namespace lumi_pack::image::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lumi_pack::image {

HWY_EXPORT(copy_common);

namespace {

// A value's *bits* are its bytes as a little-endian number.
double value_of_bits(std::uint64_t bits, Number number) {
  using enum Number;
  if (number == float64) return std::bit_cast<double>(bits);
  if (number == float32) return std::bit_cast<float>(static_cast<std::uint32_t>(bits));
  if (number == bfloat16) return value_of_bits(bits << 16, float32);
  if (number == float16) {
    const int exponent = static_cast<int>(bits >> 10 & 31);
    const int digits = static_cast<int>(bits & 1023);
    double size = exponent == 0 ? std::ldexp(digits, -24) : std::ldexp(digits + 1024, exponent - 25);
    if (exponent == 31) size = digits == 0 ? INFINITY : NAN;
    return bits >> 15 != 0 ? -size : size;
  }
  if (number == int8) return static_cast<std::int8_t>(bits);
  if (number == int16) return static_cast<std::int16_t>(bits);
  if (number == int32) return static_cast<std::int32_t>(bits);
  return number == int64 ? static_cast<double>(static_cast<std::int64_t>(bits)) : static_cast<double>(bits);
}

std::uint64_t bits_of_value(double value, Number number) {
  using enum Number;
  if (number == float64) return std::bit_cast<std::uint64_t>(value);
  if (number == float32) return std::bit_cast<std::uint32_t>(static_cast<float>(value));
  if (number == bfloat16) return bits_of_value(value, float32) >> 16;
  if (number == float16) return HWY_STATIC_DISPATCH(half_bits)(static_cast<float>(value));
  const bool is_signed = number == int8 || number == int16 || number == int32 || number == int64;
  const double end = std::ldexp(1.0, 8 * number_bytes(number) - (is_signed ? 1 : 0));
  const double highest = std::floor(std::nextafter(end, 0.0));
  const double whole = std::fmin(std::fmax(std::nearbyint(value), is_signed ? -end : 0), highest);
  return is_signed ? static_cast<std::int64_t>(whole) : static_cast<std::uint64_t>(whole);
}

}  // namespace

void copy_values(const Grid& from, const Grid& to) {
  if (HWY_DYNAMIC_DISPATCH(copy_common)(from, to)) return;
  const int in_bytes = number_bytes(from.number);
  const int out_bytes = number_bytes(to.number);
  for (int band = 0; band < to.bands; ++band) {
    for (int y = 0; y < to.height; ++y) {
      for (int x = 0; x < to.width; ++x) {
        std::uint64_t bits = 0;
        std::memcpy(&bits, from.at(band, y, x), in_bytes);
        if (from.big_endian) bits = __builtin_bswap64(bits) >> (64 - 8 * in_bytes);
        if (from.number != to.number) bits = bits_of_value(value_of_bits(bits, from.number), to.number);
        std::memcpy(to.at(band, y, x), &bits, out_bytes);
      }
    }
  }
}

}  // namespace lumi_pack::image
#endif
