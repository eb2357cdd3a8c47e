#pragma once

#include <cstddef>
#include <cstdint>

namespace lumi_pack::image {

/// How far before its input `unfilter_row` may put its output, at the least.
constexpr int unfilter_lead = 32;

/// Undoes PNG's filter number `filter`, from 0 to 4, on the first `count` bytes of a row whose pixels have
/// `pixel_bytes` bytes, from 1 to 8. It reads and writes up to 31 bytes more.
void unfilter_row(int filter, int pixel_bytes, const std::uint8_t* in, const std::uint8_t* above,
                  std::uint8_t* out, std::ptrdiff_t count);

}  // namespace lumi_pack::image
