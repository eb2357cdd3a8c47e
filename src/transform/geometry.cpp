#include "transform/geometry.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "image/kernels/channels.hpp"
#include "lumi_pack/error.hpp"
#include "transform/canvas.hpp"
#include "transform/deep_canvas.hpp"
#include "transform/objects.hpp"

namespace lumi_pack::transform {

io::Bytes PixelMap::apply(io::ByteSpan source, std::size_t pixel_bytes) const {
  io::Bytes result(sources.size() * pixel_bytes);
  for (std::size_t i = 0; i < sources.size(); ++i) {
    if (sources[i] >= 0)
      std::memcpy(&result[i * pixel_bytes], &source[sources[i] * pixel_bytes], pixel_bytes);
  }
  return result;
}

PixelMap nearest(const Shape& from, const Shape& to) {
  const auto under = [](std::int64_t at, int size, int old_size) {
    return (2 * at + 1) * old_size / (2 * size);
  };
  PixelMap map{to.height, to.width};
  for (int y = 0; y < to.height; ++y) {
    const std::int64_t row = under(y, to.height, from.height) * from.width;
    for (int x = 0; x < to.width; ++x) map.sources.push_back(row + under(x, to.width, from.width));
  }
  return map;
}

int coarseness(const Shape& coarse, const Shape& fine) {
  const int factor = coarse.width > 0 ? fine.width / coarse.width : 0;
  return factor > 1 && coarse.width * factor == fine.width && coarse.height * factor == fine.height ? factor
                                                                                                    : 1;
}

bool Geometry::is_still() const {
  return std::ranges::none_of(script_.operations,
                              [](const auto& step) { return step->for_mask() != nullptr; });
}

void Geometry::move(Objects& objects, const std::vector<int>& flip_idx) const {
  if (std::ranges::any_of(flip_idx, [&](int index) { return index < 0 || index >= flip_idx.size(); }))
    throw UsageError("flip_idx names a keypoint that does not exist");
  for (const auto& operation : script_.operations) operation->move(objects, flip_idx);
  drop_flat(objects);
}

Script Geometry::script_for(const Shape& shape) const {
  Script script{{script_.shape.height, script_.shape.width, shape.channels}};
  for (const auto& operation : script_.operations) {
    std::unique_ptr<Operation> moving = operation->for_mask();
    if (!moving) continue;
    moving->input = {operation->input.height, operation->input.width, shape.channels};
    moving->output = {operation->output.height, operation->output.width, shape.channels};
    script.operations.push_back(std::move(moving));
  }
  rescale(script, input_, shape);
  return script;
}

Image Geometry::moved(const Image& picture, int fill) const {
  const Script script = script_for(picture.shape);
  const std::vector<Rect> parts = needed_parts(script);
  const std::size_t mark = scratch_.mark();
  const image::Grid given = image::Grid::of(picture).crop(parts[0]);
  Image result{script.shape, io::Bytes(script.shape.elements() * element_bytes(picture.dtype)),
               picture.dtype};
  if (picture.dtype == DType::uint8 && given.bands == 1 && fill == mask_fill[0]) {
    const Planes target = Planes::packed(result.pixels.data(), result.shape);
    if (const auto left =
            run_script(script, parts, image::to_levels(given, scratch_), scratch_).finish(&target))
      image::copy_planes(left->planes, left->mirror, target);
  } else {
    DeepCanvas canvas(given, NAN, scratch_);
    canvas.fixed_fill = fill;
    run_script(script, parts, canvas);
    canvas.write(image::Grid::of(result));
  }
  scratch_.rewind(mark);
  return result;
}

// The pixels' own numbers are moved as a mask.
PixelMap Geometry::pixel_map(const Shape& size) const {
  const Script script = script_for({size.height, size.width, 1});
  const std::vector<Rect> parts = needed_parts(script);
  const Rect& held = parts[0];
  const std::size_t mark = scratch_.mark();
  const auto numbers = image::Grid::fresh(image::Number::int32, {held.height, held.width, 1}, scratch_);
  for (int y = 0; y < held.height; ++y) {
    auto* row = reinterpret_cast<std::int32_t*>(numbers.at(0, y, 0));
    std::iota(row, row + held.width, (held.y + y) * size.width + held.x);
  }
  DeepCanvas canvas(numbers, NAN, scratch_);
  canvas.fixed_fill = -1;
  canvas.holds_places = true;
  run_script(script, parts, canvas);
  PixelMap map{script.shape.height, script.shape.width, std::vector<std::int32_t>(script.shape.elements())};
  canvas.write(image::Grid::planar(map.sources.data(), numbers.number, script.shape));
  scratch_.rewind(mark);
  return map;
}

}  // namespace lumi_pack::transform
