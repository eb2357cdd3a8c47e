// A picture is a picture file. Among the image fields it goes through a transform's steps. This is for one
// among the labels, which is a measurement: it gets only the geometry, by nearest neighbour, and is 0 where
// the picture is filled.
#include "image/picture.hpp"
#include "image/codecs/decode.hpp"
#include "image/codecs/encode.hpp"
#include "lumi_pack/dataset.hpp"
#include "sample/kind.hpp"
#include "transform/geometry.hpp"
#include "transform/pipeline.hpp"
#include "transform/shrink.hpp"

namespace lumi_pack::sample {
namespace {

class PictureKind final : public Kind {
 public:
  [[nodiscard]] Frame frame(const Field& /*field*/, const image::Source& value,
                            bool thorough) const override {
    const Shape shape = thorough ? image::inspect(value.bytes, value.upright).shape
                                 : image::probe(value.bytes, value.upright);
    return {shape.width, shape.height, true};
  }

  // It shrinks in proportion, and without loss: it may be a target.
  [[nodiscard]] std::optional<std::string> fitted(const Field& field, const image::Source& value,
                                                  const Shape& before, const Shape& after) const override {
    if (transform::same_size(before, after)) return std::nullopt;
    image::Source source = value;
    source.shape = image::probe(value.bytes, value.upright);
    const auto scaled = [&](int Shape::* side) {
      return std::max<int>(1, std::int64_t{source.shape.*side} * after.*side / before.*side);
    };
    if (field.mode == Mode::stored) {
      const Shape size{scaled(&Shape::height), scaled(&Shape::width)};
      // One band may be a depth map, in which a blend of near and far is a place where nothing is.
      const auto filter = field.pixels.bands == 1 ? Interpolation::nearest : Interpolation::bilinear;
      return std::string(io::as_text(transform::encoded_deep(source, size, "tiff", filter)));
    }
    const transform::Pipeline resize(
        {Resize{scaled(&Shape::height), scaled(&Shape::width)}},
        {.mode = source.shape.channels == 1 ? Mode::grey : Mode::rgb, .channels_last = true});
    Sample small = resize.sample(source, 0);
    return std::string(io::as_text(image::encode({small.shape, std::move(small.data)}, "png", 0).bytes));
  }

  void join(Field& into, const Field& added) const override {
    if (into.mode == Mode::grey && added.mode == Mode::rgb) into.mode = Mode::rgb;
    if (into.pixels.bands == added.pixels.bands)
      into.pixels.dtype = image::common_type(into.pixels.dtype, added.pixels.dtype);
  }

  void make_room(Column& column, std::size_t count) const override { column.images.resize(count); }
  void read(Column& column, std::size_t place, const image::Source& value,
            const Reading& /*reading*/) const override {
    const Field& field = column.field;
    // Unlike a mask, a picture has no value that says "unknown".
    if (value.bytes.empty()) {
      throw DataError(
          "has no " + field.name +
          "; leave such samples out, with a Subset or in the source, or choose another label_field");
    }
    column.images[place] = image::decode(value, field.mode, field.pixels);
  }

  [[nodiscard]] bool moves() const override { return true; }
  void move(Column& column, std::size_t place, const transform::Geometry& geometry) const override {
    Image& picture = column.images[place];
    if (!geometry.is_still()) picture = geometry.moved(picture, 0);
  }

  [[nodiscard]] std::string text(const Column& column, const lumi_pack::Schema& /*schema*/) const override {
    return column.field.name;
  }
};

}  // namespace

const Kind& picture_kind() {
  static const PictureKind kind;
  return kind;
}

}  // namespace lumi_pack::sample
