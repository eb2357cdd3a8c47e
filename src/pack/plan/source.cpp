#include "pack/plan/source.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "dataset/format/field_columns.hpp"
#include "dataset/stored/pack_tree.hpp"
#include "io/local/paths.hpp"
#include "pack/writer/tables.hpp"

namespace lumi_pack::packing {
namespace {

bool is_pack_source(const io::Location& source) { return source.present() && dataset::is_pack(source); }

layout::Catalog catalog_of_pack(const io::Location& source) {
  const auto tree = std::make_shared<dataset::PackTree>(std::make_shared<dataset::StoredPack>(source));
  const dataset::Manifest& manifest = tree->pack().manifest();
  layout::Catalog catalog{tree, tree->list_with_cut_samples(), manifest.header.schema};
  catalog.bbox_form = manifest.header.options.bbox_form;
  catalog.description = "a pack of " + manifest.header.options.format + " shards";
  if (source.is_folder()) {
    const std::vector<std::string> own = manifest.file_names();
    for (const std::string& name : source.names()) {
      if (name[0] == '.' || name == dataset::manifest_name || std::ranges::count(own, name) > 0) continue;
      catalog.listing.problems.push_back({name, "lies beside the pack that is being converted"});
    }
  }
  const std::vector<archive::Entry>& entries = catalog.listing.entries;
  const bool has_companions = std::ranges::count(catalog.schema.fields, true, &Field::beside) > 1;
  std::map<std::pair<std::uint32_t, std::uint64_t>, std::uint32_t> entries_by_place;
  for (std::uint32_t entry = 0; has_companions && entry < entries.size(); ++entry) {
    const dataset::Record record = dataset::PackTree::record_of(entries[entry]);
    // An empty file may have the offset of the next.
    entries_by_place[{record.shard, 2 * record.offset + (record.size > 0)}] = entry;
  }
  for (const dataset::SplitIndex& index : manifest.indexes.splits) {
    const dataset::FileTable table = tree->pack().read_samples(index);
    if (table.size() == 0) continue;
    layout::Split& split =
        catalog.splits.emplace_back(layout::Split{index.info.name, {}, index.info.unusable});
    if (dataset::is_cut_pixels(table.name(0), table[0])) split.raw_shape = table[0].shape;
    for (std::size_t id = 0; id < table.size(); ++id) {
      const auto entry = std::ranges::lower_bound(entries, table.name(id), {}, &archive::Entry::name_view);
      layout::Sample& sample = split.samples.emplace_back();
      sample = {static_cast<std::uint32_t>(entry - entries.begin()), table[id].label};
      dataset::get_values(table, id, catalog.schema, sample, [&](const dataset::Beside& file) {
        const auto found =
            entries_by_place.find({table[id].shard, 2 * (table[id].offset + file.offset) + (file.size > 0)});
        if (found == entries_by_place.end())
          throw DataError(entry->name + ": has a field that is out of range");
        return found->second;
      });
    }
  }
  return catalog;
}

void refuse_unscaled_objects(const layout::Catalog& catalog) {
  if (catalog.schema.own().type != FieldType::objects) return;
  for (const archive::Entry& entry : catalog.listing.entries) {
    if (!entry.name.ends_with(resized_sign_name)) continue;
    throw UsageError(
        fmt::format("{}: says that the pictures were shrunk, but not the coordinates in their label files; "
                    "pack the original source or the pack itself, or delete this file once the labels fit",
                    entry.name));
  }
}

}  // namespace

layout::Catalog read_source(const std::filesystem::path& source, const layout::LayoutOptions& options,
                            const std::function<layout::Catalog(layout::Catalog)>& read) {
  const bool is_pack = is_pack_source(source);
  if (is_pack && !options.flags().empty()) {
    const bool has_originals = dataset::read_manifest(source).header.originals;
    throw UsageError(fmt::format("{}: is a pack, whose labels are kept; {} to use{}", source.string(),
                                 has_originals ? "unpack it" : "pack its source again", options.flags()));
  }
  if (is_pack) return catalog_of_pack(source);
  layout::Catalog catalog = layout::list_source(source, options);
  const bool is_told = !options.flags().empty();
  if (!is_told && io::present(source / sign_name) && has_parts(catalog.listing))
    return read_parts(catalog.tree, std::move(catalog.listing));
  catalog = read ? read(std::move(catalog)) : layout::read_listed(source, options, std::move(catalog));
  refuse_unscaled_objects(catalog);
  return !is_told && has_parts(catalog.listing) ? read_parts(catalog.tree, std::move(catalog.listing))
                                                : std::move(catalog);
}

std::shared_ptr<const archive::Tree> reopen_source(const std::filesystem::path& source,
                                                   const archive::TreeOptions& options) {
  if (!is_pack_source(source)) return layout::reopen_tree(source, options);
  return std::make_shared<dataset::PackTree>(std::make_shared<dataset::StoredPack>(source));
}

std::optional<dataset::Header> header_of_source(const std::filesystem::path& source) {
  if (!is_pack_source(source)) return std::nullopt;
  return dataset::read_manifest(source).header;
}

}  // namespace lumi_pack::packing
