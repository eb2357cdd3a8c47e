#include <algorithm>

#include "image/codecs/zstd.hpp"
#include "image/kernels/unpredict.hpp"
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
    require(io::as_text(in.get_bytes(tiles_signature.size())) == tiles_signature);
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
            form.value_bytes <= 2 && form.orientation >= 1 && form.orientation <= 8 &&
            form.wrapping <= Wrapping::png &&
            (form.palette.channels == 0 || (form.colour_bands == 1 && one_or_three(form.palette.channels))) &&
            plain_file_bytes(form, head_bytes + tail_bytes) <= max_file_bytes);
    for (int channel = 0; channel < form.palette.channels; ++channel)
      std::ranges::copy(in.get_bytes(256), form.palette.levels[channel].begin());
    count = divide_up(form.width, side) * divide_up(form.height, side);
    last_part = form.pixel_bytes() > form.colour_bands ? 2 * count : count;
    ends_ = in.get_bytes(4 * (last_part + 1));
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
  int inflate(int part, std::span<std::uint8_t> to) const {
    const std::size_t begin = part == 0 ? 0 : number_at(ends_, 4 * (part - 1), 4, false);
    const std::size_t end = number_at(ends_, 4 * part, 4, false);
    require(begin < end && end <= parts_.size());
    require(inflate_zstd(parts_.subspan(begin + 1, end - begin - 1), to) == to.size());
    return parts_[begin];
  }

  Form form;
  std::size_t head_bytes = 0;
  std::size_t tail_bytes = 0;
  int side = 0;
  int count = 0;
  int last_part = 0;

 private:
  io::ByteSpan ends_;
  io::ByteSpan parts_;
};

Header tiles_header(io::ByteSpan stored) {
  const Form form = Tiles(stored).form;
  return {form.width,       form.height,         std::max(form.colour_bands, form.palette.channels),
          form.orientation, form.always_upright, 8 * form.value_bytes};
}

Planes read_tiles(io::ByteSpan stored, const Header& /*header*/, const Rect& part, Scratch& scratch) {
  const Tiles tiles(stored);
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

const Codec tiles_codec{[](std::string_view stored) { return stored.starts_with(tiles_signature); },
                        tiles_header, read_tiles};

Original read_original(io::ByteSpan stored) {
  const Tiles tiles(stored);
  const Form& form = tiles.form;
  Original original{form, io::Bytes(tiles.head_bytes + tiles.tail_bytes),
                    io::Bytes(form.row_bytes() * form.height)};
  tiles.inflate(tiles.last_part, original.head);
  original.tail.assign(original.head.data() + tiles.head_bytes, original.head.data() + original.head.size());
  original.head.resize(tiles.head_bytes);

  const std::vector<int> order = form.byte_order();
  const std::size_t step = order.size();
  const auto weave = [&](int first_part, std::span<const int> places) {
    if (places.empty()) return;
    Scratch scratch;
    const Planes room = scratch.planes(tiles.side, tiles.side, static_cast<int>(places.size()));
    auto* buffer = scratch.take<std::uint8_t>(places.size() * tiles.side * tiles.side);
    for (int top = 0; top < form.height; top += tiles.side) {
      for (int left = 0; left < form.width; left += tiles.side) {
        const Planes tile = room.crop(
            {0, 0, std::min(tiles.side, form.width - left), std::min(tiles.side, form.height - top)});
        tiles.read(first_part, left, top, tile, buffer);
        for (int plane = 0; plane < tile.channels; ++plane) {
          for (int y = 0; y < tile.height; ++y) {
            std::uint8_t* out = &original.values[(top + y) * form.row_bytes() + left * step + places[plane]];
            for (int x = 0; x < tile.width; ++x) out[x * step] = tile.row(plane, y)[x];
          }
        }
      }
    }
  };
  weave(0, std::span(order).first(form.colour_bands));
  weave(tiles.count, std::span(order).subspan(form.colour_bands));
  return original;
}

}  // namespace lumi_pack::image
