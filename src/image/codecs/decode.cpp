#include "image/codecs/decode.hpp"

#include "image/jpeg/seek_table.hpp"
#include "image/kernels/channels.hpp"
#include "image/picture.hpp"

namespace lumi_pack::image {
namespace {

Shape decoded_shape(const Picture& picture) {
  Scratch scratch;
  if (picture.header().is_deep) {
    (void)picture.read_bands({}, picture.header().number, picture.whole(), scratch);
    return picture.shape();
  }
  const Planes planes = picture.read(scratch);
  return {planes.height, planes.width,
          picture.shape().channels != 0 ? picture.shape().channels : planes.channels};
}

}  // namespace

Shape probe(io::ByteSpan file, bool upright) { return probe({.bytes = file, .upright = upright}); }

Shape probe(const Source& source) {
  const Picture picture(source);
  return picture.shape().channels != 0 ? picture.shape() : decoded_shape(picture);
}

Inspection inspect(io::ByteSpan file, bool upright) {
  const Picture picture({.bytes = file, .upright = upright});
  if (const Jpeg* jpeg = picture.jpeg()) {
    Scratch scratch;
    io::Bytes table = build_seek_table(*jpeg, scratch);
    // Without a table, libjpeg has the last word. To give the last row it reads all the data.
    if (table.empty()) (void)read_jpeg(*jpeg, {0, jpeg->height - 1, 1, 1}, 1, scratch);
    return {picture.shape(), std::move(table)};
  }
  return {decoded_shape(picture), {}};
}

Image decode(const Source& source, Mode mode, const PixelFormat& format) {
  Scratch scratch;
  const Picture picture(source);
  if (mode == Mode::stored)
    return to_image(picture.read_values(mode, format, picture.whole(), scratch), format.dtype);
  return to_image(picture.read(mode, format, picture.whole(), 1, scratch), mode);
}

}  // namespace lumi_pack::image
