#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "layout/common/folder_view.hpp"

namespace lumi_pack::layout {

/// Finds in a listing what one YAML file or list names, though it may have been written on another machine.
class PathFinder {
 public:
  /// The listing is of `root`, and `home` is the folder that the paths were written in.
  PathFinder(const archive::Listing& listing, const std::filesystem::path& root,
             const std::filesystem::path& home);

  /// Both try `path` as it stands, then with ever fewer of its leading parts, in the home folder and above
  /// it.
  [[nodiscard]] std::optional<FolderView> picture_folder(std::string_view path) const;
  /// Quick for files that follow one another in a folder.
  [[nodiscard]] std::optional<std::uint32_t> file(std::string_view path);

 private:
  using Descend = FolderView (*)(FolderView, std::string_view);

  // Those with files, best first. At least `least_parts` of the path are kept.
  [[nodiscard]] std::vector<FolderView> folders(std::string_view path, std::size_t least_parts,
                                                Descend descend = nullptr) const;
  // "a/b/" for a folder within the root.
  [[nodiscard]] std::optional<std::string> prefix_of(const std::filesystem::path& folder) const;

  const archive::Listing& listing_;
  std::filesystem::path root_;
  std::filesystem::path home_;
  std::optional<std::string> last_path_;
  std::vector<FolderView> last_folders_;
};

/// The paths, less their ending, that a picture's label file may have, best first.
[[nodiscard]] std::vector<std::string> label_stems(std::string_view picture);

/// The file at one of those with the ending ".txt", or else in a folder "annotations".
[[nodiscard]] std::optional<std::uint32_t> find_label(const FolderView& top, std::string_view picture);

/// Whether one of the folders in `path` is called `name`, in any case.
[[nodiscard]] bool is_under(std::string_view path, std::string_view name);

}  // namespace lumi_pack::layout
