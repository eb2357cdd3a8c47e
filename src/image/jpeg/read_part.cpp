// Decodes a rectangle of a JPEG without decoding the rest. The rectangle grows by a pixel where chroma is
// blended with its neighbours, and then out to whole MCUs. For each row of those, the seek table gives the
// last point that is not right of the first wanted MCU, and the bytes from there to the first point past the
// rectangle are copied without their escapes. Each such stretch, cut again at restart markers, is a Run,
// which needs no other to be decoded. blocks.cpp turns the runs into samples, and ycbcr.cpp turns those into
// RGB. Every choice on the way is the one that libjpeg makes, so the pixels are those of a whole decode.

#include <algorithm>
#include <vector>

#include "image/jpeg/blocks.hpp"
#include "image/jpeg/huffman.hpp"
#include "image/jpeg/seek_table.hpp"

namespace lumi_pack::image {
namespace {

/// Finds and unescapes the coded data of a rectangle of MCUs.
class RunFinder {
 public:
  RunFinder(const Jpeg& jpeg, const SeekTable& table, const Rect& mcus, Scratch& scratch)
      : jpeg_(jpeg), table_(table), mcus_(mcus) {
    std::size_t bytes = 0;
    for (int row = mcus.y; row < mcus.bottom(); ++row) bytes += coded(row).size();
    // Neighbouring rows share at most a byte and its escape.
    if (bytes > jpeg.scan.size() + 2 * mcus.height) SeekTable::mismatch();
    data = scratch.take<std::uint8_t>(bytes + overrun_bytes);
    runs.reserve(mcus.height);
    escapes_.reserve(64);
    for (int row = mcus.y; row < mcus.bottom(); ++row) add_row(row);
  }

  std::uint8_t* data;
  std::vector<Run> runs;

 private:
  [[nodiscard]] int first_point(int row) const {
    return row * table_.points_in_row() + mcus_.x / table_.spacing();
  }

  [[nodiscard]] io::ByteSpan coded(int row) const {
    const int after = row * table_.points_in_row() + divide_up(mcus_.right(), table_.spacing());
    const std::size_t size = jpeg_.scan.size();
    const std::size_t begin = table_[first_point(row)].position / 8;
    const std::size_t end =
        after < table_.size() ? std::min<std::size_t>(table_[after].position / 8 + 2, size) : size;
    if (begin >= end) SeekTable::mismatch();
    return jpeg_.scan.subspan(begin, end - begin);
  }

  // A restart marker ends one run and begins the next.
  void add_row(int row) {
    const std::size_t start = used_;
    used_ += unescape(coded(row), data + start, escapes_);
    const SeekPoint point = table_[first_point(row)];
    Run run{8 * start + point.position % 8, 8 * used_,   row - mcus_.y,
            -(mcus_.x % table_.spacing()),  mcus_.width, point.dc};
    if (const int interval = jpeg_.restart_interval; interval != 0) {
      int column = run.column + interval - (row * jpeg_.mcu_columns() + mcus_.x + run.column) % interval;
      for (auto escape = escapes_.begin(); column < mcus_.width; column += interval, ++escape) {
        escape = std::find_if(escape, escapes_.end(), [](const Escape& other) { return other.marker != 0; });
        if (escape == escapes_.end()) SeekTable::mismatch();
        run.end_column = column;
        if (column > 0) runs.push_back(run);
        run = {8 * (start + escape->end), run.end, run.row, column, mcus_.width};
      }
    }
    runs.push_back(run);
  }

  const Jpeg& jpeg_;
  const SeekTable& table_;
  Rect mcus_;
  std::size_t used_ = 0;
  std::vector<Escape> escapes_;
};

}  // namespace

Planes read_jpeg_part(const Jpeg& jpeg, const SeekTable& table, const Rect& part, int reduction,
                      Scratch& scratch) {
  const auto& [luma, chroma, unused] = jpeg.components;
  const bool colour = jpeg.component_count == 3;
  const int block_size = 8 / reduction;
  const int width = divide_up(jpeg.width, reduction);
  const int height = divide_up(jpeg.height, reduction);

  // These choices are libjpeg's. A reduced 4:2:0 picture gets its chroma from larger blocks.
  Upsampling across{colour && chroma.across < luma.across};
  Upsampling down{colour && chroma.down < luma.down};
  const bool larger_chroma = reduction > 1 && across.doubled && down.doubled;
  if (larger_chroma) across.doubled = down.doubled = false;
  const bool smooth = block_size > 1 && (!across.doubled || width > 4);
  across.smooth = across.doubled && smooth;
  down.smooth = down.doubled && smooth;

  const int mcu_width = block_size * luma.across;
  const int mcu_height = block_size * luma.down;
  Rect mcus{std::max(part.x - (across.smooth ? 1 : 0), 0) / mcu_width,
            std::max(part.y - (down.smooth ? 1 : 0), 0) / mcu_height};
  mcus.width = divide_up(std::min(part.right() + (across.smooth ? 1 : 0), width), mcu_width) - mcus.x;
  mcus.height = divide_up(std::min(part.bottom() + (down.smooth ? 1 : 0), height), mcu_height) - mcus.y;
  const Rect area{mcus.x * mcu_width, mcus.y * mcu_height, mcus.width * mcu_width, mcus.height * mcu_height};

  const Planes pixels = scratch.planes(area.width, area.height, jpeg.component_count);
  std::array<Samples, 3> samples{Samples{pixels, block_size}};
  for (int component = 1; component < jpeg.component_count; ++component) {
    Planes plane = pixels;
    plane.data = pixels.row(component, 0);
    // Two more columns leave room to repeat the edges between the rows.
    if (across.doubled || down.doubled)
      plane = scratch.planes((across.doubled ? area.width / 2 : area.width) + 2,
                             area.height / (down.doubled ? 2 : 1), 1);
    samples[component] = {plane, larger_chroma ? 2 * block_size : block_size};
  }

  const RunFinder finder(jpeg, table, mcus, scratch);
  decode_runs(jpeg, finder.data, finder.runs, samples);

  const Rect inner{part.x - area.x, part.y - area.y, part.width, part.height};
  if (colour) {
    across.last = (std::min(width, area.right()) - area.x - 1) / 2;
    down.last = (std::min(height, area.bottom()) - area.y - 1) / 2;
    to_rgb(pixels, samples[1].plane, samples[2].plane, across, down, inner);
  }
  return pixels.crop(inner);
}

}  // namespace lumi_pack::image
