#include "pack/plan/sharding.hpp"

#include <algorithm>
#include <map>
#include <numeric>

#include "archive/writer.hpp"
#include "dataset/format/make_indexes.hpp"
#include "dataset/join/parts.hpp"
#include "dataset/stored/stored_pack.hpp"
#include "io/bytes/checksum.hpp"
#include "io/bytes/random.hpp"
#include "layout/training_split.hpp"

namespace lumi_pack::packing {
namespace {

// By default a split gets this many shards, so that reads go to several storage targets at once.
constexpr std::uint64_t wanted_shards = 16;
constexpr std::uint64_t least_default_bytes = 32 << 20;
constexpr std::uint64_t most_default_bytes = 1 << 30;
constexpr std::uint64_t header_bytes_per_file = 192;
// How much larger a photo's pixels are than its JPEG, as a guess: sharding opens no file.
constexpr std::uint64_t lossless_expansion = 8;

std::size_t shared_length(std::string_view a, std::string_view b) {
  return std::ranges::mismatch(a, b).in1 - a.begin();
}

void sort_by_pile(std::vector<std::uint32_t>& members, std::span<const archive::Entry> entries,
                  const Spool& spool) {
  std::vector<std::uint32_t> piles;
  piles.reserve(entries.size());
  for (const archive::Entry& entry : entries) piles.push_back(spool.pile_of(entry));
  std::map<std::uint32_t, std::vector<std::uint32_t>> by_pile;
  for (const std::uint32_t entry : members) by_pile[piles[entry]].push_back(entry);
  members.clear();
  for (const auto& [pile, some] : by_pile) members.insert(members.end(), some.begin(), some.end());
}

// Each entry goes to the first split that it is a sample of, or else to the split whose folder is nearest.
// It notes in `header` which splits are stored in a random order.
std::vector<std::vector<std::uint32_t>> entries_by_split(const layout::Catalog& catalog, const Spool* spool,
                                                         const dataset::Header* base,
                                                         dataset::Header& header) {
  std::vector<std::string> shuffled;
  const std::vector<archive::Entry>& entries = catalog.listing.entries;
  std::vector<bool> placed(entries.size());
  std::vector<std::vector<std::uint32_t>> by_split;
  std::vector<std::string_view> folders;
  for (const layout::Split& split : catalog.splits) {
    std::vector<std::uint32_t>& members = by_split.emplace_back();
    members.reserve(split.samples.size());
    std::string_view folder = entries[split.samples.at(0).entry].name;
    for (const layout::Sample& sample : split.samples) {
      folder = folder.substr(0, shared_length(folder, entries[sample.entry].name));
      if (!placed[sample.entry]) members.push_back(sample.entry);
      placed[sample.entry] = true;
      for (const layout::Companion& companion : layout::companions_of(sample, catalog.schema))
        placed[companion.entry] = true;
    }
    folders.push_back(folder);
    const bool was_shuffled = base != nullptr && base->is_stored_shuffled(split.name);
    const bool is_only = base == nullptr && catalog.splits.size() == 1 &&
                         (spool == nullptr || spool->is_mixed(entries[split.samples[0].entry]));
    if (!was_shuffled && !layout::is_shuffled_split(split.name, is_only)) continue;
    io::Random{header.options.seed}.shuffle(members);
    if (spool != nullptr) sort_by_pile(members, entries, *spool);
    // Samples that an earlier split has too lie in that split's order.
    if (by_split.size() == 1 || members.size() == split.samples.size()) shuffled.push_back(split.name);
  }
  if (std::ranges::any_of(shuffled, [](const std::string& name) { return name != "train"; }))
    header.shuffled_splits = shuffled;
  for (std::uint32_t entry = 0; entry < entries.size(); ++entry) {
    if (placed[entry]) continue;
    const auto nearness = [&](std::string_view folder) { return shared_length(folder, entries[entry].name); };
    by_split[std::ranges::max_element(folders, {}, nearness) - folders.begin()].push_back(entry);
  }
  return by_split;
}

// A counting sort by entry.
void find_roles(Sharding& sharding) {
  const std::vector<layout::Split>& splits = sharding.catalog.splits;
  std::vector<std::uint32_t> next(sharding.catalog.listing.entries.size() + 1);
  for (const layout::Split& split : splits) {
    for (const layout::Sample& sample : split.samples) ++next[sample.entry + 1];
  }
  std::partial_sum(next.begin(), next.end(), next.begin());
  sharding.first_roles = next;
  sharding.roles.resize(next.back());
  for (std::uint32_t split = 0; split < splits.size(); ++split) {
    for (std::uint32_t place = 0; place < splits[split].samples.size(); ++place) {
      sharding.roles[next[splits[split].samples[place].entry]++] = {split, place};
    }
  }
}

// An upper bound, unless pictures are encoded anew.
std::uint64_t stored_bytes(const Sharding& sharding, std::uint32_t number) {
  const archive::Entry& entry = sharding.catalog.listing.entries[number];
  const dataset::StoredOptions& options = sharding.header.options;
  std::uint64_t bytes = entry.size;
  if (const auto roles = sharding.roles_of(number);
      !roles.empty() && !sharding.catalog.splits[roles[0].split].raw_shape) {
    const bool lossless =
        options.encode != "keep" && options.encode != "jpeg" && options.encode != "seekable";
    const std::uint64_t shrunk_pixels = std::uint64_t{4} * options.resize * options.resize;
    if (lossless) bytes *= lossless_expansion;
    if (options.resize > 0)
      bytes = std::min(bytes, lossless ? shrunk_pixels : shrunk_pixels / lossless_expansion);
    bytes += bytes / seek_table_share;
  }
  for (const layout::Companion& companion : sharding.companions_of(number))
    bytes += stored_bytes(sharding, companion.entry);
  return bytes + header_bytes_per_file + 3 * entry.name.size();
}

// Into the fewest shards that the size allows, about equally full.
void cut_into_shards(Sharding& sharding, std::string_view split, std::span<const std::uint32_t> members,
                     std::span<const std::uint64_t> entry_bytes) {
  std::uint64_t total = 0;
  for (const std::uint32_t entry : members) total += entry_bytes[entry];
  const dataset::StoredOptions& options = sharding.header.options;
  const std::uint64_t tasks = sharding.header.piece ? sharding.header.piece->tasks : 1;
  const std::uint64_t limit = options.shard_bytes > 0 ? options.shard_bytes
                                                      : std::clamp(total * tasks / wanted_shards,
                                                                   least_default_bytes, most_default_bytes);
  std::uint64_t share = 0;
  std::uint64_t filled = 0;
  std::size_t count = 0;
  for (std::size_t i = 0; i < members.size(); ++i) {
    if (filled >= share || filled + entry_bytes[members[i]] > limit) {
      sharding.shards.push_back({dataset::shard_name(split, count++, archive::format_named(options.format))});
      share = total / ((total + limit - 1) / limit);
      filled = 0;
    }
    sharding.shards.back().entries.push_back(members[i]);
    filled += entry_bytes[members[i]];
    total -= entry_bytes[members[i]];
  }
}

void identify(Sharding& sharding) {
  io::Hasher hasher;
  hasher.add_string(dataset::to_json(sharding.header));
  hasher.add_number(sharding.one_file);
  for (const layout::Split& split : sharding.catalog.splits) {
    hasher.add_number(split.samples.size());
    for (const layout::Sample& sample : split.samples) {
      hasher.add_number(sample.entry);
      hasher.add_number(sample.label);
      hasher.add_number(sample.values.size());
      for (const std::string& value : sample.values) hasher.add_string(value);
    }
  }
  sharding.work = work_for_files(hasher, sharding.catalog.listing);
  sharding.header.plan = sharding.work.plan;
}

}  // namespace

Work work_for_files(io::Hasher& hasher, const archive::Listing& listing) {
  for (const archive::Entry& entry : listing.entries) {
    hasher.add_string(entry.name);
    hasher.add_number(entry.size);
  }
  Work work{.plan = hasher.value()};
  for (const archive::Entry& entry : listing.entries) {
    hasher.add_number(entry.mtime_ns);
    work.newest_mtime_ns = std::max(work.newest_mtime_ns, entry.mtime_ns);
  }
  work.stamp = hasher.value();
  return work;
}

std::vector<std::string> Sharding::file_names() const {
  std::vector<std::string> names{dataset::other_files_name(header)};
  for (const PlannedShard& shard : shards) names.push_back(shard.name);
  for (const std::string& split : header.splits) names.push_back(dataset::index_name(header, split));
  return names;
}

std::span<const Role> Sharding::roles_of(std::uint32_t entry) const {
  return std::span(roles).subspan(first_roles[entry], first_roles[entry + 1] - first_roles[entry]);
}

std::vector<layout::Companion> Sharding::companions_of(std::uint32_t entry) const {
  std::vector<layout::Companion> found;
  for (const Role& role : roles_of(entry)) {
    for (const layout::Companion& companion : layout::companions_of(sample(role), catalog.schema)) {
      if (std::ranges::count(found, companion.entry, &layout::Companion::entry) == 0)
        found.push_back(companion);
    }
  }
  return found;
}

Sharding plan_shards(layout::Catalog catalog, const ShardingOptions& how) {
  Sharding sharding{.catalog = std::move(catalog), .one_file = how.one_file, .spool = how.spool};
  const dataset::StoredOptions& options = how.stored;
  const std::vector<layout::Split>& splits = sharding.catalog.splits;
  sharding.header = {.options = options,
                     .schema = sharding.catalog.schema,
                     .originals = how.originals && sharding.catalog.schema.layout != "hdf5" &&
                                  options.resize == 0 && options.encode == "keep",
                     .empty_folders = sharding.catalog.listing.empty_folders,
                     .unlisted_files = sharding.catalog.listing.problems.size()};
  for (const layout::Split& split : splits) sharding.header.splits.push_back(split.name);
  sharding.header.piece = how.piece;
  find_roles(sharding);

  const auto by_split = entries_by_split(sharding.catalog, how.spool.get(), how.before, sharding.header);
  if (how.before != nullptr) dataset::follow(*how.before, sharding.header);
  if (how.one_file) {
    PlannedShard& shard = sharding.shards.emplace_back(PlannedShard{"all"});
    for (const auto& members : by_split)
      shard.entries.insert(shard.entries.end(), members.begin(), members.end());
    std::ranges::stable_partition(shard.entries,
                                  [&](std::uint32_t entry) { return !sharding.roles_of(entry).empty(); });
  } else {
    // In the listing's order, where neighbours share the processor's cache, and not in the shuffled one.
    std::vector<std::uint64_t> entry_bytes(sharding.catalog.listing.entries.size());
    for (std::uint32_t entry = 0; entry < entry_bytes.size(); ++entry)
      entry_bytes[entry] = stored_bytes(sharding, entry);
    for (std::size_t split = 0; split < splits.size(); ++split)
      cut_into_shards(sharding, splits[split].name + dataset::part_suffix(sharding.header), by_split[split],
                      entry_bytes);
  }
  for (PlannedShard& shard : sharding.shards) {
    for (const std::uint32_t entry : shard.entries)
      shard.source_bytes += sharding.catalog.listing.entries[entry].size;
  }
  sharding.header.shard_count = sharding.header.first_shard() + sharding.shards.size();
  identify(sharding);
  return sharding;
}

}  // namespace lumi_pack::packing
