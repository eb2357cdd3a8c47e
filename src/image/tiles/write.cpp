// Each byte of a pixel gets a plane of its own. The planes that the loader shows make one part for each tile,
// and the others (alpha, further bands, the lower bytes of 16-bit values) a second, which photos never need.
// In a part, neighbours are subtracted from each other in whichever way zstd then compresses best. PNG's best
// filter is not among the ways, because it can only be undone a pixel at a time. Subtracting green from red
// and blue makes up for that.

#include <zstd.h>

#include <algorithm>
#include <memory>
#include <new>

#include "image/kernels/unpredict.hpp"
#include "image/kernels/word_rows.hpp"
#include "image/tiles/tiles.hpp"

namespace lumi_pack::image {
namespace {

/// The loop's fixed length lets the compiler use vectors.
void subtract(const std::uint8_t* __restrict from, const std::uint8_t* __restrict amount,
              std::uint8_t* __restrict to, std::size_t count) {
  std::size_t at = 0;
  for (; at + 16 <= count; at += 16)
    for (std::size_t i = 0; i < 16; ++i) to[at + i] = from[at + i] - amount[at + i];
  for (; at < count; ++at) to[at] = from[at] - amount[at];
}

class PartWriter {
 public:
  PartWriter() {
    if (!context_) throw std::bad_alloc();
  }

  /// `planes` have no gaps. `thorough` spends more time, on finding repeats.
  io::Bytes tile(const io::Bytes& planes, int width, int height, bool colour, bool thorough) {
    int best = 0;
    io::Bytes smallest;
    const auto attempt = [&](int prediction, int level) {
      io::Bytes part = compress(predict(planes, width, height, prediction), level, prediction);
      if (!smallest.empty() && part.size() >= smallest.size()) return;
      best = prediction;
      smallest = std::move(part);
    };
    for (const int prediction : {from_above | from_left, +from_above, +from_left, 0}) {
      // Where differences compress no better than this, the bare values have no repeats to find.
      if (prediction != 0 || !colour || 3 * smallest.size() < planes.size())
        attempt(prediction | (colour ? from_green : 0), 1);
    }
    if (colour) attempt(best & ~from_green, 1);
    if (thorough) attempt(best, 14);
    return smallest;
  }

  /// One zstd frame, after the number of the prediction.
  io::Bytes compress(io::ByteSpan content, int level, int prediction) {
    ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_compressionLevel, level);
    // Short repeats in a photo save nothing, and are slow to decode.
    ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_minMatch, level == 1 ? 7 : 0);
    io::Bytes part(1 + ZSTD_compressBound(content.size()));
    part[0] = prediction;
    const std::size_t size =
        ZSTD_compress2(context_.get(), &part[1], part.size() - 1, content.data(), content.size());
    if (ZSTD_isError(size) != 0) throw std::bad_alloc();
    part.resize(1 + size);
    return part;
  }

 private:
  io::ByteSpan predict(const io::Bytes& planes, std::size_t width, std::size_t height, int prediction) {
    const std::size_t plane = width * height;
    now_ = planes;
    // Takes the byte `distance` before from each but the first `distance` of every `run`.
    const auto differences = [&](std::size_t distance, std::size_t run) {
      before_ = now_;
      subtract(before_.data() + distance, before_.data(), now_.data() + distance, now_.size() - distance);
      for (std::size_t at = run; at < now_.size(); at += run) std::copy_n(&before_[at], distance, &now_[at]);
    };
    if ((prediction & from_green) != 0) {
      for (const std::size_t at : {std::size_t{0}, 2 * plane})
        subtract(&planes[at], &planes[plane], &now_[at], plane);
    }
    if ((prediction & from_above) != 0) differences(width, plane);
    if ((prediction & from_left) != 0) differences(1, width);
    return now_;
  }

  std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context_{ZSTD_createCCtx(), ZSTD_freeCCtx};
  io::Bytes now_;
  io::Bytes before_;
};

