// The input is a JPEG, whose last 16 bytes also choose a crop, a reduction and damage to its seek table.
#include <hwy/targets.h>

#include <cstdlib>

#include "image/jpeg/seek_table.hpp"
#include "image/kernels/channels.hpp"
#include "io/bytes/checksum.hpp"
#include "io/bytes/random.hpp"

namespace lumi_pack::image {
namespace {

void try_file(io::ByteSpan file) {
  const Jpeg jpeg = parse_jpeg(file);
  if (!jpeg.seekable || jpeg.width * jpeg.height > 1 << 18) return;
  io::Random random{io::checksum(file.last(16))};
  const auto below = [&](int bound) { return static_cast<int>(random.below(bound)); };
  hwy::DisableTargets(below(2) == 0 ? HWY_AVX2 : 0);  // A sanitizer sees only the loop that is no assembly.
  const int reduction = 1 << below(4);
  const int width = divide_up(jpeg.width, reduction);
  const int height = divide_up(jpeg.height, reduction);
  Rect part{below(width), below(height)};
  part.width = 1 + below(width - part.x);
  part.height = 1 + below(height - part.y);

  Scratch scratch;
  io::Bytes table = build_seek_table(jpeg, scratch);
  const auto seek = [&] { return read_jpeg_part(jpeg, SeekTable(jpeg, table), part, reduction, scratch); };
  if (table.empty()) {
    // A table of the right size for data that was never checked.
    table.resize(2 + jpeg.mcu_rows() * (4 + 2 * jpeg.component_count));
    table[1] = 0x7f;
  } else {
    try {
      const Planes expected = read_jpeg(jpeg, part, reduction, scratch);
      if (to_image(seek(), Mode::rgb).pixels != to_image(expected, Mode::rgb).pixels) std::abort();
    } catch (const DataError&) {
      std::abort();  // A table is a promise that both decoders take the file.
    }
  }
  for (int left = below(4); left > 0; --left) table[random.below(table.size())] = random.next();
  (void)seek();
}

}  // namespace
}  // namespace lumi_pack::image

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer chose the name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    if (size >= 16 && lumi_pack::image::is_jpeg({data, size})) lumi_pack::image::try_file({data, size});
  } catch (const lumi_pack::DataError&) {
    return 0;
  }
  return 0;
}
