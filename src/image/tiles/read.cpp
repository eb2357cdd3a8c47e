#include <algorithm>

#include "image/codecs/tiff_pages.hpp"
#include "image/codecs/zstd.hpp"
#include "image/kernels/unpredict.hpp"
#include "image/kernels/word_rows.hpp"
#include "image/source.hpp"
#include "image/tiles/tiles.hpp"

namespace lumi_pack::image {
namespace {

void require(bool condition) {
  if (!condition) throw DataError("has damaged tiles");
}

/// A view of a stored picture.
class Tiles {
 public:
  explicit Tiles(io::ByteSpan stored) {
    io::ByteReader in(stored);
    const std::string_view signature = io::as_text(in.get_bytes(tiles_signature.size()));
    has_words = signature == words_signature;
    require(has_words || signature == tiles_signature);
    const std::int64_t width = in.get<std::uint32_t>();
    const std::int64_t height = in.get<std::uint32_t>();
    check_size(width, height);
    head_bytes = in.get<std::uint32_t>();
    tail_bytes = in.get<std::uint32_t>();
    side = in.get<std::uint16_t>();
    const auto byte = [&] { return in.get<std::uint8_t>(); };
    form = {static_cast<int>(width),
            static_cast<int>(height),
            in.get<std::uint16_t>(),
            byte(),
            byte() != 0,
            byte(),
            byte(),
            byte() != 0,
            static_cast<Wrapping>(byte()),
            {byte()}};
    const auto one_or_three = [](int count) { return count == 1 || count == 3; };
    require(side >= 32 && side <= 256 && side % 32 == 0 && one_or_three(form.colour_bands) &&
            form.bands >= form.colour_bands && form.bands <= max_bands && form.value_bytes >= 1 &&
            form.value_bytes <= (has_words ? 8 : 2) && form.orientation >= 1 && form.orientation <= 8 &&
            form.wrapping <= Wrapping::png &&
            (form.palette.channels == 0 || (form.colour_bands == 1 && one_or_three(form.palette.channels))) &&
            plain_file_bytes(form, head_bytes + tail_bytes) <= max_file_bytes);
    for (int channel = 0; channel < form.palette.channels; ++channel)
      std::ranges::copy(in.get_bytes(256), form.palette.levels[channel].begin());
    count = divide_up(form.width, side) * divide_up(form.height, side);
    last_part = form.pixel_bytes() > form.colour_bands ? 2 * count : count;
    form.number = form.value_bytes == 2 ? Number::uint16 : Number::uint8;
    if (has_words) {
      form.number = static_cast<Number>(byte());
      form.nodata = in.get<float>();
      require(side == row_words && form.number <= Number::float64 && form.value_bytes >= 2 &&
              number_bytes(form.number) == form.value_bytes);
      last_part = count * (form.pixel_bytes() / 2);
    }
    ends_ = in.get_bytes(4 * (last_part + std::size_t{1}));
    parts_ = in.get_bytes(in.remaining());
  }

  /// Fills `to`, which is the picture from `left`, `top` on, from the parts that begin with `first_part`. It
  /// begins at a tile's corner and is whole tiles wide.
  void read(int first_part, int left, int top, const Planes& to, std::uint8_t* buffer) const {
    for (int y = top; y < top + to.height; y += side) {
      for (int x = left; x < left + to.width; x += side) {
        const Shape shape{std::min(side, form.height - y), std::min(side, form.width - x), to.channels};
        const int number = first_part + y / side * divide_up(form.width, side) + x / side;
        const int prediction = inflate(number, {buffer, shape.elements()});
        require(prediction < from_green * (to.channels >= 3 ? 2 : 1));
        unpredict(Planes::packed(buffer, shape), prediction,
                  to.crop({x - left, y - top, shape.width, std::min(side, top + to.height - y)}));
      }
    }
  }

  /// Returns the part's prediction.
  int inflate(int number, std::span<std::uint8_t> to) const {
    const io::ByteSpan stored = part(number);
    require(inflate_zstd(stored.subspan(1), to) == to.size());
    return stored[0];
  }

  /// Calls `visit` with each tile that `wanted` touches.
  template <class Visit>
  void each_tile(const Rect& wanted, Visit visit) const {
    for (int y = wanted.y / side * side; y < wanted.bottom(); y += side) {
      for (int x = wanted.x / side * side; x < wanted.right(); x += side)
        visit(Rect{x, y, std::min(side, form.width - x), std::min(side, wanted.bottom() - y)});
    }
  }

  /// One plane of a tile of words, in `room`.
  Grid read_words(const Rect& tile, int plane, std::uint16_t* room) const {
    const int number = tile.y / side * divide_up(form.width, side) + tile.x / side;
    require(unpack_word_rows(part(number * (form.pixel_bytes() / 2) + plane), tile.height, room));
    return Grid::planar(room, Number::uint16, {side, side, 1}).crop({0, 0, tile.width, tile.height});
  }

  /// A tile of bytes, with each pixel's in the order that the file has.
  void weave(const Rect& tile, std::uint8_t* to, std::ptrdiff_t row_step, Scratch& scratch) const {
    const std::size_t mark = scratch.mark();
    const std::vector<int> order = form.byte_order();
    Grid bytes = Grid::interleaved(to, Number::uint8, {tile.height, tile.width, form.pixel_bytes()});
    bytes.y_step = row_step;
    const auto weave_part = [&](int first_part, std::span<const int> places) {
      if (places.empty()) return;
      const Planes planes =
          scratch.planes(side, side, static_cast<int>(places.size())).crop({0, 0, tile.width, tile.height});
      read(first_part, tile.x, tile.y, planes, scratch.take<std::uint8_t>(places.size() * side * side));
      for (int plane = 0; plane < planes.channels; ++plane)
        copy_values(Grid::of(planes).band(plane), bytes.band(places[plane]));
    };
    weave_part(0, std::span(order).first(form.colour_bands));
    weave_part(count, std::span(order).subspan(form.colour_bands));
    scratch.rewind(mark);
  }

