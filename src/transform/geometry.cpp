#include "transform/geometry.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "image/kernels/channels.hpp"
#include "transform/canvas.hpp"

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

void require_same_size(const Shape& picture, const Shape& other, std::string_view name) {
  if (same_size(picture, other)) return;
  throw DataError(fmt::format(
      "is {} x {}, but its {} is {} x {}, so they cannot move together; give them one size, or move "
      "them in a sample_transform",
      picture.width, picture.height, name, other.width, other.height));
}

bool Geometry::is_still() const {
  return std::ranges::none_of(script_.operations,
                              [](const auto& step) { return step->for_mask() != nullptr; });
}

void Geometry::move(Objects& objects, const std::vector<int>& flip_idx) const {
  if (std::ranges::any_of(flip_idx, [&](int index) { return index < 0 || index >= flip_idx.size(); }))
    throw UsageError("flip_idx names a keypoint that does not exist");
  for (const auto& operation : script_.operations) operation->move(objects, flip_idx);
}

template <class FillRow>
Image Geometry::moved_plane(FillRow fill_row) const {
  Script script{{script_.shape.height, script_.shape.width, 1}};
  for (const auto& operation : script_.operations) {
    std::unique_ptr<Operation> moving = operation->for_mask();
    if (!moving) continue;
    moving->input = {operation->input.height, operation->input.width, 1};
    moving->output = {operation->output.height, operation->output.width, 1};
    script.operations.push_back(std::move(moving));
  }
  const std::vector<Rect> parts = needed_parts(script);
  const std::size_t mark = scratch_.mark();
  const Planes from = scratch_.planes(parts[0].width, parts[0].height, 1);
  for (int y = 0; y < from.height; ++y)
    fill_row(std::size_t{1} * (parts[0].y + y) * input_.width + parts[0].x, from.width, from.row(0, y));
  Image result{script.shape, io::Bytes(script.shape.elements())};
  const Planes target = Planes::packed(result.pixels.data(), result.shape);
  if (const auto left = run_script(script, parts, from, scratch_).finish(&target))
    image::copy_planes(left->planes, left->mirror, target);
  scratch_.rewind(mark);
  return result;
}

Image Geometry::moved(const Image& plane) const {
  return moved_plane([&](std::size_t first, int count, std::uint8_t* out) {
    std::copy_n(plane.pixels.data() + first, count, out);
  });
}

// Each byte of the pixels' own numbers is moved as a mask. The four fills of 255 make -1.
PixelMap Geometry::pixel_map() const {
  PixelMap map{script_.shape.height, script_.shape.width};
  map.sources.resize(std::size_t{1} * map.height * map.width);
  for (const int shift : {0, 8, 16, 24}) {
    const Image bytes = moved_plane([&](std::size_t first, int count, std::uint8_t* out) {
      for (int x = 0; x < count; ++x) out[x] = static_cast<std::uint8_t>((first + x) >> shift);
    });
    for (std::size_t i = 0; i < map.sources.size(); ++i) map.sources[i] |= bytes.pixels[i] << shift;
  }
  return map;
}

}  // namespace lumi_pack::transform
