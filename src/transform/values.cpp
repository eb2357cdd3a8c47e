#include "transform/values.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "image/kernels/channels.hpp"
#include "lumi_pack/error.hpp"

namespace lumi_pack::image {
namespace {

/// The nearest value that `dtype` holds. torch computes in float32 and rounds after every operation.
float round_to(DType dtype, float value) {
  if (dtype == DType::uint8)
    return std::isfinite(value) ? static_cast<int>(std::fmod(value, 256.0F)) & 255 : 0;
  if (dtype == DType::float32 || value == 0 || !std::isfinite(value)) return value;
  const bool half = dtype == DType::float16;
  const int last_place = half ? std::max(std::ilogb(value), -14) - 10 : std::max(std::ilogb(value), -126) - 7;
  const float rounded = std::ldexp(std::nearbyint(std::ldexp(value, -last_place)), last_place);
  return half && std::abs(rounded) > 65504 ? std::copysign(INFINITY, value) : rounded;
}

/// How `dtype` stores a value that it holds.
std::uint32_t bits_of(DType dtype, float value) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  if (dtype == DType::uint8) return static_cast<std::uint32_t>(value);
  if (dtype == DType::float32) return bits;
  if (dtype == DType::bfloat16) return bits >> 16;
  const std::uint32_t sign = bits >> 16 & 0x8000;
  if (!std::isfinite(value)) return sign | (std::isnan(value) ? 0x7e00 : 0x7c00);
  if (std::abs(value) < 0x1p-14F) return sign | static_cast<std::uint32_t>(std::abs(value) * 0x1p24F);
  return sign | (((bits & 0x7fffffff) >> 13) - ((127 - 15) << 10));
}

struct Value {
  float number = 0;
  DType dtype = DType::uint8;

  void to_tensor() { *this = {number / 255, DType::float32}; }

  void convert(const ToDtype& step) {
    if (step.scale && dtype == DType::uint8 && step.dtype != DType::uint8)
      number *= static_cast<float>(1.0 / 255);
    if (step.scale && dtype != DType::uint8 && step.dtype == DType::uint8)
      number = round_to(dtype, number * 255.999F);
    *this = {round_to(step.dtype, number), step.dtype};
  }

  void normalize(const Normalize& step, int channel) {
    if (dtype == DType::uint8) to_tensor();
    const auto own = [&](const std::vector<float>& all) {
      return round_to(dtype, all[channel % all.size()]);
    };
    number = round_to(dtype, round_to(dtype, number - own(step.mean)) / own(step.std));
  }
};

}  // namespace

Values::Values(const Transform& transform, int channels) : channels_(channels) {
  for (const Step& step : transform) {
    const auto* normalize = std::get_if<Normalize>(&step);
    if (normalize == nullptr) continue;
    for (const std::size_t count : {normalize->mean.size(), normalize->std.size()}) {
      if (count == 1 || count == channels) continue;
      throw UsageError(
          fmt::format("Normalize: mean and std need one value, or one for each channel, but {} "
                      "were given and the pictures have {}",
                      count, channels));
    }
  }
  for (int channel = 0; channel < channels; ++channel) {
    for (int level = 0; level < 256; ++level) {
      Value value{static_cast<float>(level)};
      for (const Step& step : transform) {
        if (std::holds_alternative<ToTensor>(step)) value.to_tensor();
        if (const auto* to_dtype = std::get_if<ToDtype>(&step)) value.convert(*to_dtype);
        if (const auto* normalize = std::get_if<Normalize>(&step)) value.normalize(*normalize, channel);
      }
      dtype_ = value.dtype;
      bits_[channel][level] = bits_of(dtype_, value.number);
      unchanged_ &= dtype_ == DType::uint8 && value.number == static_cast<float>(level);
    }
  }
}

template <class T>
void Values::look_up(Planes from, bool mirror, bool channels_last, T* out) const {
  const std::ptrdiff_t width = from.width;
  const std::ptrdiff_t in_step = mirror ? -1 : 1;
  const std::ptrdiff_t out_step = channels_last ? channels_ : 1;
  for (int y = 0; y < from.height; ++y) {
    for (int channel = 0; channel < channels_; ++channel) {
      const std::uint32_t* bits = bits_[channel].data();
      const std::uint8_t* in = from.row(channel, y) + (mirror ? width - 1 : 0);
      T* to = out + (channels_last ? y * width * channels_ + channel : (channel * from.height + y) * width);
#pragma GCC unroll 8
      for (std::ptrdiff_t x = 0; x < width; ++x) to[x * out_step] = static_cast<T>(bits[in[x * in_step]]);
    }
  }
}

void Values::write(const Planes& from, bool mirror, bool channels_last, std::uint8_t* out) const {
  if (unchanged_ && channels_last && channels_ == 3) return merge_channels(from, mirror, out);
  if (unchanged_) return copy_planes(from, mirror, Planes::packed(out, {from.height, from.width, channels_}));
  if (dtype_ == DType::uint8) return look_up(from, mirror, channels_last, out);
  if (dtype_ == DType::float32)
    return look_up(from, mirror, channels_last, reinterpret_cast<std::uint32_t*>(out));
  look_up(from, mirror, channels_last, reinterpret_cast<std::uint16_t*>(out));
}

}  // namespace lumi_pack::image
