#include "layout/read/yolo/splits.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "io/messages/text.hpp"
#include "layout/common/name_words.hpp"
#include "layout/read/yolo/paths.hpp"
#include "layout/read/yolo/search.hpp"

namespace lumi_pack::layout {
namespace {

namespace fs = std::filesystem;

PathFinder finder_for(const YoloSettings& settings, const Request& request, const Catalog& catalog) {
  const fs::path root = source_root(request.source);
  const fs::path file = is_yolo_settings(request.source) ? request.source : root / settings.file;
  return {catalog.listing, root, file.parent_path()};
}

// Gathers the pictures of one split.
class SplitBuilder {
 public:
  SplitBuilder(std::string name, const Request& request, Labelled& labelled, Catalog& catalog)
      : name_(std::move(name)), root_(source_root(request.source)), labelled_(labelled), catalog_(catalog) {}

  void add_folder(const FolderView& folder) {
    const std::vector<std::uint32_t> pictures = folder.pictures();
    entries_.insert(entries_.end(), pictures.begin(), pictures.end());
    // Repeated folders must not add up.
    if (entries_.size() > 2 * catalog_.listing.entries.size()) drop_repeats();
  }

  void add_list(std::uint32_t entry) {
    const TextFile list(catalog_, entry, max_list_bytes);
    catalog_.label_files.push_back(entry);
    PathFinder finder(catalog_.listing, root_, root_ / folder_prefix(list.name()));
    const std::vector<Line> lines = list.lines();
    if (lines.empty()) catalog_.warnings.push_back(list.name() + ": lists no picture");
    for (const Line& line : lines) {
      const std::string path = io::with_forward_slashes(unquoted(line.text));
      const std::optional<std::uint32_t> picture = is_picture(path) ? finder.file(path) : std::nullopt;
      if (picture) {
        entries_.push_back(*picture);
      } else if (!path.starts_with('#')) {
        labelled_.orphans.push_back(
            {{list.place(line.number), excerpt(line.text) + " is no picture in the source"}, name_});
      }
    }
  }

  void finish() {
    drop_repeats();
    repeats_.warn(fmt::format("named more than once for {}, and taken once", name_), "picture", catalog_);
    for (const std::uint32_t entry : entries_) labelled_.items.push_back({{entry}, name_});
  }

 private:
  void drop_repeats() {
    if (!std::ranges::is_sorted(entries_)) std::ranges::sort(entries_);
    const auto repeat = std::ranges::adjacent_find(entries_);
    if (repeat == entries_.end()) return;
    const io::ThinString& example = catalog_.listing.entries[*repeat].name;
    const auto end = std::unique(repeat, entries_.end());
    repeats_.add(example, entries_.end() - end);
    entries_.erase(end, entries_.end());
  }

