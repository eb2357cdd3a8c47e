#include <algorithm>

#include "image/codecs/codec.hpp"

// OpenCV ignores the stated maximum of a binary file, which makes all but 8-bit ones too dark.
namespace lumi_pack::image {
namespace {

/// P1 to P3 are bitmaps, grey and colour as text, and P4 to P6 the same in binary.
class PnmReader {
 public:
  explicit PnmReader(io::ByteSpan file)
      : file_(file), text_(file[1] <= '3'), bitmap_(file[1] == '1' || file[1] == '4') {
    header = {number(), number(), file[1] == '3' || file[1] == '6' ? 3 : 1};
    maximum_ = bitmap_ ? 1 : number();
    if (maximum_ < 1 || maximum_ > 65'535)
      throw DataError("is a damaged PNM: its maximum is not from 1 to 65535");
    header.bits = maximum_ > 255 ? 16 : bitmap_ ? 1 : 8;
    header.is_deep = maximum_ > 255;
    header.bands = header.is_deep ? header.channels : 0;
    header.number = header.is_deep ? Number::uint16 : Number::uint8;
    ++at_;
  }

  /// The first `rows` rows of a file with 16 bits.
  Grid words(int rows, Scratch& scratch) {
    const Shape shape{rows, static_cast<int>(header.width), header.channels};
    if (at_ + (text_ ? 1 : 2) * shape.elements() > file_.size()) throw DataError("is cut short");
    if (!text_) {
      Grid stored = Grid::interleaved(&file_[at_], Number::uint16, shape);
      stored.big_endian = true;
      return stored;
    }
    auto* values = scratch.take<std::uint16_t>(shape.elements());
    std::generate_n(values, shape.elements(), [&] { return std::min(number(), maximum_); });
    return Grid::interleaved(values, Number::uint16, shape);
  }

  /// The next value, from 0 to 255. `x` is its column.
  std::uint8_t level(int x) {
    if (bitmap_ && text_) return number(1) != 0 ? 0 : 255;
    if (bitmap_) {
      const auto byte = number_at(file_, at_, 1, true);
      if (x % 8 == 7 || x == header.width - 1) ++at_;
      return (byte << x % 8 & 0x80) != 0 ? 0 : 255;
    }
    const int value = text_ ? number() : binary_number();
    return maximum_ == 255 ? std::min(value, 255)
                           : (std::min(value, maximum_) * 510 + maximum_) / (2 * maximum_);
  }

  [[nodiscard]] io::ByteSpan plain_values() const {
    if (text_ || maximum_ != 255) return {};
    io::ByteReader reader(file_);
    (void)reader.get_bytes(at_);
    return reader.get_bytes(header.width * header.height * header.channels);
  }

  Header header;

 private:
  [[nodiscard]] bool at_digit() const { return at_ < file_.size() && file_[at_] >= '0' && file_[at_] <= '9'; }

  int number(int max_digits = 1000) {
    for (bool comment = false; comment || !at_digit(); ++at_) {
      const auto byte = number_at(file_, at_, 1, true);
      comment = byte == '#' || (comment && byte != '\n' && byte != '\r');
    }
    std::int64_t value = 0;
    for (; max_digits > 0 && at_digit(); --max_digits)
      value = std::min(value * 10 + file_[at_++] - '0', max_pixels);
    return static_cast<int>(value);
  }

  int binary_number() {
    const int bytes = maximum_ > 255 ? 2 : 1;
    at_ += bytes;
    if (at_ > file_.size()) throw DataError("is cut short");
    return bytes == 2 ? file_[at_ - 2] << 8 | file_[at_ - 1] : file_[at_ - 1];
  }

  io::ByteSpan file_;
  bool text_;
  bool bitmap_;
  int maximum_ = 0;
  std::size_t at_ = 2;
};

}  // namespace

Header pnm_header(io::ByteSpan file) { return PnmReader(file).header; }

io::ByteSpan plain_pnm_values(io::ByteSpan file) { return PnmReader(file).plain_values(); }

Planes read_pnm(io::ByteSpan file, const Header& header, const Rect& part, Scratch& scratch) {
  PnmReader reader(file);
  const Planes planes = scratch.planes(static_cast<int>(header.width), part.bottom(), header.channels);
  for (int y = 0; y < planes.height; ++y)
    for (int x = 0; x < planes.width; ++x)
      for (int channel = 0; channel < planes.channels; ++channel) planes.row(channel, y)[x] = reader.level(x);
  return planes.crop(part);
}

void read_pnm_values(io::ByteSpan file, const Header& /*header*/, const Wanted& wanted, Scratch& scratch) {
  wanted.put(PnmReader(file).words(wanted.part.bottom(), scratch), 0, 0, 0);
}

}  // namespace lumi_pack::image
