// A JPEG can normally be decoded only from its start, because its codes vary in length and each block's DC
// value is a difference from the one before. A seek table lets a decoder start in the middle. To make one,
// the Walker goes through all the codes once, without making pixels, and every few MCUs of each row it notes
// the bit position and the DC values so far. It reads a copy of the data without escapes, but notes positions
// in the file as stored. The walk is also a check: a picture with a bad code, a restart marker out of order,
// missing data or coefficients that could overflow the inverse DCT gets no table, and is left to libjpeg.
// docs/reference/seek-tables.md gives the stored layout.

#include "image/jpeg/seek_table.hpp"

#include <algorithm>
#include <memory>

#include "image/jpeg/huffman.hpp"
#include "image/source.hpp"

namespace lumi_pack::image {
namespace {

constexpr std::size_t header_bytes = 2;

// The most that the squares of a block's dequantised coefficients may add up to. Within it no 16-bit step of
// the inverse DCT overflows, so libjpeg's and the one here agree. 8-bit pixels reach a quarter of it.
constexpr std::int64_t max_energy = 2040 * 2040;

std::int64_t square(std::int64_t value) { return value * value; }

std::size_t point_bytes(const Jpeg& jpeg) { return 4 + 2 * jpeg.component_count; }

/// A point every 16 pixels, or fewer to keep the table under 4% of the scan. 0 if no table fits.
int choose_spacing(const Jpeg& jpeg) {
  const std::size_t column_bytes = point_bytes(jpeg) * jpeg.mcu_rows();
  const std::size_t room = max_seek_table_bytes - header_bytes;
  if (column_bytes > room || jpeg.scan.size() >= std::size_t{1} << 29) return 0;
  const int most =
      static_cast<int>(std::max<std::size_t>(std::min(jpeg.scan.size() / 25, room) / column_bytes, 1));
  return std::max(16 / jpeg.mcu_width(), divide_up(jpeg.mcu_columns(), most));
}

class Walker {
 public:
  Walker(const Jpeg& jpeg, const Codes& codes, Scratch& scratch)
      : jpeg_(jpeg),
        codes_(codes),
        layout_(jpeg),
        data_(scratch.take<std::uint8_t>(jpeg.scan.size() + overrun_bytes)) {
    size_ = unescape(jpeg.scan, data_, escapes_);
    find_interval_end();
    for (int component = 0; component < jpeg.component_count; ++component)
      for (int i = 0; i < overrun_indexes; ++i)
        steps_[component][i] = jpeg.components[component].quantisation[std::min(i, 63)];
  }

  /// Appends a point every `spacing` MCUs. False if the data is irregular.
  bool walk(int rows, int spacing, io::ByteWriter& table) {
    const int columns = jpeg_.mcu_columns();
    int until_restart = jpeg_.restart_interval != 0 ? jpeg_.restart_interval : rows * columns;
    for (int row = 0; row < rows; ++row) {
      for (int column = 0, next_point = 0; column < columns; ++column, --until_restart) {
        if (until_restart == 0) {
          if (!restart()) return false;
          until_restart = jpeg_.restart_interval;
        }
        if (column == next_point) {
          put_point(table);
          next_point += spacing;
        }
        for (int block = 0; block < layout_.count; ++block)
          if (!pass_block(layout_.blocks[block].component)) return false;
        if (position_ > interval_end_) return false;
      }
    }
    return true;
  }

 private:
  void find_interval_end() {
    while (next_restart_ < escapes_.size() && escapes_[next_restart_].marker == 0) ++next_restart_;
    interval_end_ = 8 * (next_restart_ < escapes_.size() ? escapes_[next_restart_].end : size_);
  }

  bool restart() {
    if (next_restart_ == escapes_.size() || escapes_[next_restart_].marker != 0xd0 + restarts_ % 8)
      return false;
    ++next_restart_;
    ++restarts_;
    position_ = interval_end_;
    dc_ = {};
    find_interval_end();
    return true;
  }

  void put_point(io::ByteWriter& table) {
    for (; passed_ < escapes_.size() && escapes_[passed_].end <= position_ / 8; ++passed_)
      dropped_bytes_ += escapes_[passed_].marker == 0 ? 1 : 2;
    table.put<std::uint32_t>(position_ + 8 * dropped_bytes_);
    for (int component = 0; component < jpeg_.component_count; ++component)
      table.put<std::int16_t>(dc_[component]);
  }

