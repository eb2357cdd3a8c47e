#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "archive/tree.hpp"

namespace lumi_pack::layout {

/// The parts of "a/b/c.jpg": "c.jpg", "a/b/", "c", and the ending in lower case, "jpg".
[[nodiscard]] std::string_view file_name(std::string_view path);
[[nodiscard]] std::string_view folder_prefix(std::string_view path);
[[nodiscard]] std::string_view stem(std::string_view path);
[[nodiscard]] std::string extension(std::string_view path);

/// The parts between slashes, less the empty ones.
[[nodiscard]] std::vector<std::string_view> path_parts(std::string_view path);

/// Whether ImageFolder or Ultralytics takes a file of this name for a picture.
[[nodiscard]] bool is_picture(std::string_view path);

/// A folder in a listing, which must outlive it. Its files are one run of entries, found by binary search.
class FolderView {
 public:
  /// `prefix` is empty for the top, and otherwise ends in "/". The folder need not exist.
  explicit FolderView(const archive::Listing& listing, std::string prefix = {});

  [[nodiscard]] const std::string& prefix() const { return prefix_; }
  [[nodiscard]] std::string_view name() const;
  /// The entries at any depth are those from `first` up to `last`.
  [[nodiscard]] std::uint32_t first() const { return first_; }
  [[nodiscard]] std::uint32_t last() const { return last_; }
  [[nodiscard]] const io::ThinString& path(std::uint32_t entry) const {
    return listing_->entries[entry].name;
  }

  [[nodiscard]] bool has_files() const { return first_ != last_; }

  /// Both take a relative path. If nothing has that name, its accents may be spelt the other way.
  [[nodiscard]] FolderView folder(std::string_view path) const;
  [[nodiscard]] std::optional<std::uint32_t> file(std::string_view path) const;

  /// What lies right in it, sorted by name. Empty folders count.
  [[nodiscard]] std::vector<std::uint32_t> files() const;
  [[nodiscard]] std::vector<FolderView> folders() const;
  /// Those of `folders` that hold a picture at any depth.
  [[nodiscard]] std::vector<FolderView> picture_folders() const;

  /// At any depth, sorted by path.
  [[nodiscard]] std::vector<std::uint32_t> pictures() const;
  [[nodiscard]] bool has_pictures() const;
  /// Whether a picture lies right in it.
  [[nodiscard]] bool has_loose_pictures() const;

 private:
  // Calls `on_file(entry)` or `on_folder(name)` for each child that is or holds a file.
  template <class OnFile, class OnFolder>
  void walk(OnFile on_file, OnFolder on_folder) const;

  const archive::Listing* listing_;
  std::string prefix_;
  std::uint32_t first_ = 0;
  std::uint32_t last_ = 0;
};

}  // namespace lumi_pack::layout
