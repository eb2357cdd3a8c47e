#include "image/codecs/decode.hpp"

#include "image/jpeg/seek_table.hpp"
#include "image/kernels/channels.hpp"
#include "image/picture.hpp"

namespace lumi_pack::image {
namespace {

Shape decoded_shape(const Picture& picture) {
  Scratch scratch;
  const Planes planes = picture.read(scratch);
  return {planes.height, planes.width,
          picture.shape().channels != 0 ? picture.shape().channels : planes.channels};
}

}  // namespace

Shape probe(io::ByteSpan file, bool upright) {
  const Picture picture({.bytes = file, .upright = upright});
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

Image decode(const Source& source, Mode mode) {
  Scratch scratch;
  const Planes planes = Picture(source).read(scratch);
  return to_image(mode == Mode::grey ? to_grey(planes, scratch) : planes, mode);
}

}  // namespace lumi_pack::image
