#pragma once

#include <array>

#include "transform/canvas.hpp"
#include "transform/definition.hpp"

namespace lumi_pack::transform {

/// One value of a picture on its way through the conversions.
struct Value {
  float number = 0;
  DType dtype = DType::uint8;
  int channel = 0;
  int channels = 0;
};

/// The nearest value that `dtype` holds. torch computes in float32 and rounds after every operation.
[[nodiscard]] float round_to(DType dtype, float value);

/// A step that changes each value on its own. It adds no operation: all of them together become one table.
class Conversion : public Definition {
 public:
  [[nodiscard]] Shape known_shape(const Shape& input) const final { return input; }

  /// Bit for bit as torch does. Throws UsageError if the step does not fit the number of channels.
  virtual void convert(Value& value) const = 0;
};

/// What a transform's conversions make of each 8-bit level.
class Values {
 public:
  /// `steps` outlive it. Throws UsageError if a conversion does not fit the number of channels.
  Values(const Definitions& steps, int channels);

  [[nodiscard]] DType dtype() const { return dtype_; }

  /// Whether the result is the pixels themselves.
  [[nodiscard]] bool unchanged() const { return unchanged_; }

  void write(const Canvas::Result& from, bool channels_last, std::uint8_t* out) const;
  /// Over what `write` wrote, which has this `shape`.
  void paint(const Patch& patch, const Shape& shape, bool channels_last, std::uint8_t* out) const;

 private:
  using Bits = std::array<std::array<std::uint32_t, 256>, 3>;

  template <class T>
  void look_up(Planes from, bool mirror, const Bits& table, bool channels_last, T* out) const;

  std::vector<const Conversion*> conversions_;
  std::vector<DType> dtypes_;  ///< After each of them.
  int channels_;
  DType dtype_ = DType::uint8;
  bool unchanged_ = true;
  Bits bits_{};
};

}  // namespace lumi_pack::transform
