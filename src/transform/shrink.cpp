#include "transform/shrink.hpp"

#include <algorithm>

#include "image/codecs/encode.hpp"
#include "image/picture.hpp"
#include "lumi_pack/dataset.hpp"
#include "transform/deep_canvas.hpp"
#include "transform/geometry.hpp"
#include "transform/pipeline.hpp"

namespace lumi_pack::transform {

Image shrink(image::Source source, Mode mode, int short_side) {
  source.shape = image::Picture(source).shape();
  Transform steps;
  if (short_side > 0 && short_side < std::min(source.shape.width, source.shape.height))
    steps.emplace_back(Resize{short_side});
  Sample result = Pipeline(steps, {.mode = mode, .channels_last = true}).sample(source, 0);
  return {result.shape, std::move(result.data)};
}

Shape shrunk_shape(const Shape& shape, int short_side) {
  if (short_side == 0 || short_side >= std::min(shape.width, shape.height)) return shape;
  const Shape size = Pipeline({Resize{short_side}}, {}).output_shape(shape, {0});
  return {size.height, size.width, shape.channels};
}

io::Bytes encoded_deep(const image::Source& source, const Shape& size, std::string_view how,
                       Interpolation interpolation) {
  const image::Picture picture(source);
  const image::Header& header = picture.header();
  Scratch scratch;
  if (same_size(size, picture.shape()))
    return image::encode_values(picture.read_bands({}, header.number, picture.whole(), scratch),
                                header.nodata, how);
  const image::Resample resample{
      {picture.shape().width, size.width}, {picture.shape().height, size.height}, interpolation};
  const Rect all{0, 0, size.width, size.height};
  DeepCanvas canvas(picture.read_bands({}, image::Number::float32, resample.needs(all), scratch),
                    header.nodata, scratch);
  canvas.remap(image::resizing(resample, all));
  const auto small =
      image::Grid::fresh(header.number, {size.height, size.width, picture.band_count()}, scratch);
  canvas.write(small);
  return image::encode_values(small, header.nodata, how);
}

}  // namespace lumi_pack::transform
