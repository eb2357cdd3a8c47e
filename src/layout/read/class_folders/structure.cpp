// ImageFolder takes the top folders for classes whatever they hold. Here, what they hold is evidence. Folders
// that repeat one another's subfolders are splits, copies or variants more often than classes. Where the
// names settle which, that reading is taken. Otherwise the user is asked.
#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "io/messages/text.hpp"
#include "layout/common/name_words.hpp"
#include "layout/common/placing.hpp"
#include "layout/common/split_lists.hpp"
#include "layout/read/class_folders/class_folders.hpp"

namespace lumi_pack::layout {
namespace {

using Names = std::vector<std::string>;

Names names_of(const std::vector<FolderView>& folders) {
  Names names;
  for (const FolderView& folder : folders) names.emplace_back(folder.name());
  return names;
}

// Past folders that only wrap another, as in "seg_train/seg_train".
FolderView inside(FolderView folder) {
  for (std::vector<FolderView> inner;
       (inner = folder.picture_folders()).size() == 1 && !folder.has_loose_pictures();)
    folder = inner[0];
  return folder;
}

[[noreturn]] void ask(const Request& request, std::string_view upper, std::string_view lower) {
  throw UsageError(
      fmt::format("{}: its classes may be the folders such as \"{}\", or those such as \"{}\" within them; "
                  "--layout folders takes the "
                  "former, and --classes FILE, with one class a line, the latter",
                  request.source.string(), upper, lower));
}

bool is_copy(const FolderView& copy, const FolderView& root, const Catalog& catalog) {
  const std::vector<std::uint32_t> pictures = copy.pictures();
  return 2 * pictures.size() == root.pictures().size() &&
         std::ranges::all_of(pictures, [&](std::uint32_t entry) {
           const auto twin = root.file(std::string_view(copy.path(entry)).substr(copy.prefix().size()));
           return twin && catalog.listing.entries[*twin].size == catalog.listing.entries[entry].size;
         });
}

// The folder within `root` that holds all of it once more, or else `root`.
FolderView without_copy(const FolderView& root, const Request& request, Catalog& catalog) {
  const std::vector<FolderView> folders = root.picture_folders();
  for (std::size_t i = 0; folders.size() > 2 && i < folders.size(); ++i) {
    FolderView copy = inside(folders[i]);
    const Names inner = names_of(copy.picture_folders());
    if (inner.size() != folders.size() - 1) continue;
    Names others = names_of(folders);
    others.erase(others.begin() + i);
    if (inner != others) continue;
    if (!is_copy(copy, root, catalog)) ask(request, folders[i].name(), inner[0]);
    catalog.warnings.push_back(
        fmt::format("{} repeats the folders beside it, so only its pictures are samples", copy.prefix()));
    return copy;
  }
  return root;
}

// Returns whether it has read the source. `folders` are those that the plain reading took for classes.
bool read_repeating(const FolderView& root, const std::vector<FolderView>& folders, const Request& request,
                    Catalog& catalog) {
  std::set<std::string> all_inner;
  std::vector<Names> inner;
  std::vector<std::string_view> holders;
  bool by_initials = true;
  for (const FolderView& folder : folders) {
    const Names names = folder.has_loose_pictures() ? Names() : names_of(inside(folder).picture_folders());
    const Names direct = folder.name().size() == 1 ? names_of(folder.picture_folders()) : Names();
    by_initials = by_initials && !direct.empty() && !is_digits(folder.name()) &&
                  !folder.has_loose_pictures() && std::ranges::all_of(direct, [&](const std::string& name) {
                    return name.size() > 2 && name[0] == folder.name()[0] && name_words(name)[0].size() > 2;
                  });
    if (names.size() < 2) continue;
    all_inner.insert(names.begin(), names.end());
    inner.push_back(names);
    holders.push_back(folder.name());
  }
  if (by_initials && !inner.empty()) ask(request, holders[0], inner[0][0]);
  std::size_t total = 0;
  for (const Names& names : inner) total += names.size();
  if (inner.size() < 2 || 4 * total < 3 * inner.size() * all_inner.size() || total == all_inner.size())
    return false;

  const Names lower(all_inner.begin(), all_inner.end());
  if (std::ranges::all_of(holders, sounds_like_split) && read_listed_folders(root, lower, request, catalog))
    return true;
  if (std::ranges::all_of(lower, sounds_like_split)) {
    // The splits may hold the real classes in turn.
    const auto is_flat = [](const FolderView& folder) {
      return std::ranges::all_of(inside(folder).picture_folders(), &FolderView::has_loose_pictures);
    };
    if (std::ranges::all_of(folders, is_flat) &&
        read_listed_folders(root, names_of(folders), request, catalog))
      return true;
    ask(request, holders[0],
        inside(root.folder(holders[0]).folder(inner[0][0])).picture_folders().empty()
            ? inner[0][0]
            : names_of(root.folder(holders[0]).folder(inner[0][0]).picture_folders())[0]);
  }
  if (lower.size() >= folders.size() && !std::ranges::all_of(lower, is_digits))
    ask(request, holders[0], lower[0]);
  return false;
}

// Such lists come with Food-101 and its kin.
void split_by_lists(Catalog& catalog) {
  Clues clues(catalog.listing);
  std::vector<SplitList> lists;
  try {
    lists = find_split_lists(catalog, clues);
  } catch (const DataError& error) {
    catalog.warnings.push_back(fmt::format("passed over {}", error.what()));
  }
  std::vector<std::vector<bool>> listed;
  std::size_t total = 0;
  for (const SplitList& list : lists) {
    listed.emplace_back(catalog.listing.entries.size());
    for (const std::uint32_t picture : list.pictures) listed.back()[picture] = true;
    total += list.pictures.size();
  }
  if (lists.size() < 2 || 2 * total < catalog.splits[0].samples.size()) return;

  const Split all = std::exchange(catalog.splits, {})[0];
  Tally unlisted;
  for (const Sample& sample : all.samples) {
    bool placed = false;
    for (std::size_t i = 0; i < lists.size(); ++i) {
      if (listed[i][sample.entry])
        split_named(lists[i].split, catalog).samples.push_back(sample), placed = true;
    }
    if (!placed) unlisted.add(catalog.listing.entries[sample.entry].name);
  }
  for (const SplitList& list : lists) {
    catalog.label_files.push_back(list.file);
    std::ranges::copy(list.problems, std::back_inserter(catalog.problems));
  }
  unlisted.warn("stored, but in no list of a split", "picture", catalog);
  catalog.description +=
      fmt::format("{} by lists such as {}", in_splits(catalog), catalog.listing.entries[lists[0].file].name);
}

void read_by_structure(const Request& request, Catalog& catalog) {
  if (!request.classes.empty()) {
    folders_layout.read(request, catalog);
  } else {
    const FolderView root = without_copy(unwrapped(FolderView(catalog.listing), request), request, catalog);
    const std::vector<FolderView> folders = root.picture_folders();
    const bool has_splits = std::ranges::any_of(folders, is_split_name, &FolderView::name) ||
                            std::ranges::all_of(folders, sounds_like_split, &FolderView::name);
    if (has_splits || !read_repeating(root, folders, request, catalog))
      read_class_folders(root, request, catalog);
  }
  if (catalog.splits.size() == 1) split_by_lists(catalog);
}

}  // namespace

// Browsers save JPEGs as ".jfif", which ImageFolder skips. Where they are all that there is, they are read
// under names with one more ending.
void read_folders_with_care(const Request& request, Catalog& catalog) {
  std::vector<archive::Entry*> renamed;
  if (!FolderView(catalog.listing).has_pictures()) {
    for (archive::Entry& entry : catalog.listing.entries) {
      if (is_one_of(extension(entry.name), {"jfif", "jpe"})) renamed.push_back(&entry);
    }
  }
  constexpr std::string_view ending = ".jpg";
  const auto restore = [&] {
    for (archive::Entry* entry : renamed) entry->name.resize(entry->name.size() - ending.size());
  };
  for (archive::Entry* entry : renamed) entry->name += ending;
  try {
    read_by_structure(request, catalog);
  } catch (...) {
    restore();
    throw;
  }
  restore();
}

}  // namespace lumi_pack::layout
