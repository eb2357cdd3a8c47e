// Tells a YOLO dataset from class folders that happen to hold text files.
#include <algorithm>
#include <set>

#include "io/messages/text.hpp"
#include "layout/common/name_words.hpp"
#include "layout/read/yolo/paths.hpp"
#include "layout/read/yolo/search.hpp"

namespace lumi_pack::layout {
namespace {

constexpr int sniffed_files = 20;

// Whether it begins with a row of numbers, well formed or not, as a caption does not.
bool holds_numbers(const Catalog& catalog, std::uint32_t entry) {
  try {
    const TextFile file(catalog, entry, max_label_bytes);
    const std::vector<Line> lines = file.lines();
    if (lines.empty()) return false;
    std::string row(lines[0].text);
    std::ranges::replace_if(row, [](char letter) { return letter == ',' || letter == ';'; }, ' ');
    const std::vector<std::string_view> cells = words(row);
    return cells.size() >= 5 &&
           std::ranges::all_of(cells, [](std::string_view cell) { return number(cell).has_value(); });
  } catch (const Error&) {
    return false;
  }
}

// A label file that belongs to a picture. One outside a folder "labels" must hold numbers, unless
// `described`.
std::optional<std::uint32_t> find_any_label(const Catalog& catalog, bool described) {
  const FolderView top(catalog.listing);
  if (std::ranges::none_of(catalog.listing.entries, may_be_label, &archive::Entry::name)) return std::nullopt;
  int sniffed = 0;
  for (const std::uint32_t picture : top.pictures()) {
    const std::optional<std::uint32_t> label = find_label(top, top.path(picture));
    if (!label) continue;
    const bool beside = folder_prefix(top.path(*label)) == folder_prefix(top.path(picture));
    if (described || (!beside && is_under(top.path(*label), "labels"))) return label;
    if (catalog.listing.entries[*label].size == 0) continue;
    if (holds_numbers(catalog, *label)) return label;
    if (++sniffed == sniffed_files) break;
  }
  return std::nullopt;
}

// Whether pictures lie in several folders that could be classes.
bool has_class_like_folders(const FolderView& top) {
  std::set<std::string_view> names;
  for (const std::uint32_t entry : top.pictures()) {
    const std::string_view prefix = folder_prefix(top.path(entry));
    const std::string_view name = prefix.substr(folder_prefix(prefix.substr(0, prefix.size() - 1)).size());
    if (name.empty() || is_under(prefix, "images") || !split_of_folders(name).empty()) continue;
    if (names.insert(name); names.size() > 1) return true;
  }
  return false;
}

}  // namespace

std::optional<Evidence> detect_yolo(const Request&, const Catalog& catalog) {
  const FolderView top(catalog.listing);
  const std::vector<YoloSettings> datasets = find_settings(catalog).datasets;
  const auto described = std::ranges::find_if(datasets, [](const YoloSettings& settings) {
    return !settings.splits.empty() && (!settings.schema.classes.empty() || settings.class_count > 0);
  });
  const std::optional<std::uint32_t> label = find_any_label(catalog, described != datasets.end());
  if (described != datasets.end()) return Evidence{described->file, !label && has_class_like_folders(top)};
  if (!label) return std::nullopt;
  const bool named =
      !datasets.empty() || std::ranges::any_of(catalog.listing.entries, is_names_file, &archive::Entry::name);
  if (!named && is_under(top.path(*label), "annotations") && !is_under(top.path(*label), "labels")) {
    const FolderView folder(catalog.listing, std::string(folder_prefix(top.path(*label))));
    // Class folders may have boxes in a tree of the same folders, and then the folders are labels too.
    if (io::lower(folder.name()) != "annotations" && split_of_folders(folder.prefix()).empty())
      return Evidence{top.path(*label), true};
  }
  return Evidence{top.path(*label),
                  !named && !is_under(top.path(*label), "labels") && has_class_like_folders(top)};
}

}  // namespace lumi_pack::layout
