// Labels in the names of files. A few shapes of name are tried, and one fits if it matches most pictures that
// are not for testing, and the text that it takes for the label repeats.
#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "layout/common/name_words.hpp"
#include "layout/propose/folders.hpp"
#include "layout/read/description/pattern.hpp"

namespace lumi_pack::layout {
namespace {

constexpr std::size_t max_tried_names = 20'000;
constexpr double least_share_named = 0.8;
constexpr std::size_t least_pictures_of_a_class = 2;

// The different texts for the pattern's first name. Empty unless they look like labels.
std::set<std::string> labels_in_names(const std::string& text, const std::vector<std::string_view>& names) {
  const Pattern pattern(text);
  std::set<std::string> labels;
  std::vector<std::string> values;
  std::size_t matched = 0;
  for (const std::string_view name : names) {
    if (!pattern.match(name, values)) continue;
    ++matched;
    labels.insert(values[0]);
  }
  const bool fits = labels.size() > 1 && matched >= least_pictures_of_a_class * labels.size() &&
                    static_cast<double>(matched) >= least_share_named * static_cast<double>(names.size());
  return fits ? labels : std::set<std::string>();
}

std::vector<std::string> shapes_of_names(char separator, const std::vector<std::string_view>& names) {
  const std::string_view example = names[names.size() / 2];
  std::vector<std::string> shapes;
  std::string numbers;
  std::size_t count = 0;
  for (std::size_t start = 0, end = 0; (end = stem(example).find(separator, start)) != std::string::npos &&
                                       is_digits(example.substr(start, end - start));
       start = end + 1)
    numbers += fmt::format("{{number{}:0-9}}{}", ++count, separator);
  constexpr std::size_t max_numbers = 8;
  if (count > 1 && count <= max_numbers) shapes.push_back(numbers + '*');
  shapes.push_back(fmt::format("{{label}}{}{{0-9}}.*", separator));
  shapes.push_back(fmt::format("{{label}}{}*.*", separator));
  shapes.push_back(fmt::format("*{}{{label}}.*", separator));
  return shapes;
}

}  // namespace

std::vector<Match> describe_names(const archive::Listing& listing) {
  std::vector<std::string_view> names;
  const std::vector<std::uint32_t> pictures = FolderView(listing).pictures();
  std::set<std::string_view> folders;
  // Runs of neighbours are taken, so that a class still repeats among them.
  constexpr std::size_t run = 100;
  const std::size_t every = 1 + pictures.size() / max_tried_names;
  for (std::size_t i = 0; i < pictures.size(); ++i) {
    const io::ThinString& path = listing.entries[pictures[i]].name;
    if (i / run % every != 0 || split_of_folders(path) == "test") continue;
    if (is_in_mask_folder(path) && extension(path) == "png") continue;
    names.push_back(file_name(path));
    folders.insert(folder_prefix(path));
  }
  if (names.empty()) return {};

  const bool is_one_folder = folders.size() == 1 && every == 1 && split_of_folders(*folders.begin()).empty();
  const std::string prefix = is_one_folder ? literal_pattern(*folders.begin()) : "**/";
  std::vector<Match> found;
  std::set<std::set<std::string>> seen{{}};
  for (const char separator : {'_', '.', '-', ' '}) {
    for (std::string& shape : shapes_of_names(separator, names)) {
      const std::set<std::string> labels = labels_in_names(shape, names);
      const bool is_numbering = shape.starts_with('*') && std::ranges::all_of(labels, is_digits);
      const bool has_label = shape.find("{label}") != std::string::npos;
      if (labels.empty() || is_numbering || (has_label && !seen.insert(labels).second)) continue;
      if (has_label && std::ranges::all_of(labels, is_split_name))
        shape.replace(shape.find("label"), 5, "split");
      found.push_back({prefix + shape});
      add_unlabelled_tests(found.back(), "*", listing);
    }
  }
  return found;
}

}  // namespace lumi_pack::layout
