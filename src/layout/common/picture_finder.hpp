#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "layout/common/folder_view.hpp"

namespace lumi_pack::layout {

/// Whether an annotation may name this file as its picture, which is so for more endings than `is_picture`
/// takes.
[[nodiscard]] bool may_be_picture(std::string_view path);

/// Those of the sorted `entries` that lie under the folder `home`, or else under the nearest folder above it.
[[nodiscard]] std::span<const std::uint32_t> nearest_entries(std::span<const std::uint32_t> entries,
                                                             std::string_view home,
                                                             const archive::Listing& listing);

/// Finds the picture that an annotation means. That may have been written on another machine, in another
/// letter case, and without the picture's folder or ending. Any number of threads may use it.
class PictureFinder {
 public:
  explicit PictureFinder(const archive::Listing& listing);

  struct Match {
    std::optional<std::uint32_t> entry;
    std::string fault;  ///< Without an entry: "is no picture in the source", or which pictures it could be.
  };

  /// `home` is the annotation's folder, and `split` the split that it is for, if it says.
  [[nodiscard]] Match find(std::string_view written, std::string_view home,
                           std::string_view split = {}) const;

  /// Whether some picture has this name, apart from its folder and ending. It is quick.
  [[nodiscard]] bool knows(std::string_view written) const;

  /// As `split_of_folders` for that picture.
  [[nodiscard]] std::string_view split_of(std::uint32_t entry) const {
    return folders_[folder_of_[entry]].split;
  }

 private:
  struct Folder {
    std::string name;  // In lower case.
    std::string_view split;
    bool of_masks = false;
  };

  const archive::Listing& listing_;
  std::vector<Folder> folders_;
  std::vector<std::uint32_t> folder_of_;
  std::unordered_map<std::string, std::vector<std::uint32_t>> by_stem_;
  std::set<std::string, std::less<>> folder_names_;
  std::set<std::string_view> splits_;
};

}  // namespace lumi_pack::layout
