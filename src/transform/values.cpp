#include "transform/values.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <span>

#include "image/kernels/channels.hpp"

namespace lumi_pack::transform {
namespace {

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

image::Scaling scaling_of(const Arithmetic& arithmetic, int band) {
  using enum Arithmetic::Kind;
  if (arithmetic.kind == cast) return {};
  const float number = arithmetic.numbers[band % arithmetic.numbers.size()];
  if (arithmetic.kind == multiply) return {.factor = number};
  if (arithmetic.kind == subtract) return {.mean = number};
  return {.deviation = number};
}

void cut_to_bytes(std::span<float> values, int /*band*/, float& nodata) {
  const auto cut = [](float value) { return std::isnan(value) ? value : round_to(DType::uint8, value); };
  std::ranges::transform(values, values.begin(), cut);
  nodata = cut(nodata);
}

struct ChangingValues final : Recolouring {
  explicit ChangingValues(std::span<const Arithmetic> all) : all(all) {}

  [[nodiscard]] Rect needs(const Rect& part) const override { return part; }
  void run(Canvas& /*canvas*/, const Rect& /*part*/) const override {}
  // Floats of 16 bits are rounded only once, when they are written.
  void run_deep(DeepCanvas& canvas, const Rect& /*part*/) const override {
    for (const Arithmetic& each : all) {
      canvas.scale([&each](int band) { return scaling_of(each, band); }, each.dtype);
      if (each.dtype == DType::uint8) canvas.change(cut_to_bytes, each.dtype);
    }
  }

