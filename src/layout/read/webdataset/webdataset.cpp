// Tars whose members share a key, which is the name up to its first dot: "0001.jpg", "0001.cls" and
// "0001.txt".
#include "layout/read/webdataset/webdataset.hpp"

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
#include "layout/question.hpp"
#include "layout/read/masks/meaning.hpp"

namespace lumi_pack::layout {
namespace {

constexpr std::size_t max_fields = 64;

struct Group {
  std::uint32_t picture = 0;
  std::map<std::string, std::uint32_t> members;  // The others, by their endings.
  std::vector<std::string> likeliest;            // The endings that are fittest to be the picture's.
  std::optional<std::uint32_t> twin;             // A member whose ending another has, in other letters.
};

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

// Of "0001.depth.png", "0001.png" and "0001.rgb.jpg", the first is the least fit to be the picture.
auto fitness_as_picture(const std::string& ending) {
  const auto says_picture = [](const std::string& word) {
    return is_one_of(word, {"image", "img", "rgb", "color", "colour", "photo", "input"});
  };
  const bool is_bare = ending.find('.') == std::string::npos;
  return std::tuple(!is_mask(ending), is_bare || std::ranges::any_of(name_words(ending), says_picture),
                    is_bare, is_bare && ending.starts_with("jp"));
}

// For --match: "left" of "left.jpg".
std::string field_name_of(const std::string& ending) {
  return is_class(ending) ? "label" : ending.substr(0, ending.find('.'));
}

[[noreturn]] void ask_for_picture(const Group& group, const Request& request, const Catalog& catalog) {
  std::vector<LayoutOptions> answers;
  for (const std::string& ending : group.likeliest) {
    LayoutOptions& answer = answers.emplace_back(request.options);
    answer.layout = "auto";
    answer.match = {"**/{id}." + ending};
    for (const auto& [other, entry] : group.members) {
      if (other != ending)
        answer.match.push_back(fmt::format("{}=**/{{id}}.{}", field_name_of(other), other));
    }
    if (ending != group.likeliest[0])
      answer.match.push_back(
          fmt::format("{}=**/{{id}}.{}", field_name_of(group.likeliest[0]), group.likeliest[0]));
  }
  throw Question(
      fmt::format("{} is one of several pictures of its sample", catalog.listing.entries[group.picture].name),
      answers);
}

std::vector<Group> find_groups(const archive::Listing& listing) {
  std::vector<Group> groups;
  for (std::uint32_t first = 0, last = 0; first < listing.entries.size(); first = last) {
    const std::string_view name = listing.entries[first].name;
    const std::string_view key = name.substr(0, name.find('.', folder_prefix(name).size()) + 1);
    Group group;
    for (last = first + key.empty();
         !key.empty() && last < listing.entries.size() && listing.entries[last].name.starts_with(key);
         ++last) {
      const std::string ending = io::lower(listing.entries[last].name.substr(key.size()));
      if (ending.find('/') != std::string::npos) continue;
      if (!group.members.try_emplace(ending, last).second) group.twin = last;
      if (!is_picture('.' + ending) || group.twin == last) continue;
      std::vector<std::string>& best = group.likeliest;
      if (!best.empty() && fitness_as_picture(ending) > fitness_as_picture(best[0])) best.clear();
      if (best.empty() || fitness_as_picture(ending) == fitness_as_picture(best[0])) best.push_back(ending);
    }
    if (group.likeliest.empty()) continue;
    group.picture = group.members.extract(group.likeliest[0]).mapped();
    groups.push_back(std::move(group));
  }
  return groups;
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
        const io::ThinString& file = catalog.listing.entries[entry].name;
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
  if (!request.options.labels.empty() || !(is_told || shows_webdataset(request, catalog)))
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
  const bool has_shards = are_shards(clues.folders.schema.classes);
  if (groups.empty() || !(is_told || has_members || has_shards)) return std::nullopt;

  const auto unclear =
      std::ranges::find_if(groups, [](const Group& group) { return group.likeliest.size() > 1; });
  if (unclear != groups.end() && (is_told || has_shards || !clues.has_classes))
    ask_for_picture(*unclear, request, catalog);

  Schema& schema = catalog.schema;
  Tally rare;
  std::optional<std::string> mask;
  for (const auto& [ending, count] : counts) {
    if (!mask && is_mask(ending) && request.options.label_field.empty()) {
      mask = ending;
    } else if (!is_class(ending) && (counts.size() <= max_fields || 2 * count >= groups.size())) {
      schema.add({ending, type_of_file('.' + ending), 0, true});
    } else if (!is_class(ending)) {
      rare.add(ending, count);
    }
  }
  rare.warn("stored, but no field, as few samples have its ending", "file", catalog);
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
    for (const auto& [ending, entry] : group.members) {
      labelled.no_samples.push_back(entry);
      catalog.label_files.push_back(entry);
    }
    if (group.twin) {
      catalog.problems.push_back(
          {entries[*group.twin].name, "differs from another file only in letter case"});
      labelled.unusable.push_back(group.picture);
    }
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

bool is_tar(std::string_view name) {
  const std::string ending = io::lower(name.substr(archive::archive_stem(name).size()));
  return ending.size() < name.size() && ending.starts_with(".t");
}

bool shows_webdataset(const Request& request, const Catalog& catalog) {
  return std::ranges::any_of(catalog.listing.entries, [&](const archive::Entry& entry) {
    return entry.name.ends_with(".cls") || lies_in_tar(entry, request);
  });
}

bool are_shards(const std::vector<std::string>& folders) {
  return folders.size() > 1 && std::ranges::all_of(folders, [](const std::string& name) {
           const std::size_t last = name.find_last_not_of("0123456789");
           if (last == std::string::npos) return name.size() >= 5;
           return name.size() - last > 3 && (name[last] == '-' || name[last] == '_') &&
                  !name.starts_with("class");
         });
}

const AnnotatedLayout webdataset_layout{"webdataset", read_webdataset};

}  // namespace lumi_pack::layout
