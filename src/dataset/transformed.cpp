// Transforms of a picture that is in memory.
#include "dataset/transformed.hpp"

#include <fmt/format.h>

#include <utility>

#include "image/grid.hpp"
#include "lumi_pack/error.hpp"
#include "sample/kind.hpp"
#include "transform/geometry.hpp"
#include "transform/pipeline.hpp"

namespace lumi_pack {
namespace {

image::Source checked_source(const Image& picture) {
  const Shape& shape = picture.shape;
  const bool is_stored_type = picture.dtype == image::delivered_type(image::number_of(picture.dtype));
  if (shape.channels < 1 || shape.channels > image::max_bands || shape.height < 1 || shape.width < 1 ||
      !is_stored_type || picture.pixels.size() != shape.elements() * element_bytes(picture.dtype)) {
    throw UsageError(
        fmt::format("{} bytes of shape {}x{}x{} are no picture of uint8, uint16, int16 or float32 with 1 to "
                    "1,024 channels",
                    picture.pixels.size(), shape.height, shape.width, shape.channels));
  }
  return {.bytes = picture.pixels, .encoding = image::Encoding::raw, .shape = shape, .dtype = picture.dtype};
}

}  // namespace

Sample dataset::transformed(const Image& picture, std::vector<Column> fields, const Transform& transform,
                            std::uint64_t seed, bool interleaved) {
  const image::Source source = checked_source(picture);
  const int bands = picture.shape.channels;
  transform::PipelineOptions options{.mode = bands == 1 ? Mode::grey : Mode::rgb,
                                     .channels_last = interleaved};
  if (picture.dtype != DType::uint8 || (bands != 1 && bands != 3))
    options = {.mode = Mode::stored, .channels_last = interleaved, .pixels = {picture.dtype, bands}};
  transform::Setting setting;
  for (const Column& column : fields) {
    if (!column.objects.empty())
      setting.objects = [&column](const Shape& /*picture*/) { return column.objects[0]; };
  }
  const auto follow = [&](const transform::Geometry& geometry) {
    for (Column& column : fields) sample::kind_of(column.field).move(column, 0, geometry);
  };
  Sample result = transform::Pipeline(transform, options).sample(source, seed, follow, &setting);
  result.fields = std::move(fields);
  return result;
}

Sample transformed(const Image& picture, std::vector<Column> fields, const Transform& transform,
                   std::uint64_t seed) {
  return dataset::transformed(picture, std::move(fields), transform, seed, true);
}

Sample transformed(const Image& picture, const Transform& transform, std::uint64_t seed, Objects objects,
                   const std::vector<int>& flip_idx) {
  const Field field{.type = FieldType::objects, .objects = {.flip_idx = flip_idx}};
  std::vector<Column> fields{{.field = field, .objects = {std::move(objects)}}};
  Sample result = transformed(picture, std::move(fields), transform, seed);
  result.objects = std::move(std::exchange(result.fields, {})[0].objects[0]);
  return result;
}

Sample transformed(const Image& picture, const Image& mask, const Transform& transform, std::uint64_t seed) {
  if (!transform::fit_together(picture.shape, mask.shape))
    throw UsageError("a mask needs the same size as its picture, and 1 channel");
  const std::vector<Column> fields{{.field = {.type = FieldType::mask}, .images = {mask}}};
  Sample result = transformed(picture, fields, transform, seed);
  result.mask = std::move(std::exchange(result.fields, {})[0].images[0]);
  return result;
}

}  // namespace lumi_pack
