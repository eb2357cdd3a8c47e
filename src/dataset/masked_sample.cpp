#include "dataset/masked_sample.hpp"

#include "lumi_pack/error.hpp"
#include "transform/mask_reader.hpp"

namespace lumi_pack {

Sample dataset::masked_sample(const transform::Pipeline& pipeline, const image::Source& source,
                              const Image& mask, std::uint64_t seed) {
  const io::Random random{seed};
  Sample sample{.shape = pipeline.output_shape(source.shape, random), .dtype = pipeline.dtype()};
  sample.data.resize(sample.shape.elements() * element_bytes(sample.dtype));
  transform::Pipeline::View view{&pipeline, random, nullptr, sample.data.data(),
                                 transform::mask_room(sample.mask, sample.shape)};
  transform::Pipeline::run(source, {&view, 1}, transform::mask_reader(mask));
  return sample;
}

Sample transformed(const Image& picture, const Image& mask, const Transform& transform, std::uint64_t seed) {
  const Shape& shape = picture.shape;
  const auto is_whole = [](const Image& image) {
    return !image.pixels.empty() && image.pixels.size() == image.shape.elements();
  };
  if (!is_whole(picture) || !is_whole(mask) || (shape.channels != 1 && shape.channels != 3) ||
      mask.shape != Shape{shape.height, shape.width, 1})
    throw UsageError("a picture needs 1 or 3 channels, and its mask the same size and 1 channel");
  const transform::Pipeline pipeline(
      transform, {.mode = shape.channels == 1 ? Mode::grey : Mode::rgb, .channels_last = true});
  return dataset::masked_sample(
      pipeline, {.bytes = picture.pixels, .encoding = image::Encoding::raw, .shape = shape}, mask, seed);
}

}  // namespace lumi_pack
