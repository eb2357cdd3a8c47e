#include "image/picture.hpp"

#include <fmt/format.h>

#include "image/codecs/zstd.hpp"
#include "image/jpeg/seek_table.hpp"
#include "image/kernels/channels.hpp"
#include "image/tiles/tiles.hpp"
#include "io/messages/text.hpp"

namespace lumi_pack::image {
namespace {

io::ByteSpan inflate(io::ByteSpan frame, std::size_t bytes, Scratch& scratch) {
  auto* pixels = scratch.take<std::uint8_t>(bytes);
  return {pixels, inflate_zstd(frame, {pixels, bytes})};
}

Planes read_pixels(const Source& source, const Rect& part, Scratch& scratch) {
  const Shape& shape = source.shape;
  const io::ByteSpan pixels =
      source.encoding == Encoding::zstd ? inflate(source.bytes, shape.elements(), scratch) : source.bytes;
  if (pixels.size() != shape.elements() || (shape.channels != 1 && shape.channels != 3)) {
    throw DataError(fmt::format("has {} bytes, which is no grey or RGB picture of {} x {} x {}",
                                pixels.size(), shape.width, shape.height, shape.channels));
  }
  const Planes planes = scratch.planes(part.width, part.height, shape.channels);
  const std::ptrdiff_t row_bytes = shape.width * shape.channels;
  split_channels(&pixels[part.y * row_bytes + part.x * shape.channels], row_bytes, planes);
  return planes;
}

}  // namespace

Picture::Picture(const Source& source) : source_(source) {
  if (!source.more_bands.empty()) {
    stack(source);
    return;
  }
  if (source.encoding == Encoding::raw || source.encoding == Encoding::zstd) {
    const int channels = source.shape.channels;
    header_ = {source.shape.width, source.shape.height, channels};
    header_.number = number_of(source.dtype);
    header_.is_deep = source.dtype != DType::uint8 || (channels != 1 && channels != 3);
    if (header_.is_deep && source.encoding == Encoding::raw &&
        source.bytes.size() == source.shape.elements() * element_bytes(source.dtype))
      header_.bands = channels;
  } else if (source.bytes.size() > max_file_bytes && !source.is_scene) {
    throw DataError(fmt::format("is larger than {}, the limit for a picture", io::size_text(max_file_bytes)));
  } else if (source.encoding == Encoding::file && is_jpeg(source.bytes)) {
    jpeg_ = parse_jpeg(source.bytes);
    header_ = {jpeg_->width, jpeg_->height, jpeg_->channels(), exif_orientation(jpeg_->exif)};
  } else {
    codec_ = source.encoding == Encoding::tiles ? &tiles_codec : &find_codec(source.bytes);
    header_ = codec_->header(source.bytes);
  }
  header_.is_scene = source.is_scene;
  check_size(header_.width, header_.height, source.is_scene);

  const int orientation = source.upright || header_.always_upright ? header_.orientation : 1;
  transpose_ = orientation > 4;
  mirror_ = orientation % 4 >= 2;
  invert_ = orientation == 3 || orientation == 4 || orientation >= 7;
  shape_ = {static_cast<int>(header_.height), static_cast<int>(header_.width), header_.channels};
  if (transpose_) std::swap(shape_.width, shape_.height);

  const Shape& listed = source.shape;
  if (listed.width != 0 && (listed.width != shape_.width || listed.height != shape_.height)) {
    throw DataError(fmt::format("has {} x {} pixels but is listed with {} x {}", shape_.width, shape_.height,
                                listed.width, listed.height));
  }
}

std::pair<int, int> Picture::overhang(int reduction) const {
  const auto excess = [&](int size) { return divide_up(size, reduction) * reduction - size; };
  return {mirror_ ? excess(shape_.width) : 0, invert_ ? excess(shape_.height) : 0};
}

Rect Picture::stored_part(Rect part, int reduction) const {
  if (mirror_) part.x = divide_up(shape_.width, reduction) - part.right();
  if (invert_) part.y = divide_up(shape_.height, reduction) - part.bottom();
  return transpose_ ? Rect{part.y, part.x, part.height, part.width} : part;
}

Planes Picture::read(Rect part, int reduction, Scratch& scratch) const {
  if (!layers_.empty()) {
    constexpr std::array first_bands{0, 1, 2};
    return to_levels(read_bands(std::span(first_bands).first(shape_.channels), header_.number, part, scratch),
                     scratch);
  }
  Planes planes = read_stored(stored_part(part, reduction), reduction, scratch);
  if (transpose_) {
    // Turning the rows over first mirrors the result for nothing.
    planes = transpose(mirror_ ? planes.upside_down() : planes, scratch);
  } else if (mirror_) {
    planes = mirrored(planes, scratch);
  }
  return invert_ ? planes.upside_down() : planes;
}

Planes Picture::read_stored(const Rect& part, int reduction, Scratch& scratch) const {
  if (codec_ != nullptr) return codec_->read(source_.bytes, header_, part, scratch);
  if (!jpeg_) return read_pixels(source_, part, scratch);
  // Making a table and using it takes less time than libjpeg does. Upsampling looks one row further down.
  io::Bytes made;
  if (source_.seek_table.empty()) made = build_seek_table(*jpeg_, scratch, (part.bottom() + 1) * reduction);
  const io::ByteSpan table = made.empty() ? source_.seek_table : made;
  if (table.empty()) return read_jpeg(*jpeg_, part, reduction, scratch);
  return read_jpeg_part(*jpeg_, SeekTable(*jpeg_, table), part, reduction, scratch);
}

}  // namespace lumi_pack::image