  [[nodiscard]] Symbol quick(int table, std::uint64_t bits) const {
    return codes_.quick(Codes::start_of(table), bits);
  }

  bool pass_block(int component) {
    const std::uint8_t* data = data_;
    const std::array<int, 128>& steps = steps_[component];
    std::size_t position = position_;
    std::uint64_t bits = peek(data, position);
    Symbol dc = quick(codes_.dc_table(component), bits);
    if (dc.shift == 0) dc = codes_.search(codes_.dc_table(component), bits);
    if (dc.shift == 0) return false;
    dc_[component] += dc.value(bits);
    std::int64_t energy = square(dc_[component] * std::max(steps[0], 1));
    bits = dc.rest(bits);
    position += dc.length();

    // The look-up uses bits left from the symbol before, and so need not wait for the new ones to load.
    std::size_t index = 0;
    const auto pass_until = [&](std::size_t end, int table) __attribute__((always_inline)) {
      while (index < end) {
        Symbol symbol = quick(table, bits);
        bits = peek(data, position);
        if (symbol.shift == 0) [[unlikely]] {
          symbol = codes_.search(table, bits);
          if (symbol.shift == 0) return false;
        }
        // At most one of the leading values is not 0.
        energy += square(symbol.leading[0] * steps[index + 1] + symbol.leading[1] * steps[index + 2]);
        index += symbol.advance;
        energy += square(symbol.value(bits) * steps[index]);
        bits = symbol.rest(bits);
        position += symbol.length();
      }
      return true;
    };
    if (!pass_until(Codes::pairs_end, codes_.pair_table(component)) ||
        !pass_until(63, codes_.ac_table(component)))
      return false;
    position_ = position;
    return energy <= max_energy;
  }

  const Jpeg& jpeg_;
  const Codes& codes_;
  McuLayout layout_;
  std::uint8_t* data_;
  std::size_t size_ = 0;
  std::vector<Escape> escapes_;
  std::array<std::array<int, 128>, 3> steps_{};

  std::size_t position_ = 0;  // In bits of `data_`, like `interval_end_`.
  std::size_t interval_end_ = 0;
  std::array<int, 3> dc_{};
  std::size_t next_restart_ = 0;
  int restarts_ = 0;
  std::size_t passed_ = 0;
  std::size_t dropped_bytes_ = 0;
};

}  // namespace

io::Bytes build_seek_table(const Jpeg& jpeg, Scratch& scratch, int height) {
  thread_local const auto codes = std::make_unique<Codes>();
  const int spacing = jpeg.seekable ? choose_spacing(jpeg) : 0;
  if (spacing == 0 || !codes->load(jpeg, jpeg.scan.size())) return {};
  io::ByteWriter table;
  table.put<std::uint16_t>(spacing);
  const int rows = std::min(divide_up(height, jpeg.mcu_height()), jpeg.mcu_rows());
  if (!Walker(jpeg, *codes, scratch).walk(rows, spacing, table)) return {};
  // The points that were not reached lie past the end.
  table.bytes().resize(
      header_bytes + point_bytes(jpeg) * divide_up(jpeg.mcu_columns(), spacing) * jpeg.mcu_rows(), 0xff);
  return std::move(table.bytes());
}

SeekTable::SeekTable(const Jpeg& jpeg, io::ByteSpan bytes) : point_bytes_(point_bytes(jpeg)) {
  if (!jpeg.seekable || bytes.size() < header_bytes) mismatch();
  spacing_ = io::ByteReader(bytes).get<std::uint16_t>();
  if (spacing_ == 0) mismatch();
  points_ = bytes.subspan(header_bytes);
  points_in_row_ = divide_up(jpeg.mcu_columns(), spacing_);
  size_ = points_in_row_ * jpeg.mcu_rows();
  if (points_.size() != size_ * point_bytes_) mismatch();
}

SeekPoint SeekTable::operator[](int index) const {
  const std::uint8_t* stored = &points_[index * point_bytes_];
  SeekPoint point;
  std::memcpy(&point.position, stored, 4);
  std::memcpy(point.dc.data(), stored + 4, 2);
  if (point_bytes_ > 6) std::memcpy(&point.dc[1], stored + 6, 4);
  return point;
}

void SeekTable::mismatch() { throw DataError("does not match its seek table"); }

}  // namespace lumi_pack::image
