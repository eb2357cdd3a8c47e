#include "layout/common/raw_samples.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>

#include "layout/common/classes.hpp"
#include "layout/common/text_file.hpp"

namespace lumi_pack::layout {

void add_raw_splits(const std::vector<RawSplit>& splits, const Request& request, Catalog& catalog) {
  if (!request.options.splits.empty())
    throw UsageError(request.source.string() +
                     ": holds arrays, and --split needs files; lp.random_split divides it");
  const auto prefix_of = [](const RawSplit& split) { return fmt::format("{}{}/", raw_prefix, split.name); };
  std::vector<archive::Entry>& entries = catalog.listing.entries;
  for (const RawSplit& split : splits) {
    const std::string prefix = prefix_of(split);
    const std::uint32_t first = FolderView(catalog.listing, prefix).first();
    entries.insert(entries.begin() + first, split.labels.size(),
                   {"", split.shape.elements(), split.mtime_ns, split.address});
    for (std::size_t i = 0; i < split.labels.size(); ++i)
      entries[first + i].name = fmt::format("{}{:08}", prefix, i);
  }

  for (const RawSplit& raw : splits) {
    Split& split = split_named(raw.name, catalog);
    split.raw_shape = raw.shape;
    split.samples.reserve(raw.labels.size());
    std::uint32_t entry = FolderView(catalog.listing, prefix_of(raw)).first();
    for (const std::int64_t label : raw.labels) {
      split.samples.push_back(
          {entry++, static_cast<std::int32_t>(std::clamp<std::int64_t>(label, -1, INT32_MAX))});
    }
  }
  name_numbered_classes(request, catalog);
  const bool grey =
      std::ranges::all_of(splits, [](const RawSplit& split) { return split.shape.channels == 1; });
  catalog.schema.fields[0].mode = grey ? Mode::grey : Mode::rgb;
}

std::uint64_t raw_index(const archive::Entry& entry) {
  const std::optional<int> index = whole_number(file_name(entry.name));
  if (!index) throw DataError(entry.name + ": is no sample of this source");
  return *index;
}

}  // namespace lumi_pack::layout
