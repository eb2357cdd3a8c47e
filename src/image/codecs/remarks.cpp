#include "image/codecs/remarks.hpp"

#include <algorithm>

#include "image/codecs/codec.hpp"
#include "image/codecs/tiff_pages.hpp"
#include "image/jpeg/jpeg.hpp"
#include "image/picture.hpp"
#include "image/tiles/original.hpp"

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

// Those that `make_seekable` takes apart. A deep TIFF without compression is as quick as it gets.
bool is_slow_form(io::ByteSpan file, const Codec& codec) {
  if (codec.header != tiff_header) return can_take_apart(file);
  const TiffPage page(file);
  return page.next == 0 && (page.compression != 1 || !page.has_values() || page.is_photo());
}

}  // namespace

std::vector<Remark> remarks_on(io::ByteSpan file, const PixelFormat& format, bool decode) {
  std::vector<Remark> remarks;
  const bool is_among_photos = format.bands == 0;
  if (!is_among_photos && !Picture({file}).misfit(format).empty()) remarks.push_back(Remark::misfit);
  if (is_jpeg(file)) {
    const Jpeg jpeg = parse_jpeg(file);
    if (!jpeg.sequential_huffman && jpeg.max_reduction > 1 && jpeg.width * jpeg.height >= least_slow_pixels)
      remarks.push_back(Remark::slow);
    return remarks;
  }
  const Codec& codec = find_codec(file);
  const Header header = codec.header(file);
  check_size(header.width, header.height);
  if (is_among_photos && header.number != Number::uint8 && header.number != Number::uint16)
    throw DataError(
        "has signed or floating-point pixels or more than 16 bits, and most of the others are photos");
  const bool stack = codec.header == tiff_header && tiff_is_stack(file);
  const bool has_alpha = codec.header == png_header || !header.is_deep;
  if (is_among_photos && header.bands > header.channels && !has_alpha)
    remarks.push_back(Remark::dropped_bands);
  if (stack) remarks.push_back(Remark::dropped_pages);
  if (is_among_photos && decode && header.bits > 8) {
    Scratch scratch;
    const Rect whole{0, 0, static_cast<int>(header.width), static_cast<int>(header.height)};
    if (is_almost_black(codec.read(file, header, whole, scratch))) remarks.push_back(Remark::dark);
  }
  if (!stack && is_slow_form(file, codec) && header.bits % 8 == 0 &&
      header.width * header.height >= least_slow_pixels)
    remarks.push_back(Remark::slow);
  return remarks;
}

}  // namespace lumi_pack::image
