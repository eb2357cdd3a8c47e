#include <algorithm>
#include <array>

#include "image/jpeg/blocks.hpp"
#include "image/kernels/simd_targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "image/jpeg/ycbcr.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "image/kernels/simd-inl.hpp"

// Every constant and rounding here is the one that gives libjpeg's pixels.
HWY_BEFORE_NAMESPACE();
namespace lumi_pack::image::HWY_NAMESPACE {

/// For each of eight pixels, its own chroma sample and the neighbour, counted from the sample before the
/// first. Where there is no smoothing, a sample is its own neighbour.
alignas(16) constexpr std::uint8_t neighbours[2][16] = {{1, 1, 1, 1, 2, 2, 2, 2, 3, 3, 3, 3, 4, 4, 4, 4},
                                                        {1, 0, 1, 2, 2, 1, 2, 3, 3, 2, 3, 4, 4, 3, 4, 5}};

/// The chroma of a vector of pixels. In each direction that is doubled, it has three parts of the `near`
/// sample and one of the `far`. `bias` rounds.
template <bool Across, bool Down>
HWY_INLINE U8 upsampled(const std::uint8_t* near, const std::uint8_t* far, U8 order, I16 bias) {
  if constexpr (Across) {
    const U8 own = load_blocks(u8, near - 1, near + 7);
    const U8 other = load_blocks(u8, far - 1, far + 7);
    const auto half = [&](U8 places) HWY_ATTR {
      if (!Down)
        return hn::ShiftRight<2>(
            hn::Add(dot_bytes(hn::TableLookupBytes(own, places), byte_factors(3, 1)), bias));
      const I16 sum = hn::Add(dot_bytes(hn::TableLookupBytes(own, places), byte_factors(9, 3)),
                              dot_bytes(hn::TableLookupBytes(other, places), byte_factors(3, 1)));
      return hn::ShiftRight<4>(hn::Add(sum, bias));
    };
    return narrow(half(order), half(hn::Add(order, hn::Set(u8, 4))));
  }
  const U8 own = hn::LoadU(u8, near);
  if constexpr (!Down) return own;
  const U8 other = hn::LoadU(u8, far);
  const auto half = [&](U8 pairs) HWY_ATTR {
    return hn::ShiftRight<2>(hn::Add(dot_bytes(pairs, byte_factors(3, 1)), bias));
  };
  return narrow(half(hn::InterleaveLower(u8, own, other)), half(hn::InterleaveUpper(u8, own, other)));
}

struct Rgb {
  I16 red;
  I16 green;
  I16 blue;
};

// red = y + 1.402 cr, green = y - 0.34414 cb - 0.71414 cr, blue = y + 1.772 cb. Green's factors are
// libjpeg's, in 32768ths, each as two bytes. The others have a bit less, but round in the same way for all
// 256 values. `chroma` has pairs of cb and cr, with their signs.
HWY_INLINE Rgb convert(I16 y, U8 chroma) {
  const auto times = [&](int cb, int cr) HWY_ATTR { return dot_bytes(byte_factors(cb, cr), chroma); };
  const I16 green = hn::Add(times(44, 91), hn::ShiftRight<8>(hn::Sub(times(13, 105), hn::Set(i16, 1))));
  return {hn::Add(y, hn::MulFixedPoint15(times(0, 2), hn::Set(i16, 22970))),
          hn::Sub(y, hn::MulFixedPoint15(green, hn::Set(i16, 256))),
          hn::Add(y, hn::MulFixedPoint15(times(2, 0), hn::Set(i16, 29033)))};
}

template <bool Across, bool Down>
void convert_rows(Planes pixels, Planes blue, Planes red, Upsampling across, Upsampling down, Rect part) {
  const U8 order = hn::LoadDup128(u8, neighbours[across.smooth ? 1 : 0]);
  const U8 sign = hn::Set(u8, 128);
  for (int y = part.y; y < part.bottom(); ++y) {
    const int near = Down ? y / 2 : y;
    const int far = down.smooth ? std::clamp(near + (y % 2 == 0 ? -1 : 1), 0, down.last) : near;
    const I16 bias = !Across ? hn::Set(i16, 1 + y % 2) : Down ? factors(8, 7) : factors(1, 2);
    const std::array chroma{blue.row(0, near), blue.row(0, far), red.row(0, near), red.row(0, far)};
    const std::array out{pixels.row(0, y), pixels.row(1, y), pixels.row(2, y)};
    for (std::ptrdiff_t x = part.x / vector_bytes * vector_bytes; x < part.right(); x += vector_bytes) {
      const std::ptrdiff_t at = x >> (Across ? 1 : 0);
      const U8 luma = hn::Load(u8, out[0] + x);
      const U8 cb = hn::Xor(upsampled<Across, Down>(chroma[0] + at, chroma[1] + at, order, bias), sign);
      const U8 cr = hn::Xor(upsampled<Across, Down>(chroma[2] + at, chroma[3] + at, order, bias), sign);
      const Rgb lower = convert(widen_lower(luma), hn::InterleaveLower(u8, cb, cr));
      const Rgb upper = convert(widen_upper(luma), hn::InterleaveUpper(u8, cb, cr));
      hn::Store(narrow(lower.red, upper.red), u8, out[0] + x);
      hn::Store(narrow(lower.green, upper.green), u8, out[1] + x);
      hn::Store(narrow(lower.blue, upper.blue), u8, out[2] + x);
    }
  }
}

void convert_part(const Planes& pixels, const Planes& blue, const Planes& red, const Upsampling& across,
                  const Upsampling& down, const Rect& part) {
  const auto rows = across.doubled ? (down.doubled ? convert_rows<true, true> : convert_rows<true, false>)
                                   : (down.doubled ? convert_rows<false, true> : convert_rows<false, false>);
  rows(pixels, blue, red, across, down, part);
}

}  // namespace lumi_pack::image::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lumi_pack::image {

HWY_EXPORT(convert_part);

void to_rgb(const Planes& pixels, const Planes& blue, const Planes& red, const Upsampling& across,
            const Upsampling& down, const Rect& part) {
  for (int y = 0; across.smooth && y < blue.height; ++y) {
    for (std::uint8_t* row : {blue.row(0, y), red.row(0, y)}) {
      row[-1] = row[0];
      row[across.last + 1] = row[across.last];
    }
  }
  HWY_DYNAMIC_DISPATCH(convert_part)(pixels, blue, red, across, down, part);
}

}  // namespace lumi_pack::image
#endif
