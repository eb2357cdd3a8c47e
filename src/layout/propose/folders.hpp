#pragma once

#include <string>
#include <vector>

#include "layout/layouts.hpp"

// Descriptions in which folders or the names of files are the classes.
namespace lumi_pack::layout {

using Match = std::vector<std::string>;  ///< The values of `--match`.

struct ClassFolders {
  Match match;                            ///< Empty if there are no pictures.
  std::vector<std::string> idle_classes;  ///< Folders without a picture, which ImageFolder numbers too.
  std::string doubt;                      ///< What the folders themselves say against it, if anything.
};

/// The folders in `top` as torchvision's ImageFolder reads them, with any splits above or below the classes.
[[nodiscard]] ClassFolders describe_class_folders(const FolderView& top, const Request& request,
                                                  const Catalog& catalog);

/// Each folder that has a picture right in it, once, as a prefix such as "a/b/".
[[nodiscard]] std::vector<std::string_view> folders_with_pictures(const archive::Listing& listing);

/// Which of the folders on a picture's path are its class, of those that are no split and no wrapper.
enum class ClassLevel { outermost, innermost, all, none };
/// Empty if the tree is too uneven for a few patterns.
[[nodiscard]] Match describe_level(ClassLevel level, const archive::Listing& listing);

/// Descriptions with a class or numbers in the names of files, such as "cat.12.jpg" and "34_1_0_x.jpg".
[[nodiscard]] std::vector<Match> describe_names(const archive::Listing& listing);

/// Descriptions of the .npy files: with a field for each of a few folders or files, with classes, and
/// without.
[[nodiscard]] std::vector<Match> describe_arrays(const archive::Listing& listing);

/// The description with one `{band}` for patterns that differ only in a band's name. Empty if none do.
[[nodiscard]] Match with_bands_stacked(const Match& match);

/// Adds the test folders that no pattern matches, whose files are then samples without labels.
void add_unlabelled_tests(Match& match, std::string_view file_pattern, const archive::Listing& listing);

/// "{a,b}", or "a" alone.
[[nodiscard]] std::string choice_pattern(std::string_view name, const std::vector<std::string>& choices);

}  // namespace lumi_pack::layout
