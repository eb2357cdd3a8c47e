#pragma once

#include <array>
#include <mutex>

#include "image/kernels/normalising.hpp"
#include "image/kernels/scaling.hpp"
#include "lumi_pack/detail/arithmetic.hpp"
#include "transform/canvas.hpp"
#include "transform/deep_canvas.hpp"
#include "transform/definition.hpp"

namespace lumi_pack::transform {

using detail::Arithmetic;

/// The nearest value that `dtype` holds. torch computes in float32 and rounds after every operation.
[[nodiscard]] float round_to(DType dtype, float value);

[[nodiscard]] inline bool is_whole(DType dtype) {
  return dtype == DType::uint8 || dtype == DType::uint16 || dtype == DType::int16;
}
/// Of a type of whole numbers.
[[nodiscard]] inline float largest_of(DType dtype) {
  return dtype == DType::uint8 ? UINT8_MAX : dtype == DType::uint16 ? UINT16_MAX : INT16_MAX;
}

/// A step that changes each value on its own. For photos it adds no operation: all of them together become
/// one table.
class Conversion : public Definition {
 public:
  [[nodiscard]] Shape known_shape(const Shape& input) const final { return input; }
  void draw(Script& script, io::Random& random) const final;

  /// Adds what it does to values of this type, bit for bit as torch does it. Throws UsageError if the step
  /// does not fit the number of channels.
  virtual void add_arithmetic(std::vector<Arithmetic>& all, DType input, int channels) const = 0;

 private:
  /// What it does to a deep picture, by the type of that. No step changes the number of bands.
  struct Known {
    std::once_flag once;
    std::vector<Arithmetic> arithmetic;
  };
  mutable std::array<Known, static_cast<int>(DType::int32) + 1> known_;
};

/// Those among `steps` and in them, in order.
[[nodiscard]] std::vector<const Conversion*> conversions_of(std::span<const DefinitionPtr> steps);

/// What a transform's conversions make of each 8-bit level.
class Values {
 public:
  /// Throws UsageError if a conversion does not fit the number of channels.
  Values(const Definitions& steps, int channels);

  [[nodiscard]] DType dtype() const { return dtype_; }

  /// Whether the result is the pixels themselves.
  [[nodiscard]] bool unchanged() const { return unchanged_; }

  /// Into the top left corner of `out`, which has the shape `room`.
  void write(const Canvas::Result& from, const Shape& room, bool channels_last, std::uint8_t* out,
             Scratch& scratch) const;
  /// Over what `write` wrote, which has this `shape`.
  void paint(const Patch& patch, const Shape& shape, bool channels_last, std::uint8_t* out) const;

 private:
  using Bits = std::array<std::array<std::uint32_t, 256>, 3>;

  template <class T>
  void look_up(Planes from, bool mirror, const Bits& table, const Shape& room, bool channels_last,
               T* out) const;

  [[nodiscard]] std::uint32_t converted(float number, int channel, std::size_t first) const;

  std::vector<Arithmetic> arithmetic_;
  std::vector<std::size_t> ends_;  ///< Where that of each conversion ends.
  int channels_;
  DType dtype_ = DType::uint8;
  bool unchanged_ = true;
  Bits bits_{};
  std::vector<image::Normalising> normalisings_;  ///< Of each channel for which one gives `bits_`.
};

}  // namespace lumi_pack::transform
