#include <fmt/format.h>

#include <algorithm>

#include "dataset/join/join_labels.hpp"
#include "io/messages/naming.hpp"
#include "layout/common/values.hpp"
#include "pack/append/addition.hpp"

namespace lumi_pack::packing {
namespace {

// Returns the place in `into` of each field of `added`.
std::vector<std::size_t> join_fields(Schema& into, const Schema& added) {
  std::vector<std::size_t> places;
  for (const Field& field : added.fields) {
    places.push_back(std::ranges::find(into.fields, field.name, &Field::name) - into.fields.begin());
    if (places.back() == into.fields.size()) into.fields.push_back(field);
    if (const Field& known = into.fields[places.back()]; known != field) {
      throw UsageError(fmt::format("the field {} is {} in the pack, and {} in the source", field.name,
                                   layout::type_text(known), layout::type_text(field)));
    }
  }
  return places;
}

void require_fit(const dataset::Manifest& pack, const layout::Catalog& source) {
  const Schema& schema = pack.header.schema;
  for (const std::string& layout : {schema.layout, source.schema.layout}) {
    if (layout == "idx" || layout == "hdf5")
      throw UsageError(
          "samples from an array have no names to tell old from new; pack it apart, and use concat");
  }
  dataset::require_same_kind(schema, source.schema);
  if (schema.upright != source.schema.upright)
    throw UsageError("the labels of only one are for pictures that are turned upright");
  // The usual cause is that SOURCE is one class's folder, and not the folder around it.
  for (const dataset::SplitIndex& split : pack.indexes.splits) {
    if (!schema.masks && !schema.classes.empty() && source.schema.classes.empty() &&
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
  require_fit(pack, source);
  Schema schema = pack.header.schema;
  schema.polygon_parts |= source.schema.polygon_parts;
  const dataset::ClassNumbers numbers = dataset::join_classes(schema, source.schema);
  const std::vector<std::size_t> places = join_fields(schema, source.schema);
  for (layout::Split& split : source.splits) {
    for (layout::Sample& sample : split.samples) {
      io::naming(source.listing.entries[sample.entry].name, [&] {
        sample.label = dataset::renumbered(sample.label, numbers);
        sample.rows = dataset::renumbered(sample.rows, numbers);
        if (!sample.extras) return;
        // Several samples may share their extras.
        layout::Extras extras{std::vector<std::string>(schema.fields.size()),
                              dataset::renumbered(sample.extras->objects, source.schema, numbers),
                              sample.extras->mask};
        for (std::size_t i = 0; i < sample.extras->values.size(); ++i)
          extras.values[places[i]] = sample.extras->values[i];
        sample.extras = std::make_shared<layout::Extras>(std::move(extras));
      });
    }
  }
  source.schema = std::move(schema);
}

}  // namespace lumi_pack::packing
