// Class folders as torchvision's ImageFolder reads them, with or without split folders above.
#include "layout/read/class_folders/class_folders.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "io/local/paths.hpp"
#include "io/messages/text.hpp"
#include "layout/common/classes.hpp"

namespace lumi_pack::layout {
namespace {

bool is_split(const FolderView& folder) { return is_split_name(folder.name()); }

bool is_listed(const FolderView& folder, const Request& request) {
  return std::ranges::count(request.classes, io::composed(folder.name()), io::composed) > 0;
}

// Whether the folders in `root` are splits and not classes, one of which may well be "train".
bool holds_splits(const FolderView& root, const Request& request) {
  const std::vector<FolderView> folders = root.picture_folders();
  const auto named = std::ranges::find_if(folders, is_split);
  const bool all_sound =
      folders.size() > 1 && std::ranges::all_of(folders, sounds_like_split, &FolderView::name);
  if (named == folders.end() && !all_sound) return false;
  if (!request.classes.empty()) {
    return !std::ranges::all_of(folders,
                                [&](const FolderView& folder) { return is_listed(folder, request); });
  }
  if (all_sound || folders.size() == 1 || std::ranges::count_if(folders, is_split) > 1) return true;
  if (named->has_loose_pictures()) return false;

  // One is named as a split and has folders. The others are splits if they have the same folders, or none.
  const auto agrees = [&](const FolderView& other) {
    return std::ranges::all_of(other.picture_folders(), [&](const FolderView& inner) {
      return named->folder(inner.name()).has_pictures();
    });
  };
  if (named->picture_folders().size() > 1 && std::ranges::all_of(folders, agrees) &&
      std::ranges::count_if(folders, &FolderView::has_loose_pictures) <= 1) {
    return true;
  }
  throw UsageError(fmt::format(
      "{}: \"{}\" and \"{}\" may be splits that hold class folders, or classes that hold subfolders; "
      "--classes FILE, with one class a line, decides",
      request.source.string(), named->name(), folders[named == folders.begin() ? 1 : 0].name()));
}

// Whether the only folder in `parent` is there to be a folder, as in "test/images" and "train/train".
bool is_filler(const FolderView& only, const FolderView& parent, const Request& request) {
  constexpr std::array<std::string_view, 4> fillers{"images", "unknown", "unlabeled", "unlabelled"};
  if (is_listed(only, request)) return false;
  return io::composed(only.name()) == io::composed(parent.name()) ||
         std::ranges::find(fillers, io::lower(only.name())) != fillers.end();
}

void add_pictures(const FolderView& folder, std::int32_t label, Split& split, const Catalog& catalog) {
  const std::size_t before = split.samples.size();
  for (const std::uint32_t entry : folder.pictures()) split.samples.push_back({entry, label});
  sort_by_folder(std::span(split.samples).subspan(before), catalog.listing);
}

void add_split(std::string name, FolderView folder, const Request& request, ClassNumbering& numbering,
               Catalog& catalog) {
  const std::vector<FolderView> inner = folder.folders();
  if (inner.size() == 1 && !folder.has_loose_pictures() && is_filler(inner[0], folder, request))
    folder = inner[0];

  if (std::ranges::find(catalog.splits, name, &Split::name) != catalog.splits.end()) {
    throw DataError(fmt::format("{}: is the second folder that means the split \"{}\"; rename one of them",
                                folder.prefix(), name));
  }
  Split split{std::move(name)};
  split.samples.reserve(folder.last() - folder.first());
  if (folder.picture_folders().empty()) {
    add_pictures(folder, -1, split, catalog);
  } else {
    for (const FolderView& child : folder.folders())
      add_pictures(child, numbering.label(child.name()), split, catalog);
    for (const std::uint32_t entry : folder.files()) {
      if (!is_picture(folder.path(entry))) continue;
      catalog.problems.push_back({folder.path(entry), "lies beside the class folders, not in one"});
      ++split.unusable;
    }
  }
  catalog.splits.push_back(std::move(split));
}

// A pack without any label is seldom what the user meant, so the two usual causes are named.
void warn_of_missed_labels(const Request& request, Catalog& catalog) {
  const auto is_odd = [](const Split& split) { return !sounds_like_split(split.name); };
  if (const auto odd = std::ranges::find_if(catalog.splits, is_odd); odd != catalog.splits.end()) {
    catalog.warnings.push_back(fmt::format(
        "\"{}\" and the folders beside it are read as splits; if they are classes, --classes FILE lists them",
        odd->name));
  }
  const std::filesystem::path source = io::resolved(request.source);
  for (const std::filesystem::path& images : {source, source.parent_path()}) {
    if (images.filename() != "images" || !io::is_folder(images.parent_path() / "labels")) continue;
    catalog.warnings.push_back(fmt::format("{0}/labels lies outside the source; to read it, give {0} instead",
                                           images.parent_path().string()));
  }
}

void read_folders(const Request& request, Catalog& catalog) {
  const FolderView root = unwrapped(FolderView(catalog.listing), request);
  if (request.classes.empty()) return read_class_folders(root, request, catalog);
  const std::vector<std::string> warnings = catalog.warnings;
  try {
    read_class_folders(root, request, catalog);
  } catch (const UsageError&) {
    catalog.splits.clear();
    catalog.problems.clear();
    catalog.warnings = warnings;
    if (!read_listed_folders(root, request.classes, request, catalog)) throw;
  }
}

// This is the reading that is left when no other has evidence.
std::optional<Evidence> detect_folders(const Request&, const Catalog&) { return std::nullopt; }

}  // namespace

bool sounds_like_split(std::string_view folder) {
  std::string name = ' ' + io::lower(folder) + ' ';
  std::ranges::replace_if(name, [](char letter) { return letter < 'a' || letter > 'z'; }, ' ');
  constexpr std::array words{" train ", " training ", " val ",      " valid ", " validation ",
                             " test ",  " testing ",  " trainval ", " eval ",  " dev "};
  return std::ranges::any_of(words, [&](const char* word) { return name.find(word) != std::string::npos; });
}

FolderView unwrapped(FolderView root, const Request& request) {
  while (true) {
    const std::vector<FolderView> folders = root.picture_folders();
    if (folders.size() != 1 || is_listed(folders[0], request)) return root;
    const FolderView& only = folders[0];
    if (is_split(only) && std::ranges::count_if(only.picture_folders(), is_split) < 2) return root;
    const bool named_as_archive =
        root.prefix().empty() && request.source.has_extension() &&
        io::composed(request.source.filename().string()).starts_with(io::composed(only.name()) + '.');
    const bool wraps = named_as_archive || !only.has_loose_pictures() || only.picture_folders().size() > 1;
    if (!wraps) return root;
    root = only;
  }
}

void read_class_folders(const FolderView& root, const Request& request, Catalog& catalog) {
  ClassNumbering numbering;
  const bool has_splits = holds_splits(root, request);
  if (has_splits) {
    for (const FolderView& folder : root.picture_folders()) {
      add_split(split_name(folder.name()), folder, request, numbering, catalog);
    }
  } else {
    add_split("train", root, request, numbering, catalog);
  }
  numbering.finish(request, catalog);
  warn_of_other_pictures(catalog);
  if (catalog.schema.classes.empty()) warn_of_missed_labels(request, catalog);

  catalog.description = catalog.schema.classes.empty() ? "unlabelled pictures" : "class folders";
  if (has_splits) catalog.description += " in " + io::count_text(catalog.splits.size(), "split");
  if (!root.prefix().empty()) catalog.description += ", under " + root.prefix();
}

const Layout folders_layout{"folders", detect_folders, read_folders};

}  // namespace lumi_pack::layout
