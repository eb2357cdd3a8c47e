// Class folders as torchvision's ImageFolder reads them. Above them may be wrappers, which are folders that
// only hold the dataset, and then splits.
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "io/messages/text.hpp"
#include "layout/common/name_words.hpp"
#include "layout/common/split_folders.hpp"
#include "layout/common/stated_splits.hpp"
#include "layout/propose/folders.hpp"
#include "layout/read/description/pattern.hpp"
#include "layout/training_split.hpp"

namespace lumi_pack::layout {
namespace {

using Folders = std::vector<FolderView>;

bool has_split_word(const FolderView& folder) { return !split_of_name(folder.name()).empty(); }
bool is_plain_split(const FolderView& folder) { return is_plainly_a_split(folder.name()); }

class FolderDescriber {
 public:
  FolderDescriber(const Request& request, const Catalog& catalog) : request_(request) {
    for (const std::string& name : request.classes) listed_.insert(io::composed(name));
    for (const StatedSplit& stated : stated_splits(request, catalog))
      stated_.insert(stated.folder.value_or(""));
  }

  ClassFolders run(FolderView root) {
    Folders folders = unstated_folders(root);
    while (folders.size() == 1 && is_wrapper(folders[0], root)) {
      root = folders[0];
      folders = unstated_folders(root);
    }
    const std::string prefix = literal_pattern(root.prefix());
    if (are_split_folders(folders)) {
      describe_splits(prefix, folders);
    } else if (!folders.empty() && std::ranges::all_of(folders, holds_only_splits)) {
      found_.match.push_back(prefix + "{label}/{split}/*");
    } else if (!folders.empty() || root.has_loose_pictures()) {
      found_.match.push_back(prefix + files_in(root, ""));
    }
    doubt_second_level();
    return std::move(found_);
  }

 private:
  [[nodiscard]] bool is_listed(const FolderView& folder) const {
    return listed_.contains(io::composed(folder.name()));
  }

  // A folder that --split names is described on its own.
  Folders unstated_folders(const FolderView& parent) {
    Folders folders = parent.picture_folders();
    std::erase_if(folders, [&](const FolderView& folder) {
      if (!stated_.contains(folder.prefix())) return false;
      found_.match.push_back(literal_pattern(folder.prefix()) +
                             files_in(folder, literal_pattern(folder.name())));
      return true;
    });
    return folders;
  }

  [[nodiscard]] bool is_wrapper(const FolderView& only, const FolderView& parent) const {
    const Folders inner = only.picture_folders();
    if (is_listed(only) || (is_plain_split(only) && std::ranges::count_if(inner, is_plain_split) < 2))
      return false;
    const bool is_named_as_archive =
        parent.prefix().empty() && request_.source.has_extension() &&
        io::composed(request_.source.filename().string()).starts_with(io::composed(only.name()) + '.');
    return is_named_as_archive || !only.has_loose_pictures() || inner.size() > 1;
  }

  // A class may well be called "train".
  [[nodiscard]] bool are_split_folders(const Folders& folders) const {
    const std::size_t named = std::ranges::count_if(folders, has_split_word);
    const std::size_t plain = std::ranges::count_if(folders, is_plain_split);
    if (!are_splits(named, folders.size() - named)) return false;
    if (!listed_.empty())
      return !std::ranges::all_of(folders, [&](const auto& each) { return is_listed(each); });
    if (named > 1)
      return plain > 1 || named == folders.size() ||
             std::ranges::any_of(folders, is_training_split, &FolderView::name);
    if (plain == 0) return false;
    const FolderView& only = *std::ranges::find_if(folders, is_plain_split);
    const auto flat = std::ranges::count_if(folders, &FolderView::has_loose_pictures);
    if (folders.size() == 1) return true;
    return is_training_split(only.name()) ? !only.has_loose_pictures()
                                          : flat == (only.has_loose_pictures() ? 1 : 0);
  }

  static bool holds_only_splits(const FolderView& folder) {
    return !folder.has_loose_pictures() &&
           std::ranges::all_of(folder.picture_folders(), [](const auto& inner) {
             return is_plain_split(inner) && inner.picture_folders().empty();
           });
  }

