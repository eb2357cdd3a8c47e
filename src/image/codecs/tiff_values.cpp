// A TIFF's values as they are stored. Only the pieces that hold a wanted band of the wanted part are decoded,
// and each only down to the part's last row. Uncompressed pieces are read where they lie, and LZW and deflate
// are undone here. For any other compression, and for any damage, libtiff has the last word.

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "image/codecs/inflate.hpp"
#include "image/codecs/lzw.hpp"
#include "image/codecs/tiff_file.hpp"
#include "image/codecs/tiff_pages.hpp"
#include "io/messages/text.hpp"

namespace lumi_pack::image {
namespace {

/// Undoes TIFF's predictor 2 on the first `count` pixels of a row: each is stored less the one to its left.
template <class T>
void add_up_row(const std::uint8_t* in, std::uint8_t* out, std::ptrdiff_t count, std::ptrdiff_t pixel_bytes) {
  using Lanes [[gnu::vector_size(16)]] = T;
  const auto add_up = [&]<class Sum>(Sum sum, std::ptrdiff_t first) {
    for (std::ptrdiff_t at = first; at < count * pixel_bytes; at += pixel_bytes) {
      Sum difference;
      std::memcpy(&difference, in + at, sizeof difference);
      sum += difference;
      std::memcpy(out + at, &sum, sizeof sum);
    }
  };
  if (pixel_bytes < 16) {
    for (std::ptrdiff_t first = 0; first < pixel_bytes; first += sizeof(T)) add_up(T{}, first);
  } else {
    for (std::ptrdiff_t first = 0; first < pixel_bytes; first += 16)
      add_up(Lanes{}, std::min(first, pixel_bytes - 16));
  }
}

class PageReader {
 public:
  PageReader(io::ByteSpan file, const TiffPage& page, const Wanted& wanted, bool is_scene, Scratch& scratch)
      : file_(file),
        is_scene_(is_scene),
        page_(page),
        wanted_(wanted),
        number_(page.number()),
        piece_{static_cast<int>(page.piece_height), static_cast<int>(page.piece_width),
               page.separate ? 1 : page.samples} {
    if (page.piece_width < 1 || page.piece_height < 1)
      throw DataError("is a damaged TIFF: its tags disagree");
    if (1.0 * piece_.width * piece_.height * piece_.channels * number_bytes(number_) > max_tiff_bytes)
      throw DataError(
          fmt::format("decodes to more than {}, the limit for a TIFF", io::size_text(max_tiff_bytes)));
    const std::size_t bytes = piece_.elements() * number_bytes(number_);
    buffer_ = scratch.take<std::uint8_t>(lzw_lead + bytes + lzw_overshoot) + lzw_lead;
    spare_ = scratch.take<std::uint8_t>(page.predictor == 1 && page.bits % 8 == 0 ? 0 : bytes);
  }

  /// `first_band` is the picture's band that the page begins with.
  void read(int first_band) {
    const Rect& part = wanted_.part;
    const std::int64_t across = (page_.width + piece_.width - 1) / piece_.width;
    const std::int64_t down = (page_.height + piece_.height - 1) / piece_.height;
    for (int sample = 0; sample < page_.samples; sample += piece_.channels) {
      if (!wanted_.has_any(first_band + sample, piece_.channels)) continue;
      for (int y = part.y / piece_.height * piece_.height; y < part.bottom(); y += piece_.height) {
        for (int x = part.x / piece_.width * piece_.width; x < part.right(); x += piece_.width) {
          const std::uint64_t number = (sample * down + y / piece_.height) * across + x / piece_.width;
          const std::optional<Grid> quick = decoded(number, x, y);
          wanted_.put(quick ? *quick : by_libtiff(x, y, sample), x, y, first_band + sample);
        }
      }
    }
  }

 private:
  [[nodiscard]] bool is_big_endian() const { return file_[0] == 'M'; }

  /// Where a piece begins, and its size. One that the directory does not list lies past the end.
  [[nodiscard]] std::pair<std::uint64_t, std::uint64_t> extent(std::uint64_t piece) const {
    if (piece >= std::min(page_.offsets.count, page_.byte_counts.count)) return {UINT64_MAX, 0};
    const auto item = [&](const TiffPage::List& list) {
      return number_at(file_, list.start + piece * list.bytes, list.bytes, is_big_endian());
    };
    return {item(page_.offsets), item(page_.byte_counts)};
  }

