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

struct ChangingValues final : Recolouring {
  ChangingValues(DType dtype, std::vector<image::Scaling> scalings, DeepCanvas::Change change)
      : dtype(dtype), scalings(std::move(scalings)), change(std::move(change)) {}

  [[nodiscard]] Rect needs(const Rect& part) const override { return part; }
  void run(Canvas& /*canvas*/, const Rect& /*part*/) const override {}
  void run_deep(DeepCanvas& canvas, const Rect& /*part*/) const override {
    canvas.change(change, dtype, scalings);
  }

  DType dtype;
  std::vector<image::Scaling> scalings;
  DeepCanvas::Change change;
};

// Floats of 16 bits are rounded only once, when they are written.
void calculate(const Arithmetic& arithmetic, std::span<float> values, int band) {
  using enum Arithmetic::Kind;
  const auto& [kind, dtype, numbers] = arithmetic;
  if (kind != cast) {
    const float number = numbers[band % numbers.size()];
    image::scale_values(values, kind == multiply ? number : 1, kind == subtract ? number : 0,
                        kind == divide ? number : 1);
  }
  if (dtype != DType::uint8) return;
  for (float& value : values) value = std::isnan(value) ? value : round_to(DType::uint8, value);
}

// None unless it is all on float32, and at most multiplies, subtracts and divides, in that order.
std::vector<image::Scaling> as_scalings(std::span<const Arithmetic> all, int channels) {
  using enum Arithmetic::Kind;
  std::vector<image::Scaling> scalings(all.empty() ? 0 : channels);
  Arithmetic::Kind last = cast;
  for (const auto& [kind, dtype, numbers] : all) {
    if (dtype != DType::float32 || (kind != cast && kind <= last)) return {};
    if (kind == cast) continue;
    last = kind;
    const auto operand = kind == multiply   ? &image::Scaling::factor
                         : kind == subtract ? &image::Scaling::mean
                                            : &image::Scaling::deviation;
    for (int channel = 0; channel < channels; ++channel)
      scalings[channel].*operand = numbers[channel % numbers.size()];
  }
  return scalings;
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
  std::vector<Arithmetic> all;
  add_arithmetic(all, script.dtype, script.shape.channels);
  script.dtype = dtype_after(script.dtype);
  std::vector<image::Scaling> scalings = as_scalings(all, script.shape.channels);
  script.add<ChangingValues>(script.shape, script.dtype, std::move(scalings),
                             [all = std::move(all)](std::span<float> values, int band, float& nodata) {
                               for (const Arithmetic& arithmetic : all) {
                                 calculate(arithmetic, values, band);
                                 calculate(arithmetic, {&nodata, 1}, band);
                               }
                             });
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
  scalings_ = as_scalings(arithmetic_, channels);
  for (int channel = 0; channel < channels; ++channel) {
    for (std::uint32_t level = 0; level < 256; ++level) {
      bits_[channel][level] = converted(static_cast<float>(level), channel, 0);
      unchanged_ &= dtype_ == DType::uint8 && bits_[channel][level] == level;
    }
  }
}

// The bits of the result of all arithmetic from `first` on.
std::uint32_t Values::converted(float number, int channel, std::size_t first) const {
  for (const auto& [kind, dtype, numbers] : std::span(arithmetic_).subspan(first)) {
    const float operand = numbers.empty() ? 0 : numbers[channel % numbers.size()];
    if (kind == Arithmetic::Kind::multiply) number *= operand;
    if (kind == Arithmetic::Kind::subtract) number -= operand;
    if (kind == Arithmetic::Kind::divide) number /= operand;
    number = round_to(dtype, number);
  }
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
  if (!scalings_.empty() && !channels_last) {
    image::Grid levels =
        image::Grid::of(tables != nullptr ? image::look_up(planes, *tables, scratch) : planes);
    if (mirror) levels = levels.mirrored();
    for (int channel = 0; channel < channels_; ++channel) {
      float* plane = reinterpret_cast<float*>(out) + std::ptrdiff_t{channel} * room.height * room.width;
      image::scale_levels(levels.band(channel), scalings_[channel], plane, room.width);
    }
    return;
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
