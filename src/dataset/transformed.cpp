// Transforms of a picture that is in memory.
#include <fmt/format.h>

#include <utility>

#include "lumi_pack/dataset.hpp"
#include "lumi_pack/error.hpp"
#include "sample/kind.hpp"
#include "transform/pipeline.hpp"

namespace lumi_pack {
namespace {

image::Source checked_source(const Image& picture) {
  const Shape& shape = picture.shape;
  if ((shape.channels != 1 && shape.channels != 3) || shape.height < 1 || shape.width < 1 ||
      picture.pixels.size() != shape.elements()) {
    throw UsageError(fmt::format("{} values of shape {}x{}x{} are no picture of 1 or 3 channels",
                                 picture.pixels.size(), shape.height, shape.width, shape.channels));
  }
  return {.bytes = picture.pixels, .encoding = image::Encoding::raw, .shape = shape};
}

}  // namespace

Sample transformed(const Image& picture, std::vector<Column> fields, const Transform& transform,
                   std::uint64_t seed) {
  const image::Source source = checked_source(picture);
  const Mode mode = source.shape.channels == 1 ? Mode::grey : Mode::rgb;
  Sample result = transform::Pipeline(transform, {.mode = mode, .channels_last = true})
                      .sample(source, seed, [&](const transform::Geometry& geometry) {
                        for (Column& column : fields) sample::kind_of(column.field).move(column, 0, geometry);
                      });
  result.fields = std::move(fields);
  return result;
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
  const std::vector<Column> fields{{.field = {.type = FieldType::mask}, .images = {mask}}};
  Sample result = transformed(picture, fields, transform, seed);
  result.mask = std::move(std::exchange(result.fields, {})[0].images[0]);
  return result;
}

}  // namespace lumi_pack
