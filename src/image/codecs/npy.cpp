// NumPy's .npy files. An array of two axes is a picture of one band. Of three axes, the bands are the first
// or the last: the one that leaves a square, or else the shorter.

#include <algorithm>
#include <charconv>

#include "image/codecs/codec.hpp"
#include "lumi_pack/array.hpp"

namespace lumi_pack::image {
namespace {

constexpr std::size_t max_axes = 64;

// What follows `key` in the header, which is a Python dict, up to and without the first of `ends`.
std::string_view header_item(std::string_view header, std::string_view key, std::string_view ends) {
  const std::size_t found = header.find(key);
  const std::size_t start =
      header.find_first_not_of(": '(", found == header.npos ? found : found + key.size());
  return start == header.npos ? "" : header.substr(start, header.find_first_of(ends, start) - start);
}

std::vector<std::size_t> numbers_in(std::string_view text) {
  std::vector<std::size_t> numbers;
  for (const char* next = text.data(); next < text.data() + text.size(); ++next) {
    if (*next < '0' || *next > '9') continue;
    next = std::from_chars(next, text.data() + text.size(), numbers.emplace_back()).ptr;
  }
  return numbers;
}

bool has_bands_first(const std::vector<std::size_t>& axes) {
  if (axes[0] == axes[1]) return false;
  return axes[1] == axes[2] ? axes[2] > 4 : axes[0] < axes[2];
}

Grid grid_of_array(io::ByteSpan file) {
  const std::optional<Array> array = parse_array(io::as_text(file));
  if (!array) throw DataError("is cut short, or is no array of plain numbers");
  std::vector<std::size_t> axes = array->shape;
  if (axes.size() != 2 && axes.size() != 3)
    throw DataError("is an array that has not 2 or 3 axes, as a picture has");
  const bool bands_first = axes.size() == 3 && has_bands_first(axes);
  axes.resize(3, 1);
  for (std::size_t& axis : axes) axis = std::min<std::size_t>(axis, INT32_MAX);
  std::array<std::ptrdiff_t, 3> steps{};
  std::size_t step = array->item_bytes;
  for (const int axis : array->fortran_order ? std::array{0, 1, 2} : std::array{2, 1, 0}) {
    steps[axis] = step;
    step *= axes[axis];
  }
  const auto [y, x, band] = bands_first ? std::array{1, 2, 0} : std::array{0, 1, 2};
  const char kind = array->dtype[1] == 'b' ? 'u' : array->dtype[1];
  Grid grid =
      Grid::planar(array->data.data(), number_called(kind, static_cast<int>(array->item_bytes)),
                   {static_cast<int>(axes[y]), static_cast<int>(axes[x]), static_cast<int>(axes[band])});
  grid.x_step = steps[x];
  grid.y_step = steps[y];
  grid.band_step = steps[band];
  grid.big_endian = array->dtype[0] == '>';
  if (grid.bands == 0) throw DataError("has no pixels");
  return grid;
}

}  // namespace

Header npy_header(io::ByteSpan file) {
  const Grid grid = grid_of_array(file);
  return {.width = grid.width,
          .height = grid.height,
          .channels = grid.bands >= 3 ? 3 : 1,
          .bits = 8 * number_bytes(grid.number),
          .bands = grid.bands,
          .number = grid.number,
          .is_deep = grid.number != Number::uint8 || (grid.bands != 1 && grid.bands != 3)};
}

Planes read_npy(io::ByteSpan file, const Header& header, const Rect& part, Scratch& scratch) {
  return read_scaled(read_npy_values, file, header, part, scratch);
}

void read_npy_values(io::ByteSpan file, const Header& /*header*/, const Wanted& wanted,
                     Scratch& /*scratch*/) {
  wanted.put(grid_of_array(file), 0, 0, 0);
}

}  // namespace lumi_pack::image

std::optional<lumi_pack::Array> lumi_pack::parse_array(std::string_view content) try {
  using namespace image;
  if (!content.starts_with(npy_signature)) return std::nullopt;
  io::ByteReader in(io::as_bytes(content.substr(npy_signature.size())));
  const bool is_short = in.get<std::uint16_t>() == 1;  // Only version 1.0 has a length of 16 bits.
  const std::string_view header =
      io::as_text(in.get_bytes(is_short ? in.get<std::uint16_t>() : in.get<std::uint32_t>()));
  Array array{.dtype = std::string(header_item(header, "'descr'", "'")),
              .shape = numbers_in(header_item(header, "'shape'", ")")),
              .fortran_order = header_item(header, "'fortran_order'", ",") == "True"};
  const std::vector<std::size_t> sizes = numbers_in(array.dtype);
  const bool is_number =
      sizes.size() == 1 && array.dtype.size() <= 4 && array.dtype.find_first_of("biufc") == 1;
  if (!is_number || array.shape.size() > max_axes) return std::nullopt;
  std::size_t bytes = array.item_bytes = sizes[0];
  for (const std::size_t length : array.shape) {
    if (__builtin_mul_overflow(bytes, length, &bytes)) return std::nullopt;
  }
  array.data = io::as_text(in.get_bytes(bytes));
  return array;
} catch (const DataError&) {
  return std::nullopt;
}
