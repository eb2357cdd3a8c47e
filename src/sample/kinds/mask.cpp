// A mask is a picture file with a number for each pixel of the sample's picture. It follows that by nearest
// neighbour, and is 255 where the picture is filled, or -1 if it is wide. It may be a whole number of times
// coarser or finer than the picture.
#include "image/codecs/mask.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

#include "image/codecs/decode.hpp"
#include "image/codecs/encode.hpp"
#include "image/grid.hpp"
#include "sample/kind.hpp"
#include "transform/geometry.hpp"

namespace lumi_pack::sample {
namespace {

class MaskKind final : public Kind {
 public:
  [[nodiscard]] Frame frame(const Field& field, const image::Source& value, bool thorough) const override {
    const Shape shape =
        thorough ? image::decode_mask(value.bytes, field.mask).shape : image::probe(value.bytes, false);
    return {shape.width, shape.height};
  }

  [[nodiscard]] std::optional<std::string> fitted(const Field& field, const image::Source& value,
                                                  const Shape& before, const Shape& after) const override {
    if (transform::same_size(before, after)) return std::nullopt;
    const Image from = field.mask.wide ? image::decode_mask(value.bytes, {.wide = true})
                                       : image::mask_values(value.bytes, !field.mask.colours.empty());
    const auto scaled = [&](int Shape::* side) {
      return std::max<int>(1, std::int64_t{from.shape.*side} * after.*side / before.*side);
    };
    const Shape shape{scaled(&Shape::height), scaled(&Shape::width), from.shape.channels};
    if (!transform::fit_together(shape, after))
      throw DataError("would no longer fit its picture's pixels; choose another --resize");
    const Image to{
        shape,
        transform::nearest(from.shape, shape).apply(from.pixels, shape.channels * element_bytes(from.dtype)),
        from.dtype};
    return std::string(io::as_text(field.mask.wide ? image::encode_values(image::Grid::of(to), NAN, "tiff")
                                                   : image::encode(to, "png", 0).bytes));
  }

  [[nodiscard]] std::string meaning(const Field& field) const override {
    return field.mask.binary ? "black and white masks" : "masks";
  }
  void join(Field& into, const Field& added) const override {
    if (into.mask.colours != added.mask.colours || into.mask.binary != added.mask.binary)
      throw UsageError("their masks give the classes different colours");
    into.mask.wide |= added.mask.wide;
  }
  [[nodiscard]] bool can_renumber() const override { return false; }

  void make_room(Column& column, std::size_t count) const override { column.images.resize(count); }
  void read(Column& column, std::size_t place, const image::Source& value,
            const Reading& reading) const override {
    const Shape wanted{reading.picture.height, reading.picture.width, 1};
    Image& mask = column.images[place];
    if (value.bytes.empty()) {
      const DType dtype = column.field.mask.wide ? DType::int32 : DType::uint8;
      mask = {wanted, io::Bytes(wanted.elements() * element_bytes(dtype), 0xff), dtype};
      return;
    }
    try {
      mask = image::decode_mask(value.bytes, column.field.mask);
    } catch (const DataError& error) {
      throw DataError(fmt::format("has a mask that {}", error.what()));
    }
    if (wanted.width == 0 || transform::fit_together(mask.shape, wanted) || reading.is_other_picture) return;
    throw DataError(fmt::format("is {} x {}, but its mask is {} x {}", wanted.width, wanted.height,
                                mask.shape.width, mask.shape.height));
  }

  [[nodiscard]] bool moves() const override { return true; }
  void move(Column& column, std::size_t place, const transform::Geometry& geometry) const override {
    Image& mask = column.images[place];
    if (mask.shape.channels != 1 || mask.pixels.size() != mask.shape.elements() * element_bytes(mask.dtype))
      throw UsageError("a mask needs the same size as its picture, and 1 channel");
    if (!geometry.is_still())
      mask = geometry.moved(mask, mask.dtype == DType::uint8 ? image::no_class : image::no_wide_class);
  }

  [[nodiscard]] std::string text(const Column& column, const lumi_pack::Schema& schema) const override {
    std::vector<std::string> names;
    const Image wide = image::widened(column.images[0]);
    const std::span<const std::int32_t> numbers = image::wide_numbers(wide);
    const int no_class = column.images[0].dtype == DType::uint8 ? image::no_class : image::no_wide_class;
    for (const std::int32_t label : std::set(numbers.begin(), numbers.end())) {
      if (label == 0 || label == no_class) continue;
      names.push_back(column.field.own ? class_text(label, schema) : std::to_string(label));
    }
    return fmt::to_string(fmt::join(names, ", "));
  }
};

}  // namespace

const Kind& mask_kind() {
  static const MaskKind kind;
  return kind;
}

}  // namespace lumi_pack::sample
