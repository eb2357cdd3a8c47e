// An array is the content of a .npy file. If two neighbouring axes of it are the picture's height and width,
// it holds something about each pixel, such as a depth. It then follows the picture by nearest neighbour, and
// is 0 where the picture is filled.
#include "lumi_pack/array.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <functional>
#include <numeric>

#include "image/codecs/codec.hpp"
#include "io/messages/text.hpp"
#include "sample/kind.hpp"
#include "transform/geometry.hpp"

namespace lumi_pack::sample {
namespace {

constexpr std::size_t npy_alignment = 64;

std::size_t product(std::span<const std::size_t> numbers) {
  return std::accumulate(numbers.begin(), numbers.end(), std::size_t{1}, std::multiplies());
}

std::string npy_header(const Array& array) {
  std::string dict = fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': ({},), }}", array.dtype,
                                 fmt::join(array.shape, ", "));
  const std::string start = std::string(image::npy_signature) + number_value<std::uint16_t>(1);
  dict.append(npy_alignment - 1 - (start.size() + 2 + dict.size()) % npy_alignment, ' ').push_back('\n');
  return start + number_value<std::uint16_t>(dict.size()) + dict;
}

// The items of an array in Fortran's order, with the last axis running fastest.
std::string in_row_order(const Array& array) {
  std::string data;
  for (std::size_t item = 0; data.size() < array.data.size(); ++item) {
    std::size_t source = 0;
    std::size_t rest = item;
    for (std::size_t axis = array.shape.size(); axis-- > 0; rest /= array.shape[axis])
      source = source * array.shape[axis] + rest % array.shape[axis];
    data += array.data.substr(source * array.item_bytes, array.item_bytes);
  }
  return data;
}

// The axis that is the picture's height, with its width next. Of several, the last.
std::optional<std::size_t> height_axis(const Array& array, const Shape& picture) {
  for (std::size_t axis = array.shape.size(); axis-- > 1;) {
    if (array.shape[axis - 1] == picture.height && array.shape[axis] == picture.width) return axis - 1;
  }
  return std::nullopt;
}

// Nothing if the value does not have the size of `before`.
std::optional<std::string> moved_array(std::string_view value, const Shape& before,
                                       const std::function<transform::PixelMap()>& make_map) {
  std::optional<Array> array = parse_array(value);
  const std::optional<std::size_t> axis = array ? height_axis(*array, before) : std::nullopt;
  if (!axis) return std::nullopt;
  const std::string reordered = array->fortran_order ? in_row_order(*array) : "";
  const io::ByteSpan from = io::as_bytes(array->fortran_order ? reordered : array->data);
  const transform::PixelMap map = make_map();
  const std::size_t pixel_bytes = array->item_bytes * product(std::span(array->shape).subspan(*axis + 2));
  const std::size_t plane_bytes = pixel_bytes * before.height * before.width;
  array->shape[*axis] = map.height;
  array->shape[*axis + 1] = map.width;
  std::string result = npy_header(*array);
  for (std::size_t start = 0; start < from.size(); start += plane_bytes)
    result += io::as_text(map.apply(from.subspan(start, plane_bytes), pixel_bytes));
  return result;
}

class ArrayKind final : public Kind {
 public:
  [[nodiscard]] std::optional<std::string> fitted(const Field& /*field*/, const image::Source& value,
                                                  const Shape& before, const Shape& after) const override {
    if (transform::same_size(before, after)) return std::nullopt;
    return moved_array(io::as_text(value.bytes), before, [&] { return transform::nearest(before, after); });
  }

  void make_room(Column& column, std::size_t count) const override { column.texts.resize(count); }
  void read(Column& column, std::size_t place, const image::Source& value,
            const Reading& /*reading*/) const override {
    column.texts[place] = io::as_text(value.bytes);
  }

  [[nodiscard]] bool moves() const override { return true; }
  void move(Column& column, std::size_t place, const transform::Geometry& geometry) const override {
    if (geometry.is_still()) return;
    const auto follow = [&](const Shape& size) {
      auto moved = moved_array(column.texts[place], size, [&] { return geometry.pixel_map(size); });
      if (moved) column.texts[place] = std::move(*moved);
      return moved.has_value();
    };
    if (!follow(geometry.input())) (void)std::ranges::any_of(geometry.other_inputs, follow);
  }

  [[nodiscard]] std::string text(const Column& column, const lumi_pack::Schema& /*schema*/) const override {
    const std::optional<Array> array = parse_array(column.texts[0]);
    if (!array) return io::size_text(column.texts[0].size());
    return fmt::format("an array of {}", fmt::join(array->shape, " x "));
  }
};

}  // namespace

const Kind& array_kind() {
  static const ArrayKind kind;
  return kind;
}

}  // namespace lumi_pack::sample