  std::string name_;
  fs::path root_;
  Labelled& labelled_;
  Catalog& catalog_;
  std::vector<std::uint32_t> entries_;
  Tally repeats_;
};

// Returns whether `written` names a list or a folder of pictures.
bool add_path(const std::string& written, const YoloSettings& settings, PathFinder& finder,
              SplitBuilder& builder) {
  for (const std::string& path : {(fs::path(settings.base) / written).string(), written}) {
    if (const auto list = finder.file(path)) {
      builder.add_list(*list);
      return true;
    }
    if (const std::optional<FolderView> folder = finder.picture_folder(path)) {
      builder.add_folder(*folder);
      return true;
    }
  }
  return false;
}

void add_named_splits(const YoloSettings& settings, const Request& request, Labelled& labelled,
                      Catalog& catalog) {
  PathFinder finder = finder_for(settings, request, catalog);
  bool any_found = false;
  for (const auto& [name, paths] : settings.splits) {
    SplitBuilder builder(name, request, labelled, catalog);
    for (const std::string& path : paths) {
      if (add_path(path, settings, finder, builder)) {
        any_found = true;
        continue;
      }
      const std::string cause =
          fmt::format("the source has no pictures at {}, which is named for {}", excerpt(path), name);
      if (name == "train") {
        catalog.problems.push_back({settings.file, cause});
      } else {
        catalog.warnings.push_back(fmt::format("{}: {}", settings.file, cause));
      }
    }
    builder.finish();
  }
  if (any_found) return;
  const auto train = settings.splits.find("train");
  const auto& [name, paths] = train != settings.splits.end() ? *train : *settings.splits.begin();
  throw DataError(
      fmt::format("{}: no pictures were found for any split, such as {} at {}; {}", settings.file, name,
                  excerpt(paths.front()),
                  is_yolo_settings(request.source)
                      ? "correct its paths"
                      : "correct its paths, or give this file as the source if they lead out of the folder"));
}

// A picture without a label file is a background. But a folder without any holds something else, unless it is
// a split's.
void add_labelled_folders(Labelled& labelled, const Catalog& catalog) {
  const FolderView top(catalog.listing);
  const std::vector<std::uint32_t> pictures = top.pictures();
  std::set<std::string_view> folders;
  for (const std::uint32_t picture : pictures) {
    const std::string_view folder = folder_prefix(top.path(picture));
    if (!folders.contains(folder) && find_label(top, top.path(picture))) folders.insert(folder);
  }
  for (const std::uint32_t picture : pictures) {
    const io::ThinString& path = top.path(picture);
    const bool is_among_labelled = folders.empty() || folders.contains(folder_prefix(path));
    if (is_among_labelled ||
        (!is_in_mask_folder(path) && (!split_of_folders(path).empty() || is_under(path, "images"))))
      labelled.items.push_back({{picture}});
  }
}

std::vector<std::string> described_classes(const YoloSettings& settings, const Request& request,
                                           const Catalog& catalog) {
  std::vector<std::string> names = settings.schema.classes;
  if (!settings.names_file.empty()) {
    const auto entry = finder_for(settings, request, catalog).file(settings.names_file);
    if (entry) names = read_names({catalog, *entry, max_table_bytes});
  }
  return names;
}

}  // namespace

std::vector<std::string> yolo_classes(const YoloSettings& settings, const Request& request,
                                      const Catalog& catalog) {
  std::vector<std::string> names = described_classes(settings, request, catalog);
  if (!request.classes.empty()) {
    if (names != request.classes && std::ranges::is_permutation(names, request.classes)) {
      throw UsageError(fmt::format(
          "{}: has the classes of {} in another order, but label files fix the numbers of YOLO classes",
          request.options.classes.string(), settings.file));
    }
    return request.classes;
  }
  if (names.empty()) names = find_names(catalog);
  if (names.empty()) return numbered_yolo_classes(settings.class_count);
  if (settings.class_count > 0 && std::ssize(names) != settings.class_count) {
    throw DataError(fmt::format("{}: says that there are {}, but {} named", settings.file,
                                io::count_text(settings.class_count, "class"),
                                names.size() == 1 ? "1 is" : io::count_text(names.size()) + " are"));
  }
  return names;
}

std::vector<std::string> numbered_yolo_classes(int count) {
  std::vector<std::string> names(count);
  for (int label = 0; label < count; ++label) names[label] = fmt::format("class_{}", label);
  return names;
}

Labelled yolo_pictures(const YoloSettings& settings, const Request& request, Catalog& catalog) {
  Labelled labelled{.is_declared = !settings.splits.empty()};
  if (labelled.is_declared) add_named_splits(settings, request, labelled, catalog);
  // --split may name pictures that the settings do not.
  if (!labelled.is_declared || !request.options.splits.empty()) {
    std::vector<bool> is_named(catalog.listing.entries.size());
    for (const Labelled::Item& item : labelled.items) is_named[item.sample.entry] = true;
    add_labelled_folders(labelled, catalog);
    std::erase_if(labelled.items,
                  [&](const auto& item) { return item.split.empty() && is_named[item.sample.entry]; });
  }
  return labelled;
}

}  // namespace lumi_pack::layout
