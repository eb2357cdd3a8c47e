// A picture's own bands and values, and a *stack*: a picture that has a file, or *layer*, for each band.

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "image/kernels/channels.hpp"
#include "image/kernels/remap.hpp"
#include "image/picture.hpp"
#include "io/messages/text.hpp"

namespace lumi_pack::image {

int channels_of(Mode mode, const PixelFormat& format) {
  if (mode != Mode::stored) return mode == Mode::rgb ? 3 : 1;
  return format.chosen.empty() ? format.bands : static_cast<int>(format.chosen.size());
}

void Picture::stack(const Source& source) {
  layers_.emplace_back(
      Source{source.bytes, source.seek_table, source.encoding, {}, source.upright, {}, source.is_scene});
  for (const io::ByteSpan file : source.more_bands)
    layers_.emplace_back(Source{.bytes = file, .upright = source.upright, .is_scene = source.is_scene});
  DType dtype = DType::uint8;
  for (const Picture& layer : layers_) {
    shape_ = {std::max(shape_.height, layer.shape_.height), std::max(shape_.width, layer.shape_.width)};
    header_.bands += layer.band_count();
    dtype = common_type(dtype, delivered_type(layer.header_.number));
  }
  shape_.channels = header_.bands >= 3 ? 3 : 1;
  header_ = {.width = shape_.width,
             .height = shape_.height,
             .channels = shape_.channels,
             .bands = header_.bands,
             .number = number_of(dtype),
             .is_deep = true,
             .nodata = layers_[0].header_.nodata,
             .is_scene = source.is_scene};
  check_size(shape_.width, shape_.height, source.is_scene);
}

int Picture::band_count() const {
  if (header_.bands > 0) return header_.bands;
  return header_.channels == 1 ? 1 : 3;
}

std::string Picture::misfit(const PixelFormat& format) const {
  const bool has_bands =
      format.chosen.empty() ? band_count() == format.bands : band_count() > std::ranges::max(format.chosen);
  if (has_bands && common_type(format.dtype, delivered_type(header_.number)) == format.dtype) return "";
  return fmt::format("has {}, where most of its field's pictures have {}",
                     bands_text(band_count(), header_.number),
                     bands_text(format.bands, number_of(format.dtype)));
}

void Picture::fill_from_layers(const Wanted& wanted, Scratch& scratch) const {
  int first_band = 0;
  for (const Picture& layer : layers_) {
    const Resample resample{{layer.shape_.width, shape_.width}, {layer.shape_.height, shape_.height}};
    const bool is_smaller = resample.x.input != resample.x.output || resample.y.input != resample.y.output;
    for (int place = 0; place < wanted.to.bands; ++place) {
      const std::array band{wanted.bands[place] - first_band};
      if (band[0] < 0 || band[0] >= layer.band_count()) continue;
      const std::size_t mark = scratch.mark();
      const Grid to = wanted.to.band(place);
      if (is_smaller) {
        const Rect held = resample.needs(wanted.part);
        const Grid small = Grid::fresh(Number::float32, {held.height, held.width, 1}, scratch);
        const Grid large = Grid::fresh(Number::float32, to.shape(), scratch);
        layer.fill({held, band, small}, scratch);
        resizing(resample, wanted.part)
            .run({reinterpret_cast<float*>(small.data), small.shape().elements()}, held.width, 0,
                 layer.header_.nodata, reinterpret_cast<float*>(large.data), scratch);
        copy_values(large, to);
      } else {
        layer.fill({wanted.part, band, to}, scratch);
      }
      scratch.rewind(mark);
    }
    first_band += layer.band_count();
  }
}

void Picture::fill(const Wanted& wanted, Scratch& scratch) const {
  if (!layers_.empty()) return fill_from_layers(wanted, scratch);
  if (header_.bands == 0) {
    Grid colours = Grid::of(read(wanted.part, 1, scratch));
    colours.bands = 3;
    return wanted.put(colours, wanted.part.x, wanted.part.y, 0);
  }
  // The values go straight to their upright places.
  Grid to = invert_ ? wanted.to.upside_down() : wanted.to;
  if (mirror_) to = to.mirrored();
  const Wanted stored{stored_part(wanted.part, 1), wanted.bands, transpose_ ? to.transposed() : to};
  if (codec_ != nullptr) return codec_->read_values(source_.bytes, header_, stored, scratch);
  stored.put(Grid::interleaved(source_.bytes.data(), header_.number, shape_), 0, 0, 0);
}

Grid Picture::read_bands(std::span<const int> bands, Number number, const Rect& part,
                         Scratch& scratch) const {
  if (band_count() > max_bands)
    throw DataError(
        fmt::format("has more than {} bands or pages, which is the limit", io::count_text(max_bands)));
  if (!source_.is_scene &&
      header_.width * header_.height * band_count() * number_bytes(header_.number) > max_value_bytes)
    throw DataError(
        fmt::format("decodes to more than {}, the limit for a picture", io::size_text(max_value_bytes)));
  std::vector<int> all(bands.empty() ? band_count() : 0);
  std::iota(all.begin(), all.end(), 0);
  if (bands.empty()) bands = all;
  const Grid to = Grid::fresh(number, {part.height, part.width, static_cast<int>(bands.size())}, scratch);
  const std::size_t mark = scratch.mark();
  fill({part, bands, to}, scratch);
  scratch.rewind(mark);
  return to;
}

Planes Picture::read(Mode mode, const PixelFormat& format, const Rect& part, int reduction,
                     Scratch& scratch) const {
  const bool picks_values = format.bands > 0 && (mode == Mode::stored || !format.chosen.empty());
  if (const std::string cause = picks_values ? misfit(format) : ""; !cause.empty()) throw DataError(cause);
  Planes planes;
  if (picks_values && header_.bands > 0) {
    planes = to_levels(read_bands(format.chosen, header_.number, part, scratch), scratch);
  } else if (format.chosen.empty()) {
    planes = read(part, reduction, scratch);
  } else {
    Grid colours = Grid::of(read(part, reduction, scratch));
    colours.bands = 3;
    planes = scratch.planes(part.width, part.height, static_cast<int>(format.chosen.size()));
    Wanted{part, format.chosen, Grid::of(planes)}.put(colours, part.x, part.y, 0);
  }
  return mode == Mode::grey ? to_grey(planes, scratch) : planes;
}

Grid Picture::read_values(Mode mode, const PixelFormat& format, const Rect& part, Scratch& scratch) const {
  if (mode != Mode::stored || format.bands == 0) {
    Grid levels = Grid::of(read(mode, format, part, 1, scratch));
    levels.bands = channels_of(mode, format);
    return levels;
  }
  if (const std::string cause = misfit(format); !cause.empty())
    throw DataError(cause + "; choose bands= that all of them have, or mode=\"RGB\"");
  return read_bands(format.chosen, number_of(format.dtype), part, scratch);
}

}  // namespace lumi_pack::image
