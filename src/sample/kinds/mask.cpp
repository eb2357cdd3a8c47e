// A mask is a picture file with a number for each pixel of the sample's picture. It follows that by nearest
// neighbour, and is 255 where the picture is filled.
#include "image/codecs/mask.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

#include "image/codecs/decode.hpp"
#include "image/codecs/encode.hpp"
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
    const Image from = image::mask_values(value.bytes, !field.mask.colours.empty());
    const int channels = from.shape.channels;
    const Image to{{after.height, after.width, channels},
                   transform::nearest(from.shape, after).apply(from.pixels, channels)};
    return std::string(io::as_text(image::encode(to, "png", 0).bytes));
  }

  [[nodiscard]] std::string meaning(const Field& field) const override {
    return field.mask.binary ? "black and white masks" : "masks";
  }
  void join(Field& into, const Field& added) const override {
    if (into.mask != added.mask) throw UsageError("their masks give the classes different colours");
  }
  [[nodiscard]] bool can_renumber() const override { return false; }

  void make_room(Column& column, std::size_t count) const override { column.images.resize(count); }
  void read(Column& column, std::size_t place, const image::Source& value,
            const Reading& reading) const override {
    const Shape wanted{reading.picture.height, reading.picture.width, 1};
    Image& mask = column.images[place];
    if (value.bytes.empty()) {
      mask = {wanted, io::Bytes(wanted.elements(), image::no_class)};
      return;
    }
    try {
      mask = image::decode_mask(value.bytes, column.field.mask);
    } catch (const DataError& error) {
      throw DataError(fmt::format("has a mask that {}", error.what()));
    }
    if (mask.shape == wanted || wanted.width == 0) return;
    throw DataError(fmt::format("is {} x {}, but its mask is {} x {}", wanted.width, wanted.height,
                                mask.shape.width, mask.shape.height));
  }

  [[nodiscard]] bool moves() const override { return true; }
  void move(Column& column, std::size_t place, const transform::Geometry& geometry) const override {
    Image& mask = column.images[place];
    if (mask.shape != Shape{geometry.input().height, geometry.input().width, 1} ||
        mask.pixels.size() != mask.shape.elements())
      throw UsageError("a mask needs the same size as its picture, and 1 channel");
    if (!geometry.is_still()) mask = geometry.moved(mask);
  }

  [[nodiscard]] std::string text(const Column& column, const lumi_pack::Schema& schema) const override {
    std::vector<std::string> names;
    const io::Bytes& pixels = column.images[0].pixels;
    for (const std::uint8_t label : std::set(pixels.begin(), pixels.end())) {
      if (label == 0 || label == image::no_class) continue;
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