  std::span<const Arithmetic> all;
};

// What the arithmetic comes to, if it has that form. Only a trial tells whether it gives the same bits.
image::Normalising as_normalising(std::span<const Arithmetic> all, int channel) {
  image::Normalising how;
  for (const Arithmetic& each : all) {
    const auto [factor, mean, deviation] = scaling_of(each, channel);
    (how.mean == 0 ? how.factor : how.spread) *= static_cast<double>(factor) / deviation;
    how.mean += mean;
  }
  return how;
}

}  // namespace

float round_to(DType dtype, float value) {
  if (dtype == DType::uint8)
    return std::isfinite(value) ? static_cast<int>(std::fmod(value, 256.0F)) & 255 : 0;
  if (dtype == DType::float32 || is_whole(dtype) || value == 0 || !std::isfinite(value)) return value;
  const bool half = dtype == DType::float16;
  const int last_place = half ? std::max(std::ilogb(value), -14) - 10 : std::max(std::ilogb(value), -126) - 7;
  const float rounded = std::ldexp(std::nearbyint(std::ldexp(value, -last_place)), last_place);
  return half && std::abs(rounded) > 65504 ? std::copysign(INFINITY, value) : rounded;
}

void Conversion::draw(Script& script, io::Random& /*random*/) const {
  if (!script.deep) {
    script.converted |= dtype_after(DType::uint8) != DType::uint8;
    ++script.conversions;
    return;
  }
  Known& known = known_[static_cast<int>(script.dtype)];
  std::call_once(known.once, [&] { add_arithmetic(known.arithmetic, script.dtype, script.shape.channels); });
  script.dtype = dtype_after(script.dtype);
  script.add<ChangingValues>(script.shape, known.arithmetic);
}

std::vector<const Conversion*> conversions_of(std::span<const DefinitionPtr> steps) {
  std::vector<const Conversion*> conversions;
  for (const DefinitionPtr& step : steps) {
    if (const auto* conversion = dynamic_cast<const Conversion*>(step.get()))
      conversions.push_back(conversion);
    std::ranges::copy(conversions_of(step->steps()), std::back_inserter(conversions));
  }
  return conversions;
}

Values::Values(const Definitions& steps, int channels) : channels_(channels) {
  for (const Conversion* conversion : conversions_of(steps)) {
    conversion->add_arithmetic(arithmetic_, dtype_, channels);
    ends_.push_back(arithmetic_.size());
    dtype_ = arithmetic_.back().dtype;
  }
  for (int channel = 0; channel < channels; ++channel) {
    for (std::uint32_t level = 0; level < 256; ++level) {
      bits_[channel][level] = converted(static_cast<float>(level), channel, 0);
      unchanged_ &= dtype_ == DType::uint8 && bits_[channel][level] == level;
    }
    const image::Normalising how = as_normalising(arithmetic_, channel);
    if (dtype_ == DType::float32 && how.gives(bits_[channel])) normalisings_.push_back(how);
  }
}

// The bits of the result of all arithmetic from `first` on.
std::uint32_t Values::converted(float number, int channel, std::size_t first) const {
  for (const Arithmetic& each : std::span(arithmetic_).subspan(first))
    number = round_to(each.dtype, scaling_of(each, channel)(number));
  return bits_of(dtype_, number);
}

template <class T>
void Values::look_up(Planes from, bool mirror, const Bits& table, const Shape& room, bool channels_last,
                     T* out) const {
  const std::ptrdiff_t width = from.width;
  const std::ptrdiff_t row_step = room.width;
  const std::ptrdiff_t in_step = mirror ? -1 : 1;
  const std::ptrdiff_t out_step = channels_last ? channels_ : 1;
  for (int y = 0; y < from.height; ++y) {
    for (int channel = 0; channel < channels_; ++channel) {
      const std::uint32_t* bits = table[channel].data();
      const std::uint8_t* in = from.row(channel, y) + (mirror ? width - 1 : 0);
      T* to =
          out + (channels_last ? y * row_step * channels_ + channel : (channel * room.height + y) * row_step);
#pragma GCC unroll 8
      for (std::ptrdiff_t x = 0; x < width; ++x) to[x * out_step] = static_cast<T>(bits[in[x * in_step]]);
    }
  }
}

void Values::write(const Canvas::Result& from, const Shape& room, bool channels_last, std::uint8_t* out,
                   Scratch& scratch) const {
  const auto& [planes, mirror, tables] = from;
  if (std::ssize(normalisings_) == channels_ && !channels_last) {
    return image::normalise(tables != nullptr ? image::look_up(planes, *tables, scratch) : planes, mirror,
                            normalisings_, room, reinterpret_cast<float*>(out));
  }
  if (unchanged_ && tables == nullptr) {
    if (!channels_last || channels_ == 1)
      return image::copy_planes(planes, mirror,
                                Planes::packed(out, room).crop({0, 0, planes.width, planes.height}));
    if (room.width == planes.width) return image::merge_channels(planes, mirror, out);
  }
  std::optional<Bits> fused;
  for (int channel = 0; tables != nullptr && channel < channels_; ++channel) {
    if (!fused) fused.emplace();
    const auto& levels = (*tables)[planes.channels == 1 ? 0 : channel];
    for (int level = 0; level < 256; ++level) (*fused)[channel][level] = bits_[channel][levels[level]];
  }
  const Bits& table = fused ? *fused : bits_;
  if (dtype_ == DType::uint8) return look_up(planes, mirror, table, room, channels_last, out);
  if (dtype_ == DType::float32)
    return look_up(planes, mirror, table, room, channels_last, reinterpret_cast<std::uint32_t*>(out));
  look_up(planes, mirror, table, room, channels_last, reinterpret_cast<std::uint16_t*>(out));
}

void Values::paint(const Patch& patch, const Shape& shape, bool channels_last, std::uint8_t* out) const {
  const std::size_t first = ends_[patch.conversions - 1];
  const auto converted = [&](int channel, float number) {
    return this->converted(round_to(arithmetic_[first - 1].dtype, number), channel, first);
  };
  std::array<std::uint32_t, 3> plain{};
  for (int channel = 0; channel < channels_; ++channel)
    plain[channel] = converted(channel, patch.values[channel]);
  const bool as_drawn = first == arithmetic_.size() && dtype_ == DType::float32;
  const std::ptrdiff_t x_step = channels_last ? channels_ : 1;
  const std::ptrdiff_t channel_step = channels_last ? 1 : std::ptrdiff_t{shape.width} * shape.height;
  const auto fill = [&]<class T>(T* values) {
    patch.each(channels_, [&](int channel, std::ptrdiff_t y, int x, float number) {
      const std::uint32_t bits = !patch.noise ? plain[channel]
                                 : as_drawn   ? std::bit_cast<std::uint32_t>(number)
                                              : converted(channel, number);
      values[channel * channel_step + (y * shape.width + x) * x_step] = static_cast<T>(bits);
    });
  };
  if (dtype_ == DType::uint8) return fill(out);
  if (dtype_ == DType::float32) return fill(reinterpret_cast<std::uint32_t*>(out));
  fill(reinterpret_cast<std::uint16_t*>(out));
}

}  // namespace lumi_pack::transform

std::vector<lumi_pack::detail::Arithmetic> lumi_pack::detail::arithmetic_of(const Transform& steps,
                                                                            DType input, int channels) {
  std::vector<Arithmetic> all;
  for (const transform::DefinitionPtr& step : transform::definitions_of(steps)) {
    dynamic_cast<const transform::Conversion&>(*step).add_arithmetic(
        all, all.empty() ? input : all.back().dtype, channels);
  }
  return all;
}
