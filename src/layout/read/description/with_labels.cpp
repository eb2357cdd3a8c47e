// `--labels` beside `--match`. The annotation gives the samples, their order and the label. The description
// gives their other fields, and the split wherever the annotation left a sample for training.
#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "layout/read/description/read.hpp"

namespace lumi_pack::layout {
namespace {

// Returns the new place of each described field, or 0 for one that is not taken over.
std::vector<std::size_t> take_over_fields(const Schema& described, Schema& schema) {
  const bool has_own_label = schema.own_place() != 0 || !schema.classes.empty();
  std::vector<std::size_t> places(described.fields.size());
  schema.fields[0] = described.fields[0];
  for (std::size_t place = 1; place < places.size(); ++place) {
    Field field = described.fields[place];
    if (field.type == FieldType::class_number) continue;
    field.own = field.own && !has_own_label;
    if (field.own) schema.classes = described.classes;
    // A column of the same name keeps it.
    while (schema.find(field)) field.name += '_';
    places[place] = schema.add(std::move(field));
  }
  if (schema.label == 0 && !has_own_label) schema.label = places[described.label];
  return places;
}

}  // namespace

void add_described_fields(const Catalog& described, std::size_t entries, Catalog& catalog) {
  const std::vector<std::size_t> places = take_over_fields(described.schema, catalog.schema);
  std::vector<std::pair<const Split*, const Sample*>> by_entry(entries);
  for (const Split& split : described.splits) {
    for (const Sample& sample : split.samples) by_entry[sample.entry] = {&split, &sample};
  }
  for (Split& split : std::exchange(catalog.splits, {})) {
    split_named(split.name, catalog).unusable += split.unusable;
    for (Sample& sample : split.samples) {
      const auto [own_split, own] = by_entry[sample.entry];
      if (own == nullptr) continue;
      for (std::size_t place = 1; place < places.size(); ++place) {
        if (places[place] != 0) sample.set(places[place], std::string(own->get(place)));
      }
      split_named(split.name == "train" ? own_split->name : split.name, catalog)
          .samples.push_back(std::move(sample));
    }
  }
  std::ranges::copy(described.problems, std::back_inserter(catalog.problems));
  for (const std::string& warning : described.warnings) {
    if (std::ranges::count(catalog.warnings, warning) == 0) catalog.warnings.push_back(warning);
  }
  catalog.description = fmt::format("{}, and {}", described.description, catalog.description);
}

}  // namespace lumi_pack::layout
