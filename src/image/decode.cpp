#include "image/decode.hpp"

#include "image/layout.hpp"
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
  return {decoded_shape(picture), {}};
}

Image decode(const Source& source, Mode mode) {
  Scratch scratch;
  const Planes planes = Picture(source).read(scratch);
  return to_image(mode == Mode::grey ? to_grey(planes, scratch) : planes, mode);
}

}  // namespace lumi_pack::image
