#pragma once

#include <cstdint>
#include <functional>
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

/// Finds the picture that an annotation means. That may have been written on another machine, in another
/// letter case, and without the picture's folder or ending. Any number of threads may use it.
class PictureFinder {
 public:
  /// With `only`, it knows no picture that fails that test.
  explicit PictureFinder(const archive::Listing& listing,
                         const std::function<bool(std::uint32_t)>& only = {});

  struct Match {
    std::optional<std::uint32_t> entry;
    std::string fault;  ///< Without an entry: "is no picture in the source", or which pictures it could be.
  };

  /// `home` is the annotation's folder, and `split` the split that it is for, if it says.
  [[nodiscard]] Match find(std::string_view written, std::string_view home,
                           std::string_view split = {}) const;

  /// The pictures that lie right in the folders of this name or path.
  [[nodiscard]] std::vector<std::uint32_t> in_folder(std::string_view written) const;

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
  std::vector<bool> known_;
  std::unordered_map<std::string, std::vector<std::uint32_t>> by_stem_;
  std::unordered_map<std::string, std::vector<std::uint32_t>> by_folder_;
  std::set<std::string_view> splits_;
};

}  // namespace lumi_pack::layout
