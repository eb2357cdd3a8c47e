// Class folders that are not all at one depth below the splits. A list of the classes shows which folders
// they are.
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "io/messages/text.hpp"
#include "layout/common/classes.hpp"
#include "layout/common/name_words.hpp"
#include "layout/common/placing.hpp"
#include "layout/common/text_file.hpp"
#include "layout/read/class_folders/class_folders.hpp"

namespace lumi_pack::layout {
namespace {

// Places365 lists a class as "/a/alley 4".
std::string as_path(std::string_view line) {
  if (line.starts_with('/') && is_digits(line.substr(line.rfind(' ') + 1)))
    line = trimmed(line.substr(0, line.rfind(' ')));
  std::string path = io::with_forward_slashes(line);
  path.erase(0, path.find_first_not_of('/'));
  return io::composed(path.erase(path.find_last_not_of('/') + 1));
}

struct ListedPlace {
  std::int32_t label = -1;
  std::string split;
};

// The longest listed run of folders is the class, and the innermost other that sounds so is the split.
ListedPlace place_of(std::string_view prefix,
                     const std::map<std::string, std::int32_t, std::less<>>& labels) {
  const std::string path = io::composed(prefix);
  const std::vector<std::string_view> parts = path_parts(path);
  ListedPlace place;
  std::size_t first = 0;
  std::size_t count = 0;
  for (std::size_t from = 0; from < parts.size(); ++from) {
    for (std::size_t to = from + count; to < parts.size(); ++to) {
      const auto found = labels.find(std::string_view(parts[from].begin(), parts[to].end()));
      if (found != labels.end()) place.label = found->second, first = from, count = to + 1 - from;
    }
  }
  for (std::size_t i = 0; i < parts.size(); ++i) {
    if ((i < first || i >= first + count) && sounds_like_split(parts[i])) place.split = split_name(parts[i]);
  }
  if (place.split.empty() && place.label < 0 && !parts.empty()) place.split = parts[0];
  return place;
}

}  // namespace

bool read_listed_folders(const FolderView& root, const std::vector<std::string>& classes,
                         const Request& request, Catalog& catalog) {
  std::map<std::string, std::int32_t, std::less<>> labels;
  std::vector<std::string> names;
  for (const std::string& line : classes) {
    if (!labels.emplace(names.emplace_back(as_path(line)), labels.size()).second) return false;
  }
  Catalog found;
  std::optional<std::string_view> prefix;
  ListedPlace place;
  bool has_splits = false;
  for (const std::uint32_t entry : root.pictures()) {
    const std::string_view here = folder_prefix(root.path(entry)).substr(root.prefix().size());
    if (here.empty()) continue;
    if (here != prefix) place = place_of(prefix.emplace(here), labels);
    has_splits |= place.label >= 0 && !place.split.empty();
    split_named(place.split.empty() ? "train" : place.split, found).samples.push_back({entry, place.label});
  }
  bool has_labels = false;
  for (Split& split : found.splits) {
    const auto is_labelled = [](const Sample& sample) { return sample.label >= 0; };
    const auto labelled = std::ranges::count_if(split.samples, is_labelled);
    // Anything else is more likely a class that the list lacks.
    std::set<std::string_view> folders;
    for (const Sample& sample : split.samples) folders.insert(folder_prefix(root.path(sample.entry)));
    const bool is_plain_split =
        labelled == 0 && folders.size() == 1 && (has_splits || sounds_like_split(split.name));
    if (labelled < std::ssize(split.samples) && !is_plain_split) return false;
    has_labels |= labelled > 0;
    sort_by_folder(split.samples, catalog.listing);
  }
  if (!has_labels) return false;
  catalog.splits = std::move(found.splits);
  catalog.schema.classes = std::move(names);
  warn_of_other_pictures(catalog);
  catalog.description =
      fmt::format("class folders{}{}", request.classes.empty() ? "" : " as listed", in_splits(catalog));
  return true;
}

}  // namespace lumi_pack::layout
