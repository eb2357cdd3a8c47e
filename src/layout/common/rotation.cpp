#include "layout/common/rotation.hpp"

#include <algorithm>

#include "image/codecs/decode.hpp"
#include "layout/common/folder_view.hpp"
#include "layout/common/name_words.hpp"
#include "lumi_pack/error.hpp"
#include "sample/kind.hpp"

namespace lumi_pack::layout {
namespace {

constexpr std::size_t most_looks = 32;

// Cameras store pictures lying down, so it is the standing labels that can tell.
std::optional<sample::Frame> standing_frame(const Field& field, io::ByteSpan value) {
  const sample::Frame frame = sample::kind_of(field).frame(field, {.bytes = value}, false);
  return frame.height > frame.width ? std::optional(frame) : std::nullopt;
}

bool fits_only_upright(const Sample& sample, std::size_t place, const Catalog& catalog) try {
  const auto read = [&](std::uint32_t entry) {
    return catalog.tree->read(catalog.listing.entries[entry], image::max_file_bytes);
  };
  const Field& field = catalog.schema.fields[place];
  const auto frame = field.beside ? standing_frame(field, read(sample.file(place).value()))
                                  : standing_frame(field, io::as_bytes(sample.get(place)));
  if (!frame) return false;
  const io::Bytes picture = read(sample.entry);
  const Shape upright = image::probe(picture, true);
  return upright.width == frame->width && upright.height == frame->height &&
         image::probe(picture, false) != upright;
} catch (const Error&) {
  return false;  // Packing reports it.
}

}  // namespace

void settle_rotation(Catalog& catalog) {
  Schema& schema = catalog.schema;
  const auto field = std::ranges::find_if(schema.fields, [](const Field& each) {
    return each.type == FieldType::objects || each.type == FieldType::mask;
  });
  if (schema.upright || field == schema.fields.end()) return;
  const std::size_t place = field - schema.fields.begin();
  std::vector<const Sample*> telling;
  for (const Split& split : catalog.splits) {
    for (const Sample& sample : split.samples) {
      const std::string_view value = sample.get(place);
      const bool may_stand = !value.empty() && (field->beside || standing_frame(*field, io::as_bytes(value)));
      if (may_stand && is_one_of(extension(catalog.listing.entries[sample.entry].name), {"jpg", "jpeg"}))
        telling.push_back(&sample);
    }
  }
  const std::size_t looks = std::min(telling.size(), most_looks);
  for (std::size_t i = 0; i < looks && !schema.upright; ++i)
    schema.upright = fits_only_upright(*telling[i * telling.size() / looks], place, catalog);
  if (!schema.upright) return;
  std::string& text = catalog.description;
  text.resize(std::min(text.find("; EXIF rotation"), text.size()));
  text += "; EXIF rotation is applied, as the labels' sizes show";
}

}  // namespace lumi_pack::layout
