// Tars whose members share a key, which is the name up to its first dot: "0001.jpg", "0001.cls" and
// "0001.txt".
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "io/messages/naming.hpp"
#include "io/messages/text.hpp"
#include "io/threads/parallel.hpp"
#include "layout/common/classes.hpp"
#include "layout/common/name_words.hpp"
#include "layout/common/placing.hpp"
#include "layout/common/text_file.hpp"
#include "layout/common/values.hpp"
#include "layout/read/masks/meaning.hpp"

namespace lumi_pack::layout {
namespace {

constexpr std::size_t max_fields = 64;

struct Group {
  std::uint32_t picture = 0;
  std::map<std::string, std::uint32_t> members;  // The others, by their endings.
};

bool is_tar(std::string_view name) {
  const std::string ending = io::lower(name.substr(archive::archive_stem(name).size()));
  return ending.size() < name.size() && ending.starts_with(".t");
}

// The address of a file in an inner archive has that archive's ending.
bool lies_in_tar(const archive::Entry& entry, const Request& request) {
  const std::size_t mark = entry.address.rfind(":.");
  return mark == std::string::npos ? !entry.address.empty() && is_tar(request.source.native())
                                   : io::lower(entry.address.substr(mark + 2, 1)) == "t";
}

bool is_class(std::string_view ending) { return is_one_of(ending, {"cls", "cls.txt", "class"}); }

bool is_mask(std::string_view ending) {
  return is_picture(ending) && std::ranges::any_of(name_words(ending), is_mask_word);
}

std::vector<Group> find_groups(const archive::Listing& listing) {
  std::vector<Group> groups;
  for (std::uint32_t first = 0, last = 0; first < listing.entries.size(); first = last) {
    const std::string& name = listing.entries[first].name;
    const std::string_view key =
        std::string_view(name).substr(0, name.find('.', folder_prefix(name).size()) + 1);
    Group group;
    std::optional<std::string> picture;
    for (last = first + key.empty();
         !key.empty() && last < listing.entries.size() && listing.entries[last].name.starts_with(key);
         ++last) {
      const std::string ending = io::lower(listing.entries[last].name.substr(key.size()));
      if (ending.find('/') != std::string::npos) continue;
      group.members[ending] = last;
      const auto rank = [](const std::string& each) {
        return std::pair(!is_mask(each), each.find('.') == std::string::npos);
      };
      if (is_picture('.' + ending) && (!picture || rank(ending) > rank(*picture))) picture = ending;
    }
    if (!picture) continue;
    group.picture = group.members.extract(*picture).mapped();
    groups.push_back(std::move(group));
  }
  return groups;
}

// Whether the "classes" are the tars themselves, as "train-0001" and "00002" are.
bool are_shards(const std::vector<std::string>& folders) {
  return std::ranges::all_of(folders, [](const std::string& name) {
    const std::size_t last = name.find_last_not_of("0123456789");
    if (last == std::string::npos) return name.size() >= 5;
    return name.size() - last > 3 && (name[last] == '-' || name[last] == '_') && !name.starts_with("class");
  });
}

void read_classes(const std::vector<Group>& groups, Labelled& labelled, const Request& request,
                  Catalog& catalog) {
  std::vector<std::string> names(groups.size());
  std::vector<std::optional<Problem>> problems(groups.size());
  const auto work = [&](std::size_t i) {
    for (const auto& [ending, entry] : groups[i].members) {
      if (!is_class(ending)) continue;
      try {
        names[i] = trimmed(TextFile(catalog, entry, 4096).text());
      } catch (const Error& error) {
        const std::string& file = catalog.listing.entries[entry].name;
        problems[i] = {file, io::cause_of(error, file)};
      }
      if (names[i] == "-1") names[i].clear();
    }
  };
  io::parallel_for(groups.size(), request.options.tree.threads, work, [&] {
    if (request.options.tree.tick) request.options.tree.tick(catalog.listing.entries.size());
  });
  std::set<std::string> distinct(names.begin(), names.end());
  distinct.erase("");
  const NamedClasses classes(distinct, request, catalog);
  for (std::size_t i = 0; i < groups.size(); ++i) {
    if (!names[i].empty()) labelled.items[i].sample.label = classes[names[i]];
    if (!problems[i]) continue;
    catalog.problems.push_back(*problems[i]);
    labelled.unusable.push_back(groups[i].picture);
  }
}

std::optional<Finding> read_webdataset(const Request& request, Clues& clues, Catalog& catalog) {
  const std::vector<archive::Entry>& entries = catalog.listing.entries;
  const bool is_told = request.options.layout == webdataset_layout.name;
  const auto is_sign = [&](const archive::Entry& entry) {
    return entry.name.ends_with(".cls") || lies_in_tar(entry, request);
  };
  if (!request.options.labels.empty() || (!is_told && std::ranges::none_of(entries, is_sign)))
    return std::nullopt;
  const std::vector<Group> groups = find_groups(catalog.listing);
  std::map<std::string, std::uint64_t> counts;
  for (const Group& group : groups) {
    for (const auto& [ending, entry] : group.members) ++counts[ending];
  }
  const auto is_common = [&](const auto& item) { return 2 * item.second >= groups.size(); };
  const auto is_usual = [&](const auto& item) {
    return is_common(item) && (is_class(item.first) || is_mask(item.first) ||
                               is_one_of(extension('.' + item.first), {"txt", "json", "npy"}));
  };
  const bool has_members = std::ranges::any_of(counts, is_usual);
  const bool has_shards = clues.folders.schema.classes.size() > 1 && are_shards(clues.folders.schema.classes);
  if (groups.empty() || !(is_told || has_members || has_shards)) return std::nullopt;

  Schema& schema = catalog.schema;
  std::optional<std::string> mask;
  for (const auto& [ending, count] : counts) {
    if (!mask && is_mask(ending) && request.options.label_field.empty()) {
      mask = ending;
    } else if (!is_class(ending) && (counts.size() <= max_fields || 2 * count >= groups.size())) {
      schema.add({ending, type_of_file('.' + ending), 0, true});
    }
  }
  const bool has_classes = std::ranges::any_of(counts, [](const auto& item) { return is_class(item.first); });
  if (!has_classes && !mask && counts.contains("txt")) schema.label = schema.place("txt");
  if (const std::string& chosen = request.options.label_field; !chosen.empty() && !is_class(chosen))
    schema.label = schema.place(chosen);
  if (mask) schema.add_own(FieldType::mask);

  Labelled labelled;
  const std::string own_split(
      is_tar(request.source.native()) ? split_of_name(request.source.filename().native()) : "");
  for (const Group& group : groups) {
    Sample sample{group.picture};
    for (std::size_t i = 1; i < schema.fields.size(); ++i) {
      const auto member = group.members.find(schema.fields[i].own ? *mask : schema.fields[i].name);
      if (member != group.members.end()) sample.set_file(i, member->second);
    }
    for (const auto& [ending, entry] : group.members)
      labelled.no_samples.push_back(entry), catalog.label_files.push_back(entry);
    labelled.items.push_back(
        {std::move(sample), clues.pictures().split_of(group.picture).empty() ? own_split : ""});
  }
  if (has_classes && schema.label == 0) read_classes(groups, labelled, request, catalog);
  Finding finding = place_samples(std::move(labelled), clues, catalog);
  finding.sign = "the names of files such as " + entries[groups[0].picture].name;
  // Tars of pictures alone are shards or classes, and a tar of class folders may have captions.
  const bool contradicts = has_classes && !clues.agrees_with_folders(catalog);
  finding.weight = contradicts || mask ? Finding::Weight::rival : Finding::Weight::adds_fields;
  if (!clues.has_classes && (has_classes || (schema.label != 0 && !mask)))
    finding.weight = Finding::Weight::rival;
  if (has_shards) finding.weight = has_members ? Finding::Weight::certain : Finding::Weight::doubtful;
  catalog.description = fmt::format("WebDataset samples{}{}: {}; EXIF rotation is ignored, as by webdataset",
                                    mask ? " with " + describe_masks(request, catalog) : "",
                                    in_splits(catalog), io::count_text(finding.labelled, "image"));
  return finding;
}

}  // namespace

const AnnotatedLayout webdataset_layout{"webdataset", read_webdataset};

}  // namespace lumi_pack::layout
