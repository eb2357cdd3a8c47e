#include "layout/read/table/class_folders.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "io/messages/text.hpp"
#include "layout/common/classes.hpp"
#include "layout/common/name_words.hpp"
#include "layout/common/text_file.hpp"
#include "layout/question.hpp"
#include "layout/training_split.hpp"

namespace lumi_pack::layout {
namespace {

// GTSRB's table has the class 7 for the folder "00007".
std::string class_key(const std::string& name) {
  const std::optional<int> number = is_digits(name) ? whole_number(name) : std::nullopt;
  return number ? std::to_string(*number) : io::composed(name);
}

// For each of `names` its place among `classes`, or -1. The same name wins. Another spelling counts only if
// it is the one such name, and there is one such class.
std::vector<std::int32_t> places_among(const std::vector<std::string>& names,
                                       const std::vector<std::string>& classes) {
  std::map<std::string_view, std::int32_t> by_name;
  std::multimap<std::string, std::int32_t> by_key;
  for (std::size_t place = 0; place < classes.size(); ++place) {
    by_name.emplace(classes[place], place);
    by_key.emplace(class_key(classes[place]), place);
  }
  std::map<std::string, int> spellings;
  for (const std::string& name : names) ++spellings[class_key(name)];
  std::vector<std::int32_t> places;
  for (const std::string& name : names) {
    const std::string key = class_key(name);
    if (const auto same = by_name.find(name); same != by_name.end()) {
      places.push_back(same->second);
    } else {
      places.push_back(by_key.count(key) == 1 && spellings[key] == 1 ? by_key.find(key)->second : -1);
    }
  }
  return places;
}

bool completes_folders(const Labelled& labelled, Clues& clues, const Catalog& catalog) {
  const bool gives_classes = catalog.schema.label == 0 && !catalog.schema.classes.empty();
  if (!clues.has_classes || !gives_classes || labelled.items.empty()) return false;
  return std::ranges::all_of(labelled.items, [&](const Labelled::Item& item) {
    const std::string_view name = catalog.listing.entries[item.sample.entry].name;
    const std::string_view split = item.split.empty() ? split_of_folders(name) : item.split.view();
    return !split.empty() && !is_training_split(split) && clues.folder_label(item.sample.entry) < 0;
  });
}

}  // namespace

void add_class_folders(Labelled& labelled, std::string_view table, Clues& clues, Catalog& catalog) {
  if (!completes_folders(labelled, clues, catalog)) return;
  const Request& request = clues.request;
  const std::vector<std::string>& folders = clues.folders.schema.classes;
  const std::vector<std::string>& classes = request.classes.empty() ? folders : request.classes;

  // A column of numbers has lost the zeros in front of them, so it cannot tell such folders apart.
  if (request.classes.empty() && std::ranges::all_of(catalog.schema.classes, is_digits))
    refuse_equal_numbers({folders.begin(), folders.end()}, request);
  const std::vector<std::int32_t> of_table = places_among(catalog.schema.classes, classes);
  for (Labelled::Item& item : labelled.items) {
    std::int32_t& label = item.sample.label;
    if (label >= 0 && of_table[label] < 0) {
      LayoutOptions without = request.options;
      without.labels.clear();
      without.label_field.clear();
      without.layout = without.match.empty() ? folders_layout_name : "auto";
      throw Question(fmt::format("{} has the class {}, but no class folder has that name. If it numbers the "
                                 "folders, list them in its order with --classes FILE",
                                 table, excerpt(catalog.schema.classes[label])),
                     {without});
    }
    if (label >= 0) label = of_table[label];
  }
  const std::vector<std::int32_t> of_folder = places_among(folders, classes);
  for (const Split& split : clues.folders.splits) {
    for (const Sample& sample : split.samples) {
      if (sample.label < 0) continue;
      if (of_folder[sample.label] < 0) {
        throw UsageError(fmt::format("{}: does not list the class {}; give every class a line",
                                     request.options.classes.string(), excerpt(folders[sample.label])));
      }
      labelled.items.push_back({{sample.entry, of_folder[sample.label]}, split.name});
    }
  }
  catalog.schema.classes = classes;
}

}  // namespace lumi_pack::layout