  void describe_splits(const std::string& prefix, const Folders& folders) {
    std::map<std::string, std::vector<std::string>> by_files;
    for (const FolderView& folder : folders)
      by_files[files_in(folder, "{split}")].emplace_back(folder.name());
    for (const auto& [files, names] : by_files)
      found_.match.push_back(fmt::format(
          "{}{}/{}", prefix, by_files.size() == 1 ? "{split}" : choice_pattern("split", names), files));

    // A split whose name does not say so must at least have the classes of the others.
    std::map<std::string_view, int> counts;
    for (const FolderView& folder : class_folders_) ++counts[folder.name()];
    const bool classes_repeat = std::ranges::any_of(counts, [](const auto& item) { return item.second > 1; });
    const auto odd = std::ranges::find_if_not(folders, has_split_word);
    if (odd != folders.end() && !classes_repeat)
      found_.doubt = fmt::format("\"{}\" and the folders beside it may be splits or classes", odd->name());
  }

  // The pattern for what lies in a split's folder, whose own name is the pattern `self`. One folder may be
  // there only to be a folder, as in "test/images" and "train/train".
  std::string files_in(FolderView folder, std::string_view self) {
    std::string pattern;
    const Folders inner = folder.folders();
    if (inner.size() == 1 && !folder.has_loose_pictures() && !is_listed(inner[0])) {
      const bool repeats = !self.empty() && inner[0].name() == folder.name();
      if (repeats || is_filler_folder(inner[0].name()) ||
          io::composed(inner[0].name()) == io::composed(folder.name())) {
        pattern = (repeats ? std::string(self) : literal_pattern(inner[0].name())) + '/';
        folder = inner[0];
      }
    }
    if (folder.picture_folders().empty()) return pattern + '*';
    for (const FolderView& child : folder.folders()) {
      if (stated_.contains(child.prefix())) continue;
      if (child.has_pictures()) {
        class_folders_.push_back(child);
      } else {
        found_.idle_classes.emplace_back(child.name());
      }
    }
    return pattern + "{label}/**/*";
  }

  // ImageFolder takes the outermost folders whatever they hold.
  void doubt_second_level() {
    std::set<std::string_view> classes;
    for (const FolderView& folder : class_folders_) classes.insert(folder.name());
    std::set<std::string> names_within;
    for (const FolderView& folder : class_folders_) {
      if (is_plain_split(folder) && is_held_out(folder.name()))
        found_.doubt = fmt::format("\"{}\" would be a class, but its name is that of a split", folder.name());
      Folders inner_folders = folder.picture_folders();
      const bool is_only_above = !inner_folders.empty() && !folder.has_loose_pictures();
      // The classes may lie past a lone folder, as in "amazon/images/bike".
      while (inner_folders.size() == 1 && !inner_folders[0].has_loose_pictures() &&
             !is_plain_split(inner_folders[0]))
        inner_folders = inner_folders[0].picture_folders();
      for (const FolderView& inner : inner_folders) {
        if (inner.name() == folder.name()) continue;
        if (is_only_above) names_within.emplace(inner.name());
        if (names_within.size() < 2 && !is_plain_split(inner) && !classes.contains(inner.name())) continue;
        found_.doubt =
            fmt::format("its classes may be folders such as \"{}\", or those such as \"{}\" within them",
                        folder.name(), inner.name());
        return;
      }
    }
  }

  const Request& request_;
  std::set<std::string> listed_;
  std::set<std::string> stated_;
  Folders class_folders_;
  ClassFolders found_;
};

}  // namespace

ClassFolders describe_class_folders(const FolderView& top, const Request& request, const Catalog& catalog) {
  // Browsers save JPEGs as ".jfif", which count where there are no other pictures.
  if (!top.has_pictures()) return {describe_level(ClassLevel::outermost, catalog.listing)};
  return FolderDescriber(request, catalog).run(top);
}

}  // namespace lumi_pack::layout
