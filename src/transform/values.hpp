#pragma once

#include <array>

#include "image/planes.hpp"
#include "lumi_pack/transforms.hpp"

namespace lumi_pack::image {

/// What a transform's ToTensor, ToDtype and Normalize steps make of each 8-bit level, bit for bit as in
/// torch.
class Values {
 public:
  /// Throws UsageError if a Normalize step does not fit the number of channels.
  Values(const Transform& transform, int channels);

  [[nodiscard]] DType dtype() const { return dtype_; }

  /// Whether the result is the pixels themselves.
  [[nodiscard]] bool unchanged() const { return unchanged_; }

  void write(const Planes& from, bool mirror, bool channels_last, std::uint8_t* out) const;

 private:
  template <class T>
  void look_up(Planes from, bool mirror, bool channels_last, T* out) const;

  int channels_;
  DType dtype_ = DType::uint8;
  bool unchanged_ = true;
  std::array<std::array<std::uint32_t, 256>, 3> bits_{};
};

}  // namespace lumi_pack::image
