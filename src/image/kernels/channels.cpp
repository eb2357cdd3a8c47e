#include "image/kernels/channels.hpp"

#include <algorithm>
#include <cstring>

#include "image/kernels/simd_targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "image/kernels/channels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "image/kernels/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lumi_pack::image::HWY_NAMESPACE {

// In these loops the last vector of a row overlaps the one before it, and rows shorter than a vector go pixel
// by pixel.

void split_rgb(const std::uint8_t* from, std::ptrdiff_t row_step, Planes to) {
  for (int y = 0; y < to.height; ++y, from += row_step) {
    if (to.width < vector_bytes) {
      for (int i = 0; i < 3 * to.width; ++i) to.row(i % 3, y)[i / 3] = from[i];
      continue;
    }
    for (int next = 0; next < to.width; next += vector_bytes) {
      const int x = std::min(next, to.width - vector_bytes);
      U8 red, green, blue;
      hn::LoadInterleaved3(u8, from + 3 * x, red, green, blue);
      hn::StoreU(red, u8, to.row(0, y) + x);
      hn::StoreU(green, u8, to.row(1, y) + x);
      hn::StoreU(blue, u8, to.row(2, y) + x);
    }
  }
}

void merge_rgb(Planes from, bool mirror, std::uint8_t* to) {
  const int width = from.width;
  for (int y = 0; y < from.height; ++y, to += 3 * width) {
    if (width < vector_bytes) {
      for (int i = 0; i < 3 * width; ++i) to[i] = from.row(i % 3, y)[mirror ? width - 1 - i / 3 : i / 3];
      continue;
    }
    for (int next = 0; next < width; next += vector_bytes) {
      const int x = std::min(next, width - vector_bytes);
      hn::StoreInterleaved3(load_pixels(from.row(0, y), x, width, mirror),
                            load_pixels(from.row(1, y), x, width, mirror),
                            load_pixels(from.row(2, y), x, width, mirror), u8, to + 3 * x);
    }
  }
}

void copy_rows(Planes from, bool mirror, Planes to) {
  const int width = from.width;
  for (int channel = 0; channel < to.channels; ++channel) {
    for (int y = 0; y < from.height; ++y) {
      const std::uint8_t* in = from.row(channel, y);
      std::uint8_t* out = to.row(channel, y);
      if (width < vector_bytes) {
        for (int x = 0; x < width; ++x) out[x] = in[mirror ? width - 1 - x : x];
        continue;
      }
      for (int next = 0; next < width; next += vector_bytes) {
        const int x = std::min(next, width - vector_bytes);
        hn::StoreU(load_pixels(in, x, width, mirror), u8, out + x);
      }
    }
  }
}

// (19595 red + 38470 green + 7471 blue + 32768) >> 16, with green's factor taken as 65536 - 27066.
HWY_INLINE I16 luma(I16 red, I16 green, I16 blue) {
  const I16 a = hn::Sub(red, green);
  const I16 b = hn::Sub(blue, green);
  const I32 half = hn::Set(i32, 32768);
  const I32 lower = hn::Add(dot_pairs(hn::InterleaveLower(i16, a, b), factors(19595, 7471)), half);
  const I32 upper = hn::Add(dot_pairs(hn::InterleaveUpper(i16, a, b), factors(19595, 7471)), half);
  return hn::Add(green, narrow(hn::ShiftRight<16>(lower), hn::ShiftRight<16>(upper)));
}

void grey_rows(Planes from, Planes to) {
  for (int y = 0; y < from.height; ++y) {
    for (int x = 0; x < from.width; x += vector_bytes) {
      const U8 red = hn::LoadU(u8, from.row(0, y) + x);
      const U8 green = hn::LoadU(u8, from.row(1, y) + x);
      const U8 blue = hn::LoadU(u8, from.row(2, y) + x);
      hn::StoreU(narrow(luma(widen_lower(red), widen_lower(green), widen_lower(blue)),
                        luma(widen_upper(red), widen_upper(green), widen_upper(blue))),
                 u8, to.row(0, y) + x);
    }
  }
}

}  // namespace lumi_pack::image::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lumi_pack::image {

HWY_EXPORT(split_rgb);
HWY_EXPORT(merge_rgb);
HWY_EXPORT(copy_rows);
HWY_EXPORT(grey_rows);

void split_channels(const std::uint8_t* from, std::ptrdiff_t row_step, const Planes& to) {
  if (to.channels == 3) return HWY_DYNAMIC_DISPATCH(split_rgb)(from, row_step, to);
  for (int y = 0; y < to.height; ++y) std::memcpy(to.row(0, y), from + y * row_step, to.width);
}

void merge_channels(const Planes& from, bool mirror, std::uint8_t* to) {
  HWY_DYNAMIC_DISPATCH(merge_rgb)(from, mirror, to);
}

void copy_planes(const Planes& from, bool mirror, const Planes& to) {
  HWY_DYNAMIC_DISPATCH(copy_rows)(from, mirror, to);
}

Planes to_grey(const Planes& from, Scratch& scratch) {
  if (from.channels == 1) return from;
  const Planes to = scratch.planes(from.width, from.height, 1);
  HWY_DYNAMIC_DISPATCH(grey_rows)(from, to);
  return to;
}

Planes mirrored(const Planes& from, Scratch& scratch) {
  const Planes to = scratch.planes(from.width, from.height, from.channels);
  copy_planes(from, true, to);
  return to;
}

Planes transpose(const Planes& from, Scratch& scratch) {
  constexpr int band = 32;  // Few enough rows to stay in the cache.
  const Planes to = scratch.planes(from.height, from.width, from.channels);
  const std::ptrdiff_t step = from.row_step;
  for (int channel = 0; channel < from.channels; ++channel) {
    for (int top = 0; top < from.height; top += band) {
      const int count = std::min(band, from.height - top);
      for (int x = 0; x < from.width; ++x) {
        const std::uint8_t* in = from.row(channel, top) + x;
        std::uint8_t* out = to.row(channel, x) + top;
        for (int i = 0; i < count; ++i) out[i] = in[i * step];
      }
    }
  }
  return to;
}

Image to_image(const Planes& from, Mode mode) {
  Image image{{from.height, from.width, mode == Mode::rgb ? 3 : 1}};
  image.pixels.resize(image.shape.elements());
  if (mode == Mode::rgb) {
    merge_channels(from, false, image.pixels.data());
  } else {
    copy_planes(from, false, Planes::packed(image.pixels.data(), image.shape));
  }
  return image;
}

}  // namespace lumi_pack::image
#endif
