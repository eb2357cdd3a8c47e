#include <fmt/format.h>

#include <algorithm>

#include "image/codecs/decode.hpp"
#include "image/codecs/mask.hpp"
#include "io/messages/naming.hpp"
#include "pack/append/addition.hpp"
#include "sample/join.hpp"
#include "sample/pixel_formats.hpp"

namespace lumi_pack::packing {
namespace {

// Returns the place in `into` of each field of `added`.
std::vector<std::size_t> join_fields(sample::Schema& into, const sample::Schema& added) {
  if (!sample::is_same_field(into.fields[0], added.fields[0])) {
    throw UsageError(fmt::format("a sample begins with {} in the pack, and with {} in the source",
                                 into.fields[0].name, added.fields[0].name));
  }
  std::vector<std::size_t> places;
  for (const Field& field : added.fields) {
    const std::optional<std::size_t> found = into.find(field);
    if (!found && field.own && into.own_place() != 0) sample::require_same_label(into.own(), field);
    places.push_back(found ? *found : into.add(field));
    Field& known = into.fields[places.back()];
    const sample::Kind& kind = sample::kind_of(known);
    if (!sample::can_join(known, field)) {
      const bool may_be_gaps =
          known.type != field.type && sample::is_numeric(known.type) && sample::is_numeric(field.type);
      throw UsageError(
          fmt::format("the field {} is {} in the pack, and {} in the source{}. Give it the same type "
                      "or another name, or pack the old and the new files together",
                      field.name, kind.meaning(known), sample::kind_of(field).meaning(field),
                      may_be_gaps ? " (one empty cell can turn a column into floats)" : ""));
    }
    kind.join(known, field);
  }
  return places;
}

bool has_only_black_masks(const layout::Catalog& source, std::size_t field) {
  const auto is_black = [&](const layout::Sample& sample) {
    const std::optional<std::uint32_t> mask = sample.file(field);
    if (!mask) return true;
    const archive::Entry& entry = source.listing.entries[*mask];
    const io::Bytes file = source.tree->read(entry, image::max_file_bytes);
    const Image values = io::naming(entry.name, [&] { return image::mask_values(file, false); });
    return std::ranges::all_of(values.pixels, std::logical_not());
  };
  return std::ranges::all_of(source.splits, [&](const layout::Split& split) {
    return std::ranges::all_of(split.samples, is_black);
  });
}

// Whether masks are black and white was judged from the source alone. Black ones fit either kind.
void adopt_mask_formats(const sample::Schema& pack, layout::Catalog& source) {
  for (std::size_t place = 0; place < source.schema.fields.size(); ++place) {
    Field& field = source.schema.fields[place];
    const std::optional<std::size_t> found = pack.find(field);
    if (!found || field.type != FieldType::mask || pack.fields[*found].type != FieldType::mask) continue;
    const MaskFormat& known = pack.fields[*found].mask;
    if (field.mask.binary && !known.binary) {
      throw UsageError(
          "the pack's masks hold class numbers, and the source's are only black and white; if white means "
          "no class, append them together with some masks that have other numbers");
    }
    if (!known.binary || field.mask.binary || !has_only_black_masks(source, place)) continue;
    field.mask = known;
    if (field.own) source.schema.classes = pack.classes;
  }
}

void require_fit(const dataset::Manifest& pack, const layout::Catalog& source) {
  const sample::Schema& schema = pack.header.schema;
  for (const std::string& layout : {schema.layout, source.schema.layout}) {
    if (layout == "idx" || layout == "hdf5")
      throw UsageError(
          "samples from an array have no names to tell old from new; pack it apart, and use concat");
  }
  sample::require_same_label(schema.fields[schema.label], source.schema.fields[source.schema.label]);
  sample::require_same_stacks(schema, source.schema);
  // The usual cause is that SOURCE is one class's folder, and not the folder around it.
  for (const dataset::SplitIndex& split : pack.indexes.splits) {
    if (!schema.label_is(FieldType::mask) && !schema.classes.empty() && source.schema.classes.empty() &&
        split.info.unlabelled == 0 &&
        std::ranges::count(source.splits, split.info.name, &layout::Split::name) > 0) {
      throw UsageError(
          fmt::format("every picture in {} has a class, and the source has none; put its pictures "
                      "in class folders",
                      split.info.name));
    }
  }
}

}  // namespace

void adopt_labels(const dataset::Manifest& pack, layout::Catalog& source) {
  adopt_mask_formats(pack.header.schema, source);
  require_fit(pack, source);
  sample::Schema schema = pack.header.schema;
  // An older pack does not say whether its pictures are deep, unless storing them anew has made them photos.
  const bool is_unsettled = pack.header.version < dataset::first_version_with_pixel_formats &&
                            pack.header.options.resize == 0 &&
                            (pack.header.originals || pack.header.options.encode == "seekable");
  if (is_unsettled && source.schema.fields[0].mode == Mode::stored) {
    schema.fields[0].mode = Mode::stored;
    schema.fields[0].pixels = source.schema.fields[0].pixels;
  }
  const std::vector<std::size_t> places = join_fields(schema, source.schema);
  const sample::ClassNumbers numbers = sample::join_classes(schema, source.schema);
  for (layout::Split& split : source.splits) {
    for (layout::Sample& sample : split.samples) {
      io::naming(source.listing.entries[sample.entry].name, [&] {
        layout::Sample adopted{sample.entry, sample::renumbered(sample.label, numbers)};
        for (std::size_t i = 1; i <= sample.values.size(); ++i) {
          const Field& field = source.schema.fields[i];
          const std::string_view value = sample.get(i);
          if (value.empty()) continue;
          adopted.set(places[i], field.own ? sample::kind_of(field).renumbered(field, value, numbers)
                                           : std::string(value));
        }
        sample = std::move(adopted);
      });
    }
  }
  source.turned = schema.upright != source.schema.upright;
  source.schema = std::move(schema);
}

}  // namespace lumi_pack::packing
