// A polygon covers the pixels that pycocotools gives it. Its corners are rounded to a *grid* of five steps to
// a pixel, and each edge becomes a line of grid points. Where that line passes the middle of a pixel column,
// it makes a *crossing*. A pixel is covered if an odd number of crossings lie above its own middle.
//
// Masks are drawn on the untransformed picture, and then moved as any other mask is. To move eight at once,
// each is one bit of a plane. The bits are inverted meanwhile, so that a mask's fill of 255 means no object.

#include "transform/object_instances.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>

#include "transform/objects.hpp"

namespace lumi_pack::transform {
namespace {

constexpr int grid_steps = 5;
constexpr int before_middle = 2;  // A pixel's middle lies between this step of it and the next.
constexpr std::size_t masks_in_plane = 8;

// No source gives a key this name. It tells which objects a transform has kept.
const std::string origin_key;

int on_grid(double place) { return static_cast<int>(std::clamp(grid_steps * place + 0.5, -1e9, 1e9)); }

// Rounding to the grid changes at the odd tenths, which annotations are full of and a float cannot hold. So
// the float that is nearest to a tenth counts as that tenth.
int on_grid_as_written(float place) {
  const double tenth = std::round(place * 10.0) / 10;
  return on_grid(static_cast<float>(tenth) == place ? tenth : place);
}

/// How many of `count` pixels have their middle before this step.
int pixels_before(int step, int count) {
  return step <= before_middle ? 0 : std::min(image::divide_up(step - before_middle, grid_steps), count);
}

struct GridPoint {
  int x;
  int y;
};

/// Calls `cross(column, row)` with the first pixel below each crossing.
template <class Cross>
void each_crossing(GridPoint from, GridPoint to, const Shape& shape, Cross cross) {
  const int first = pixels_before(std::min(from.x, to.x), shape.width);
  const int end = pixels_before(std::max(from.x, to.x), shape.width);
  if (first == end) return;
  const bool is_steep = std::abs(to.y - from.y) > std::abs(to.x - from.x);
  if (is_steep ? from.y > to.y : from.x > to.x) std::swap(from, to);
  const double slope =
      is_steep ? 1.0 * (to.x - from.x) / (to.y - from.y) : 1.0 * (to.y - from.y) / (to.x - from.x);
  const auto aside = [&](int along) {
    // NOLINTNEXTLINE(bugprone-incorrect-roundings): pycocotools rounds so.
    return static_cast<int>((is_steep ? from.x : from.y) + slope * along + 0.5);
  };
  for (int column = first; column < end; ++column) {
    const int left = column * grid_steps + before_middle;
    const auto has_not_passed = [&](int along) { return (aside(along) <= left) == (from.x <= left); };
    const int upper =
        is_steep
            ? from.y + *std::ranges::partition_point(std::views::iota(0, to.y - from.y), has_not_passed) - 1
            : std::min(aside(left - from.x), aside(left + 1 - from.x));
    cross(column, pixels_before(upper, shape.height));
  }
}

void fill_polygon(std::span<const Point> polygon, const Shape& shape, std::uint8_t bit, std::uint8_t* plane) {
  std::vector<GridPoint> corners;
  corners.reserve(polygon.size());
  for (const auto [x, y] : polygon) corners.push_back({on_grid_as_written(x), on_grid_as_written(y)});
  std::vector<GridPoint> crossings;
  for (std::size_t i = 0; i < corners.size(); ++i) {
    each_crossing(corners[i], corners[(i + 1) % corners.size()], shape,
                  [&](int x, int y) { crossings.push_back({x, y}); });
  }
  if (crossings.empty()) return;
  std::ranges::sort(crossings, {}, &GridPoint::y);
  const auto [leftmost, rightmost] = std::ranges::minmax(crossings, {}, &GridPoint::x);
  const int width = rightmost.x + 1 - leftmost.x;
  std::vector<std::uint8_t> inside(width);
  auto next = crossings.begin();
  for (int y = next->y; y < crossings.back().y; ++y) {
    for (; next->y == y; ++next) inside[next->x - leftmost.x] ^= bit;
    std::uint8_t* row = plane + std::ptrdiff_t{y} * shape.width + leftmost.x;
    std::transform(inside.begin(), inside.end(), row, row, std::bit_or());
  }
}

void fill_object(const Objects& objects, std::size_t i, const Shape& shape, std::uint8_t bit,
                 std::uint8_t* plane) {
  const std::vector<std::span<const Point>> parts = parts_of(objects, i);
  for (const std::span<const Point> part : parts) fill_polygon(part, shape, bit, plane);
  const auto [x1, y1, x2, y2] = objects.boxes[i];
  if (parts.empty()) fill_polygon(Polygon{{x1, y1}, {x2, y1}, {x2, y2}, {x1, y2}}, shape, bit, plane);
}

void clear_masks(Objects& objects, const Shape& shape) {
  objects.mask_shape = {shape.height, shape.width, 1};
  objects.masks.assign(objects.boxes.size() * objects.mask_shape.elements(), 0);
}

/// The masks of up to eight objects, as the inverted bits of one plane.
Image packed_masks(const Objects& objects, std::span<const std::int64_t> places, const Shape& shape) {
  const std::size_t pixels = shape.elements();
  const bool has_masks = objects.mask_shape == shape && objects.masks.size() == objects.boxes.size() * pixels;
  Image plane{shape, io::Bytes(pixels)};
  std::uint8_t* bits = plane.pixels.data();
  for (std::size_t i = 0; i < places.size(); ++i) {
    const auto bit = static_cast<std::uint8_t>(1 << i);
    if (!has_masks) {
      fill_object(objects, places[i], shape, bit, bits);
      continue;
    }
    const std::uint8_t* mask = &objects.masks[places[i] * pixels];
    for (std::size_t at = 0; at < pixels; ++at) bits[at] |= mask[at] != 0 ? bit : 0;
  }
  std::ranges::transform(plane.pixels, bits, std::bit_not());
  return plane;
}

/// The reverse, into planes of zeros. Most rows of a mask are empty, and are not touched.
void unpack_masks(const Image& plane, std::size_t count, std::uint8_t* masks) {
  const std::size_t width = plane.shape.width;
  for (std::size_t start = 0; start < plane.pixels.size(); start += width) {
    const std::uint8_t* bits = &plane.pixels[start];
    std::uint8_t absent = UINT8_MAX;
    for (std::size_t x = 0; x < width; ++x) absent &= bits[x];
    for (std::size_t i = 0; i < count; ++i) {
      const auto bit = static_cast<std::uint8_t>(1 << i);
      if ((absent & bit) != 0) continue;
      std::uint8_t* row = masks + i * plane.pixels.size() + start;
      for (std::size_t x = 0; x < width; ++x) row[x] = (bits[x] & bit) == 0 ? 1 : 0;
    }
  }
}

}  // namespace

float polygon_coordinate(double exact) {
  const auto nearest = static_cast<float>(exact);
  const int error = on_grid_as_written(nearest) - on_grid(exact);
  return error == 0 ? nearest : std::nextafter(nearest, error > 0 ? -INFINITY : INFINITY);
}

void draw_instances(Objects& objects, const Shape& shape) {
  clear_masks(objects, shape);
  for (std::size_t i = 0; i < objects.boxes.size(); ++i)
    fill_object(objects, i, shape, 1, objects.masks.data() + i * objects.mask_shape.elements());
}

void move_instances(Objects& objects, const std::vector<int>& flip_idx, const Geometry& geometry) {
  // Where the objects come from several pictures, only their outlines know where they are.
  if (geometry.is_mixed()) {
    geometry.move(objects, flip_idx);
    return draw_instances(objects, geometry.output());
  }
  const Objects before = objects;
  std::vector<std::int64_t>& numbers = objects.keys[origin_key];
  numbers.resize(objects.boxes.size());
  std::iota(numbers.begin(), numbers.end(), 0);
  geometry.move(objects, flip_idx);
  const std::vector<std::int64_t> origins = std::move(objects.keys.extract(origin_key).mapped());

  clear_masks(objects, geometry.output());
  const Shape input{geometry.input().height, geometry.input().width, 1};
  for (std::size_t first = 0; first < origins.size(); first += masks_in_plane) {
    const std::size_t count = std::min(masks_in_plane, origins.size() - first);
    const Image plane = packed_masks(before, std::span(origins).subspan(first, count), input);
    unpack_masks(geometry.moved(plane, mask_fill[0]), count,
                 &objects.masks[first * objects.mask_shape.elements()]);
  }
}

}  // namespace lumi_pack::transform
