// A source may repeat files that the pack has: a folder that has grown, or a command that is run again. A
// name stands for one content and one label, so each such file is compared, and then left out.
#include <fmt/format.h>

#include <algorithm>

#include "dataset/format/field_columns.hpp"
#include "io/threads/parallel.hpp"
#include "pack/append/known_archives.hpp"
#include "pack/plan/scenes.hpp"
#include "pack/progress/meter.hpp"
#include "pack/write/prepare.hpp"

namespace lumi_pack::packing {
namespace {

[[noreturn]] void refuse_to_append(const std::string& name, std::string_view cause) {
  throw DataError(
      fmt::format("{}: {}; nothing was appended. Give the new file another name, leave it out, or pack anew",
                  name, cause));
}

void look_up(const dataset::FileTable& table, std::string_view split, const archive::Listing& listing,
             Known& known) {
  const auto first_from = [&](std::string_view name) {
    return std::ranges::lower_bound(listing.entries, name, {}, &archive::Entry::name_view);
  };
  const auto none = listing.entries.end();
  for (std::size_t row = 0; row < table.size(); ++row) {
    const std::string name = table.name(row);
    for (std::size_t slash = name.find('/'); slash != name.npos; slash = name.find('/', slash + 1)) {
      const std::string_view folder = std::string_view(name).substr(0, slash);
      if (const auto found = first_from(folder); found != none && found->name == folder)
        refuse_to_append(found->name, "is a folder in the pack");
    }
    if (const auto found = first_from(name + '/'); found != none && found->name.starts_with(name + '/'))
      refuse_to_append(name, "is a file in the pack, and a folder in the source");
    if (const auto found = first_from(name); found != none && found->name == name)
      known[found - listing.entries.begin()].push_back({&table, row, split});
  }
}

// A field that the source leaves out is no difference, unless it is the pack's own label. Nor is a
// table's row number, which changes as the table grows, or a tile's scene, which its name tells.
bool has_label(const Stored& stored, const layout::Sample& sample, const sample::Schema& schema) {
  if ((*stored.table)[stored.row].label != sample.label) return false;
  for (std::size_t i = 1; i < schema.fields.size(); ++i) {
    const Field& field = schema.fields[i];
    const std::string_view given = sample.get(i);
    if ((given.empty() && !field.own) || field.name == "row" || field.name == "row_") continue;
    if (field.name == "scene" && i == scene_field(schema)) continue;
    const std::string_view value = stored.table->named.get(dataset::column_of(field), stored.row);
    if (value.empty() != given.empty()) return false;
    if (!field.beside && !sample::kind_of(field).stands_for(value, given)) return false;
  }
  return true;
}

void compare(const Sharding& source, std::uint32_t entry, const Known& known, bool is_companion) {
  const io::ThinString& name = source.catalog.listing.entries[entry].name;
  const std::vector<Stored>& rows = known.at(entry);
  // What was encoded anew is compared as it would be stored, and a mask then with its picture.
  const bool originals = source.header.originals;
  if (is_companion && !originals) return;
  const bool was_sample = !rows[0].split.empty();
  const Prepared prepared =
      prepare(source, entry, !source.roles_of(entry).empty() && (!was_sample || !originals));
  const auto require_same = [&](const Prepared& file) {
    const io::ThinString& own_name = source.catalog.listing.entries[file.entry].name;
    if (file.outcome == Prepared::Outcome::unreadable) throw IoError(own_name + ": " + file.cause);
    const auto found = known.find(file.entry);
    if (found == known.end() ||
        (*found->second[0].table)[found->second[0].row].checksum != file.record.checksum)
      refuse_to_append(own_name, "is in the pack already, with other content");
  };
  if (!was_sample && prepared.outcome == Prepared::Outcome::unusable)
    return require_same(prepare(source, entry, false));
  require_same(prepared);
  std::ranges::for_each(prepared.companions, require_same);
  for (const Role& role : source.roles_of(entry)) {
    const std::string& split = source.catalog.splits[role.split].name;
    const auto stored = std::ranges::find(rows, split, &Stored::split);
    if (stored == rows.end())
      refuse_to_append(name, "is in the pack already, but not as a sample of " + split);
    if (!has_label(*stored, source.sample(role), source.catalog.schema))
      refuse_to_append(name, "is in the pack already, with another label");
  }
}

void drop(const Known& known, layout::Catalog& source) {
  std::vector<archive::Entry>& entries = source.listing.entries;
  std::vector<bool> needed(entries.size());
  for (layout::Split& split : source.splits) {
    std::erase_if(split.samples, [&](const layout::Sample& sample) { return known.contains(sample.entry); });
    // What lies beside a new picture is stored again, even if an old one has it too.
    for (const layout::Sample& sample : split.samples) {
      for (const auto& companion : layout::companions_of(sample, source.schema))
        needed[companion.entry] = true;
    }
  }
  std::erase_if(source.splits, [](const layout::Split& split) { return split.samples.empty(); });

  std::vector<std::uint32_t> places(entries.size());
  std::vector<archive::Entry> kept;
  for (std::uint32_t entry = 0; entry < entries.size(); ++entry) {
    places[entry] = kept.size();
    if (needed[entry] || !known.contains(entry)) kept.push_back(std::move(entries[entry]));
  }
  entries = std::move(kept);
  source.label_files.clear();
  for (layout::Split& split : source.splits) {
    for (layout::Sample& sample : split.samples) {
      sample.entry = places[sample.entry];
      for (const auto [field, entry] : layout::companions_of(sample, source.schema))
        sample.set_file(field, places[entry]);
    }
  }
}

}  // namespace

std::uint64_t drop_known_files(const dataset::StoredPack& pack, layout::Catalog& source,
                               const SourceArchives& archives, int threads, const ProgressHandler& progress) {
  const dataset::Manifest& manifest = pack.manifest();
  std::list<StoredTable> tables;
  for (const dataset::SplitIndex& split : manifest.indexes.splits) {
    for (const dataset::Part& part : split.parts())
      tables.push_back({pack.read_table(part), split.info.name});
  }
  for (const dataset::Part& part : manifest.indexes.other_parts()) tables.push_back({pack.read_table(part)});

  Sharding whole = plan_shards(std::move(source),
                               {.stored = manifest.header.options, .originals = manifest.header.originals});
  Known known = find_known_archives(tables, archives, whole, threads, progress);
  Known by_name;
  for (const auto& [files, split] : tables) look_up(files, split, whole.catalog.listing, by_name);
  known.merge(by_name);
  if (known.empty()) {
    source = std::move(whole.catalog);
    return 0;
  }

  std::vector<std::uint32_t> entries;
  std::vector<bool> is_companion(whole.catalog.listing.entries.size());
  for (const auto& [entry, rows] : known) {
    entries.push_back(entry);
    for (const auto& companion : whole.companions_of(entry)) is_companion[companion.entry] = true;
  }
  Meter meter(progress, "comparing", entries.size());
  io::parallel_for(entries.size(), threads, [&](std::size_t i) {
    compare(whole, entries[i], known, is_companion[entries[i]]);
    meter.add(1, 0);
  });
  meter.report();
  source = std::move(whole.catalog);
  drop(known, source);
  // Pictures whose labels cannot be read were counted when they were stored.
  for (const dataset::SplitIndex& index : manifest.indexes.splits) {
    const auto split = std::ranges::find(source.splits, index.info.name, &layout::Split::name);
    if (split != source.splits.end()) split->unusable -= std::min(split->unusable, index.info.unusable);
  }
  return known.size();
}

}  // namespace lumi_pack::packing
