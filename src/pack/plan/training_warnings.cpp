#include "pack/plan/training_warnings.hpp"

#include <algorithm>

#include "layout/layouts.hpp"
#include "layout/training_split.hpp"

namespace lumi_pack::packing {
namespace {

// Training cannot learn a class that only other splits have, and a misspelt folder is the usual cause.
layout::Tally untrained_classes(const layout::Catalog& source, std::size_t first) {
  const std::vector<std::string>& classes = source.schema.classes;
  std::vector<bool> trained(classes.size());
  bool labelled = false;
  for (const layout::Split& split : source.splits) {
    const bool trains = layout::is_training_split(split.name);
    for (const layout::Sample& sample : split.samples) {
      labelled |= sample.label >= 0;
      if (trains && sample.label >= 0) trained.at(sample.label) = true;
    }
  }
  layout::Tally untrained;
  for (std::size_t label = first; labelled && label < classes.size(); ++label) {
    if (!trained[label]) untrained.add(classes[label]);
  }
  return untrained;
}

}  // namespace

std::vector<std::string> training_warnings(const layout::Catalog& source, const dataset::Header* base) {
  const bool trains = std::ranges::any_of(source.splits, layout::is_training_split, &layout::Split::name) ||
                      (base != nullptr && std::ranges::any_of(base->splits, layout::is_training_split));
  layout::Catalog found;
  if (trains) {
    untrained_classes(source, base != nullptr ? base->schema.classes.size() : 0)
        .warn("numbered, but without a training picture", "class", found);
  } else if (base == nullptr &&
             !layout::is_shuffled_split(source.splits[0].name, source.splits.size() == 1)) {
    found.warnings.emplace_back("no split has train in its name, so none is shuffled by default");
  }
  return found.warnings;
}

}  // namespace lumi_pack::packing
