#include "image/codecs/remarks.hpp"

#include <algorithm>

#include "image/codecs/codec.hpp"
#include "image/jpeg/jpeg.hpp"

namespace lumi_pack::image {
namespace {

// A smaller picture is a few tiles at most, and quick to decode in any form.
constexpr std::int64_t least_slow_pixels = 128 * 128;

// 12 bits in 16 stay below this level. A camera's few hot pixels must not hide that.
bool is_almost_black(const Planes& planes) {
  constexpr int dim = 16;
  std::int64_t brighter = 0;
  for (int channel = 0; channel < planes.channels; ++channel) {
    for (int y = 0; y < planes.height; ++y) {
      const std::uint8_t* row = planes.row(channel, y);
      brighter += std::count_if(row, row + planes.width, [](int level) { return level >= dim; });
    }
  }
  return 1000 * brighter <= std::int64_t{planes.width} * planes.height * planes.channels;
}

}  // namespace

std::vector<Remark> remarks_on(io::ByteSpan file, bool decode) {
  std::vector<Remark> remarks;
  if (is_jpeg(file)) {
    const Jpeg jpeg = parse_jpeg(file);
    if (!jpeg.sequential_huffman && jpeg.max_reduction > 1 && jpeg.width * jpeg.height >= least_slow_pixels)
      remarks.push_back(Remark::slow);
    return remarks;
  }
  const Codec& codec = find_codec(file);
  const Header header = codec.header(file);
  check_size(header.width, header.height);
  const bool stack = codec.header == tiff_header && tiff_is_stack(file);
  if (header.dropped_bands > 0) remarks.push_back(Remark::dropped_bands);
  if (stack) remarks.push_back(Remark::dropped_pages);
  if (decode && header.bits > 8) {
    Scratch scratch;
    const Rect whole{0, 0, static_cast<int>(header.width), static_cast<int>(header.height)};
    if (is_almost_black(codec.read(file, header, whole, scratch))) remarks.push_back(Remark::dark);
  }
  if (!stack && codec.header != gif_header && header.bits % 8 == 0 &&
      header.width * header.height >= least_slow_pixels)
    remarks.push_back(Remark::slow);
  return remarks;
}

}  // namespace lumi_pack::image
