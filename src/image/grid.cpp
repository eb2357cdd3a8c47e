#include "image/grid.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "io/messages/text.hpp"
#include "lumi_pack/error.hpp"

namespace lumi_pack::image {
namespace {

struct KnownNumber {
  std::string_view name;
  int bytes;
  DType delivered;
};

// In the order of Number.
constexpr auto known_numbers = std::to_array<KnownNumber>({
    {"uint8", 1, DType::uint8},
    {"int8", 1, DType::int16},
    {"uint16", 2, DType::uint16},
    {"int16", 2, DType::int16},
    {"uint32", 4, DType::float32},
    {"int32", 4, DType::float32},
    {"uint64", 8, DType::float32},
    {"int64", 8, DType::float32},
    {"float16", 2, DType::float32},
    {"float32", 4, DType::float32},
    {"float64", 8, DType::float32},
    {"bfloat16", 2, DType::float32},
});

const KnownNumber& known(Number number) { return known_numbers.at(static_cast<std::size_t>(number)); }

}  // namespace

int number_bytes(Number number) { return known(number).bytes; }
std::string_view number_name(Number number) { return known(number).name; }
DType delivered_type(Number number) { return known(number).delivered; }

Number number_called(char kind, int bytes) {
  for (const KnownNumber& each : known_numbers) {
    if (each.name[0] == kind && each.bytes == bytes) return static_cast<Number>(&each - known_numbers.data());
  }
  throw DataError("has values that are neither whole numbers nor floats of 8, 16, 32 or 64 bits");
}

Number number_of(DType dtype) {
  using enum Number;
  return std::array{uint8, float32, float16, bfloat16, uint16, int16, int32}.at(static_cast<int>(dtype));
}

DType common_type(DType a, DType b) {
  if (a == b || b == DType::uint8) return a;
  return a == DType::uint8 ? b : DType::float32;
}

std::string bands_text(int bands, Number number) {
  return fmt::format("{} of {}", io::count_text(bands, "band"), number_name(number));
}

Grid Grid::planar(const void* data, Number number, const Shape& shape) {
  const std::ptrdiff_t bytes = number_bytes(number);
  return {static_cast<std::uint8_t*>(const_cast<void*>(data)),
          number,
          shape.width,
          shape.height,
          shape.channels,
          bytes,
          bytes * shape.width,
          bytes * shape.width * shape.height};
}

Grid Grid::interleaved(const void* data, Number number, const Shape& shape) {
  Grid grid = planar(data, number, shape);
  grid.band_step = grid.x_step;
  grid.x_step *= shape.channels;
  grid.y_step *= shape.channels;
  return grid;
}

Grid Grid::fresh(Number number, const Shape& shape, Scratch& scratch) {
  return planar(scratch.take<std::uint8_t>(shape.elements() * number_bytes(number)), number, shape);
}

Grid Grid::of(const Planes& planes) {
  return {planes.data, Number::uint8,   planes.width,     planes.height, planes.channels,
          1,           planes.row_step, planes.plane_step};
}

Grid Grid::crop(const Rect& rect) const {
  Grid part = *this;
  part.data = at(0, rect.y, rect.x);
  part.width = rect.width;
  part.height = rect.height;
  return part;
}

Grid Grid::band(int first, int count) const {
  Grid some = *this;
  some.data = at(first, 0, 0);
  some.bands = count;
  return some;
}

Grid Grid::mirrored() const { return transposed().upside_down().transposed(); }

Grid Grid::upside_down() const {
  Grid turned = *this;
  turned.data = at(0, height - 1, 0);
  turned.y_step = -y_step;
  return turned;
}

Grid Grid::transposed() const {
  Grid turned = *this;
  std::swap(turned.width, turned.height);
  std::swap(turned.x_step, turned.y_step);
  return turned;
}

Image to_image(const Grid& from, DType dtype) {
  Image image{from.shape(), std::vector<std::uint8_t>(from.shape().elements() * element_bytes(dtype)), dtype};
  copy_values(from, Grid::of(image));
  return image;
}

Planes to_levels(const Grid& from, Scratch& scratch) {
  const Planes levels = scratch.planes(from.width, from.height, from.bands);
  if (from.number == Number::uint8) {
    copy_values(from, Grid::of(levels));
    return levels;
  }
  const DType dtype = delivered_type(from.number);
  const float factor = dtype == DType::uint16 ? 1.0F / 256 : dtype == DType::int16 ? 1.0F / 128 : 255.999F;
  const Grid floats = Grid::fresh(Number::float32, from.shape(), scratch);
  copy_values(from, floats);
  const auto level = [factor](float value) { return value > 0 ? std::min(value * factor, 255.0F) : 0; };
  for (int band = 0; band < from.bands; ++band) {
    for (int y = 0; y < from.height; ++y) {
      const auto* row = reinterpret_cast<const float*>(floats.at(band, y, 0));
      std::transform(row, row + from.width, levels.row(band, y), level);
    }
  }
  return levels;
}

}  // namespace lumi_pack::image
