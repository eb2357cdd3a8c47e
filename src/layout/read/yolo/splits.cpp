#include "layout/read/yolo/splits.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "io/messages/text.hpp"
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
  SplitBuilder(std::string name, const Request& request, Catalog& catalog)
      : name_(std::move(name)), root_(source_root(request.source)), catalog_(catalog) {}

  void add_folder(const FolderView& folder) {
    const std::vector<std::uint32_t> pictures = folder.pictures();
    entries_.insert(entries_.end(), pictures.begin(), pictures.end());
    // Repeated folders must not add up.
    if (entries_.size() > 2 * catalog_.listing.entries.size()) drop_repeats();
  }

  void add_list(std::uint32_t entry) {
    const TextFile list(catalog_, entry, max_list_bytes);
    PathFinder finder(catalog_.listing, root_, root_ / folder_prefix(list.name()));
    const std::vector<Line> lines = list.lines();
    if (lines.empty()) catalog_.warnings.push_back(list.name() + ": lists no picture");
    for (const Line& line : lines) {
      const std::string path = io::with_forward_slashes(unquoted(line.text));
      const std::optional<std::uint32_t> picture = is_picture(path) ? finder.file(path) : std::nullopt;
      if (picture) {
        entries_.push_back(*picture);
      } else if (!path.starts_with('#')) {
        catalog_.problems.push_back(
            {list.place(line.number), excerpt(line.text) + " is no picture in the source"});
      }
    }
  }

  void finish() {
    drop_repeats();
    repeats_.warn(fmt::format("named more than once for {}, and taken once", name_), "picture", catalog_);
    Split& split = split_named(name_, catalog_);
    split.samples.reserve(entries_.size());
    for (const std::uint32_t entry : entries_) split.samples.push_back({entry});
  }

 private:
  void drop_repeats() {
    if (!std::ranges::is_sorted(entries_)) std::ranges::sort(entries_);
    const auto repeat = std::ranges::adjacent_find(entries_);
    if (repeat == entries_.end()) return;
    const std::string& example = catalog_.listing.entries[*repeat].name;
    const auto end = std::unique(repeat, entries_.end());
    repeats_.add(example, entries_.end() - end);
    entries_.erase(end, entries_.end());
  }

  std::string name_;
  fs::path root_;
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

void add_named_splits(const YoloSettings& settings, const Request& request, Catalog& catalog) {
  PathFinder finder = finder_for(settings, request, catalog);
  bool any_found = false;
  for (const auto& [name, paths] : settings.splits) {
    SplitBuilder builder(name, request, catalog);
    for (const std::string& path : paths) {
      if (add_path(path, settings, finder, builder)) {
        any_found = true;
      } else {
        catalog.warnings.push_back(fmt::format("{}: the source has no pictures at {}, which is named for {}",
                                               settings.file, excerpt(path), name));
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

bool is_yolo_split_list(std::string_view path) {
  return extension(path) == "txt" && is_split_name(stem(path)) && !is_under(path, "labels");
}

// As Ultralytics' autosplit writes them.
bool is_autosplit_list(std::string_view path) {
  const std::string_view name = stem(path);
  return extension(path) == "txt" && name.starts_with("autosplit_") &&
         is_split_name(name.substr(name.find('_') + 1));
}

// Lists such as "train.txt", all in one folder.
void add_listed_splits(bool (*is_list)(std::string_view), const Request& request, Catalog& catalog) {
  std::optional<std::string_view> home;
  for (const std::uint32_t entry : shallowest_first(catalog.listing, is_list)) {
    const std::string& path = catalog.listing.entries[entry].name;
    const std::string name = split_name(stem(path).substr(stem(path).find('_') + 1));
    if ((home && folder_prefix(path) != home) || std::ranges::count(catalog.splits, name, &Split::name) > 0)
      continue;
    const TextFile list(catalog, entry, max_list_bytes);
    if (std::ranges::none_of(list.lines(), [](const Line& line) { return is_picture(unquoted(line.text)); }))
      continue;
    home = folder_prefix(path);
    SplitBuilder builder(name, request, catalog);
    builder.add_list(entry);
    builder.finish();
  }
}

void add_folder_splits(const Request& request, Catalog& catalog) {
  const FolderView top(catalog.listing);
  const std::vector<std::uint32_t> pictures = top.pictures();
  std::string_view prefix;
  std::string name;
  for (const std::uint32_t entry : pictures) {
    if (const std::string_view here = folder_prefix(top.path(entry)); here != prefix)
      name = split_in_path(prefix = here);
    if (!name.empty()) split_named(name, catalog).samples.push_back({entry});
  }
  if (catalog.splits.empty()) add_listed_splits(is_autosplit_list, request, catalog);
  if (!catalog.splits.empty()) return;
  Split& train = split_named("train", catalog);
  for (const std::uint32_t entry : pictures) train.samples.push_back({entry});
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

void add_yolo_splits(const YoloSettings& settings, const Request& request, Catalog& catalog) {
  if (!settings.splits.empty()) return add_named_splits(settings, request, catalog);
  add_listed_splits(is_yolo_split_list, request, catalog);
  if (catalog.splits.empty()) add_folder_splits(request, catalog);
}

std::string split_in_path(std::string_view path) {
  std::string letters(folder_prefix(path));
  std::ranges::replace_if(
      letters, [](char letter) { return letter == '_' || letter == '-' || (letter >= '0' && letter <= '9'); },
      '/');
  const std::vector<std::string_view> parts = path_parts(letters);
  const auto found = std::find_if(parts.rbegin(), parts.rend(), is_split_name);
  return found == parts.rend() ? "" : split_name(*found);
}

}  // namespace lumi_pack::layout
