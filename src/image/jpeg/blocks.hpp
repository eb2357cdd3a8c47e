#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "image/jpeg/jpeg.hpp"

// The stages of `read_jpeg_part`.
namespace lumi_pack::image {

/// MCUs of one row that can be decoded without any others.
struct Run {
  std::size_t position = 0;  ///< In bits of unescaped data.
  std::size_t end = 0;       ///< The position that it must not pass.
  int row = 0;               ///< From the first that is wanted.
  int column = 0;  ///< From the first that is wanted. Those before are decoded only to get past them.
  int end_column = 0;
  std::array<std::int16_t, 3> dc{};
};

/// Where one component's samples go.
struct Samples {
  Planes plane;        ///< Starts with the first wanted MCU.
  int block_size = 8;  ///< 8, 4, 2 or 1 samples across and down.
};

/// Huffman decoding and the inverse DCT. `data` may be read for `overrun_bytes` past any run's end.
void decode_runs(const Jpeg& jpeg, const std::uint8_t* data, std::span<const Run> runs,
                 const std::array<Samples, 3>& samples);

/// How chroma is brought to the size of luma in one direction.
struct Upsampling {
  bool doubled = false;
  bool smooth = false;  ///< Whether a neighbour is blended in.
  int last = 0;         ///< The last chroma sample of the picture, which is repeated beyond it.
};

/// Turns `part` of `pixels` into RGB. Their first plane holds luma. `blue` and `red` may be their others.
void to_rgb(const Planes& pixels, const Planes& blue, const Planes& red, const Upsampling& across,
            const Upsampling& down, const Rect& part);

}  // namespace lumi_pack::image