  /// The file's head and then its tail.
  [[nodiscard]] io::Bytes surroundings() const {
    io::Bytes both(head_bytes + tail_bytes);
    inflate(last_part, both);
    return both;
  }

  bool has_words = false;
  Form form;
  std::size_t head_bytes = 0;
  std::size_t tail_bytes = 0;
  int side = 0;
  int count = 0;
  int last_part = 0;

 private:
  [[nodiscard]] io::ByteSpan part(std::size_t number) const {
    const std::size_t begin = number == 0 ? 0 : number_at(ends_, 4 * (number - 1), 4, false);
    const std::size_t end = number_at(ends_, 4 * number, 4, false);
    require(begin < end && end <= parts_.size());
    return parts_.subspan(begin, end - begin);
  }

  io::ByteSpan ends_;
  io::ByteSpan parts_;
};

Header tiles_header(io::ByteSpan stored) {
  const Tiles tiles(stored);
  const Form& form = tiles.form;
  Header header{form.width,       form.height,         std::max(form.colour_bands, form.palette.channels),
                form.orientation, form.always_upright, 8 * form.value_bytes};
  if (form.palette.channels != 0 && form.value_bytes == 1) return header;
  header.bands = form.bands;
  header.number = form.number;
  header.nodata = form.nodata;
  header.is_deep = form.value_bytes > 1;
  // Only a TIFF's own tags tell alpha from a further band, and name a no-data value.
  const bool is_tiff = form.always_upright;
  if (is_tiff && !tiles.has_words && form.pixel_bytes() > form.colour_bands) {
    const TiffPage page(tiles.surroundings());
    header.is_deep = !page.is_photo();
    header.nodata = page.nodata;
  }
  return header;
}

void read_tile_values(io::ByteSpan stored, const Header& /*header*/, const Wanted& wanted, Scratch& scratch) {
  const Tiles tiles(stored);
  const Form& form = tiles.form;
  const Shape square{tiles.side, tiles.side, tiles.has_words ? 1 : form.bands};
  auto* room = scratch.take<std::uint8_t>(square.elements() * form.value_bytes);
  auto* words = scratch.take<std::uint16_t>(row_words * row_words);
  const int planes = form.value_bytes / 2;
  tiles.each_tile(wanted.part, [&](const Rect& tile) {
    const Rect corner{0, 0, tile.width, tile.height};
    Grid values = Grid::interleaved(planes == 1 && tiles.has_words ? static_cast<void*>(words) : room,
                                    form.number, square)
                      .crop(corner);
    if (!tiles.has_words) {
      tiles.weave(tile, room, values.y_step, scratch);
      values.big_endian = form.big_endian;
      return wanted.put(values, tile.x, tile.y, 0);
    }
    const Grid joined =
        Grid::interleaved(room, Number::uint16, {tiles.side, tiles.side, planes}).crop(corner);
    for (int band = 0; band < form.bands; ++band) {
      if (!wanted.has_any(band, 1)) continue;
      for (int plane = 0; plane < planes; ++plane) {
        const Grid unpacked = tiles.read_words(tile, band * planes + plane, words);
        if (planes > 1) copy_values(unpacked, joined.band(plane));
      }
      wanted.put(values, tile.x, tile.y, band);
    }
  });
}

Planes read_tiles(io::ByteSpan stored, const Header& header, const Rect& part, Scratch& scratch) {
  const Tiles tiles(stored);
  if (tiles.has_words)
    return tiles.form.palette.paint(read_scaled(read_tile_values, stored, header, part, scratch), scratch);
  const int side = tiles.side;
  const int left = part.x / side * side;
  const int top = part.y / side * side;
  const int right = std::min(divide_up(part.right(), side) * side, tiles.form.width);
  const Planes planes = scratch.planes(right - left, part.bottom() - top, tiles.form.colour_bands);
  tiles.read(0, left, top, planes, scratch.take<std::uint8_t>(side * side * planes.channels));
  return tiles.form.palette.paint(planes.crop({part.x - left, part.y - top, part.width, part.height}),
                                  scratch);
}

}  // namespace

const Codec tiles_codec{[](std::string_view stored) {
                          return stored.starts_with(tiles_signature) || stored.starts_with(words_signature);
                        },
                        tiles_header, read_tiles, read_tile_values};

Original read_original(io::ByteSpan stored) {
  const Tiles tiles(stored);
  const Form& form = tiles.form;
  Original original{form, tiles.surroundings(), io::Bytes(form.row_bytes() * form.height)};
  original.tail.assign(original.head.data() + tiles.head_bytes, original.head.data() + original.head.size());
  original.head.resize(tiles.head_bytes);

  Scratch scratch;
  auto* words = scratch.take<std::uint16_t>(row_words * row_words);
  tiles.each_tile({0, 0, form.width, form.height}, [&](const Rect& tile) {
    std::uint8_t* corner = &original.values[tile.y * form.row_bytes() + tile.x * form.pixel_bytes()];
    if (!tiles.has_words) return tiles.weave(tile, corner, form.row_bytes(), scratch);
    for (int plane = 0; plane < form.pixel_bytes() / 2; ++plane) {
      Grid unpacked = tiles.read_words(tile, plane, words);
      unpacked.big_endian = form.big_endian;  // Exchanging two bytes is its own reverse.
      copy_values(unpacked, original.words().crop(tile).band(form.word_place(plane)));
    }
  });
  return original;
}

}  // namespace lumi_pack::image