io::Bytes cut_planes(const Original& original, const Rect& tile, std::span<const int> places) {
  io::Bytes planes(places.size() * tile.width * tile.height);
  const std::size_t step = original.form.pixel_bytes();
  std::uint8_t* out = planes.data();
  for (const int place : places) {
    for (int y = tile.y; y < tile.bottom(); ++y) {
      const std::uint8_t* in = &original.values[y * original.form.row_bytes() + tile.x * step + place];
      for (int x = tile.width; x > 0; --x, in += step) *out++ = *in;
    }
  }
  return planes;
}

io::ByteWriter front_of(const Original& original, std::string_view signature, int side) {
  const Form& form = original.form;
  io::ByteWriter out;
  out.put_bytes(io::as_bytes(signature));
  for (const std::size_t number :
       {std::size_t(form.width), std::size_t(form.height), original.head.size(), original.tail.size()})
    out.put<std::uint32_t>(number);
  for (const int number : {side, form.bands}) out.put<std::uint16_t>(number);
  for (const int number : {form.value_bytes, +form.big_endian, form.colour_bands, form.orientation,
                           +form.always_upright, static_cast<int>(form.wrapping), form.palette.channels})
    out.put<std::uint8_t>(number);
  for (int channel = 0; channel < form.palette.channels; ++channel)
    out.put_bytes(form.palette.levels[channel]);
  return out;
}

io::Bytes last_part(const Original& original) {
  io::Bytes rest = original.head;
  rest.insert(rest.end(), original.tail.begin(), original.tail.end());
  return PartWriter().compress(rest, 3, 0);
}

}  // namespace

io::Bytes write_words(const Original& original) {
  const Form& form = original.form;
  io::ByteWriter out = front_of(original, words_signature, row_words);
  out.put<std::uint8_t>(static_cast<std::uint8_t>(form.number));
  out.put<float>(form.nodata);
  io::Bytes parts;
  const Grid values = original.words();
  for (int y = 0; y < form.height; y += row_words) {
    for (int x = 0; x < form.width; x += row_words) {
      const Grid tile =
          values.crop({x, y, std::min(row_words, form.width - x), std::min(row_words, form.height - y)});
      for (int plane = 0; plane < values.bands; ++plane) {
        std::array<std::uint16_t, row_words * row_words> words{};
        copy_values(tile.band(form.word_place(plane)),
                    Grid::planar(words.data(), Number::uint16, {row_words, row_words, 1})
                        .crop({0, 0, tile.width, tile.height}));
        pack_word_rows(words.data(), tile.height, parts);
        out.put<std::uint32_t>(parts.size());
      }
    }
  }
  const io::Bytes last = last_part(original);
  out.put<std::uint32_t>(parts.size() + last.size());
  out.put_bytes(parts);
  out.put_bytes(last);
  return std::move(out.bytes());
}

io::Bytes write_tiles(const Original& original, TileSize size) {
  const Form& form = original.form;
  const int side = static_cast<int>(size);
  io::ByteWriter out = front_of(original, tiles_signature, side);
  PartWriter writer;
  io::ByteWriter parts;
  const auto add = [&](const io::Bytes& part) {
    parts.put_bytes(part);
    out.put<std::uint32_t>(parts.size());
  };
  const std::vector<int> order = form.byte_order();
  const auto add_tiles = [&](std::span<const int> places, bool colour) {
    for (int y = 0; y < form.height && !places.empty(); y += side) {
      for (int x = 0; x < form.width; x += side) {
        const Rect tile{x, y, std::min(side, form.width - x), std::min(side, form.height - y)};
        add(writer.tile(cut_planes(original, tile, places), tile.width, tile.height, colour,
                        size == TileSize::large));
      }
    }
  };
  add_tiles(std::span(order).first(form.colour_bands), form.colour_bands == 3);
  add_tiles(std::span(order).subspan(form.colour_bands), false);
  add(last_part(original));
  out.put_bytes(parts.bytes());
  return std::move(out.bytes());
}

}  // namespace lumi_pack::image