  /// The piece whose corner is at `x`, `y`, as far as it is wanted. Nothing if it is one for libtiff.
  [[nodiscard]] std::optional<Grid> decoded(std::uint64_t piece, int x, int y) const {
    const auto [offset, size] = extent(piece);
    if (offset == 0 && size == 0) return left_out();
    if (offset > file_.size() || size > file_.size() - offset) return std::nullopt;
    const int compression = page_.compression;
    const bool is_predicted = page_.predictor != PREDICTOR_NONE;
    const bool can_add_up = page_.predictor == PREDICTOR_HORIZONTAL && compression != COMPRESSION_NONE &&
                            !is_big_endian() && page_.bits <= 32;
    if (page_.bits % 8 != 0 || page_.fill_order != FILLORDER_MSB2LSB || (is_predicted && !can_add_up))
      return std::nullopt;
    Grid grid = Grid::interleaved(buffer_, number_, piece_);
    grid.big_endian = is_big_endian();
    grid.width = std::min(piece_.width, wanted_.part.right() - x);
    grid.height = std::min(piece_.height, wanted_.part.bottom() - y);
    const std::size_t wanted_bytes = grid.height * grid.y_step;
    const std::int64_t rows =
        page_.tiled ? piece_.height : std::min<std::int64_t>(piece_.height, page_.height - y);
    const io::ByteSpan bytes = file_.subspan(offset, size);
    bool is_whole = false;
    if (compression == COMPRESSION_NONE) {
      grid.data = const_cast<std::uint8_t*>(bytes.data());
      is_whole = bytes.size() >= wanted_bytes;
    } else if (compression == COMPRESSION_LZW) {
      is_whole = decode_lzw(bytes, buffer_, wanted_bytes);
    } else if (compression == COMPRESSION_ADOBE_DEFLATE || compression == COMPRESSION_DEFLATE) {
      is_whole = !bytes.empty() && inflate_start(bytes, buffer_, wanted_bytes, rows * grid.y_step);
    }
    if (!is_whole) return std::nullopt;
    if (!is_predicted) return grid;
    auto* add_up = page_.bits == 8 ? add_up_row<std::uint8_t> : add_up_row<std::uint16_t>;
    if (page_.bits == 32) add_up = add_up_row<std::uint32_t>;
    for (int row = std::max(wanted_.part.y - y, 0); row < grid.height; ++row)
      add_up(grid.at(0, row, 0), spare_ + row * grid.y_step, grid.width, grid.x_step);
    grid.data = spare_;
    return grid;
  }

  Grid by_libtiff(int x, int y, int sample) {
    if (!tiff_) {
      tiff_.emplace(file_, page_.offset, is_scene_);
      const std::size_t row_bytes = (std::size_t{1} * piece_.width * piece_.channels * page_.bits + 7) / 8;
      if (tiff_->piece_bytes() != row_bytes * piece_.height || tiff_->piece_width != piece_.width)
        throw DataError("is a damaged TIFF: its tags disagree");
    }
    const Raster raster = tiff_->read_piece(x, y, sample, buffer_);
    if (page_.bits % 8 == 0) return Grid::interleaved(buffer_, number_, piece_);
    auto* out = reinterpret_cast<std::uint16_t*>(spare_);
    const std::size_t row_bits = std::size_t{1} * piece_.width * piece_.channels * page_.bits;
    for (int row = 0; row < piece_.height; ++row) {
      for (std::size_t bit = 0; bit < row_bits; bit += page_.bits) {
        const std::uint32_t three = number_at({raster.row(row) + bit / 8, 3}, 0, 3, true);
        *out++ = (three << bit % 8 & 0xffffff) >> (24 - page_.bits);
      }
    }
    return Grid::interleaved(spare_, number_, piece_);
  }

  /// GDAL leaves out a piece that holds no data.
  [[nodiscard]] Grid left_out() const {
    const float value = page_.has_nodata ? page_.nodata : 0;
    std::memcpy(buffer_, &value, sizeof value);
    return {buffer_, Number::float32, piece_.width, piece_.height, piece_.channels};
  }

  io::ByteSpan file_;
  bool is_scene_;
  const TiffPage& page_;
  const Wanted& wanted_;
  Number number_;
  Shape piece_;
  std::uint8_t* buffer_ = nullptr;
  std::uint8_t* spare_ = nullptr;
  std::optional<TiffFile> tiff_;
};

void read_pages_as_rows(io::ByteSpan file, std::span<const TiffPage> pages, const Wanted& wanted,
                        Scratch& scratch) {
  const Rect& part = wanted.part;
  const Shape row{1, part.width, static_cast<int>(pages[0].width)};
  const Grid page = Grid::fresh(pages[0].number(), {row.width, row.channels, 1}, scratch);
  constexpr std::array only_band{0};
  const Wanted pixels{{0, part.x, page.width, page.height}, only_band, page};
  const std::size_t mark = scratch.mark();
  for (int y = part.y; y < part.bottom(); ++y, scratch.rewind(mark)) {
    PageReader(file, pages[y], pixels, false, scratch).read(0);
    wanted.put(Grid::interleaved(page.data, page.number, row), part.x, y, 0);
  }
}

}  // namespace

void read_tiff_values(io::ByteSpan file, const Header& header, const Wanted& wanted, Scratch& scratch) {
  const std::vector<TiffPage> pages = tiff_stack(file);
  if (pages[0].pages_as_rows > 0) return read_pages_as_rows(file, pages, wanted, scratch);
  const std::size_t mark = scratch.mark();
  int first_band = 0;
  for (const TiffPage& page : pages) {
    if (wanted.has_any(first_band, page.samples))
      PageReader(file, page, wanted, header.is_scene, scratch).read(first_band);
    first_band += page.samples;
    scratch.rewind(mark);
  }
}

}  // namespace lumi_pack::image
