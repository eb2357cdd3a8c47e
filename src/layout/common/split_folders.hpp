#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

// Which folders and files are named for splits, and what those splits are called.
namespace lumi_pack::layout {

/// Whether a name is a split's with nothing but numbers and words such as "images", as "val2017" is.
[[nodiscard]] bool is_plainly_a_split(std::string_view name);

/// Whether folders that lie side by side are splits, of which `named` have a split's word in their names.
[[nodiscard]] bool are_splits(std::size_t named, std::size_t others);

/// The split that each of these names of folders or files stands for, or nothing. That is train, val or test,
/// unless several held-out names would share one: "test_a" and "test_b" stay apart.
[[nodiscard]] std::vector<std::string> splits_of_names(std::span<const std::string_view> names);

struct FolderSplit {
  std::string split;      ///< Empty if no folder on the way is a split.
  std::string_view part;  ///< The folder that says so, as a piece of the path that was given.
};

/// For each of these distinct folders, such as "data/val/cats/". A folder that has a split's word in its name
/// is that split, and one that lies beside a training folder is a split under its own name.
[[nodiscard]] std::vector<FolderSplit> splits_of_folders(std::span<const std::string_view> folders);

}  // namespace lumi_pack::layout
