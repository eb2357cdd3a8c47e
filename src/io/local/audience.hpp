#pragma once

#include <sys/stat.h>

#include <filesystem>
#include <optional>

namespace lumi_pack::io {

/// Who besides its owner may read all of some data. What is made of that data is closed to anyone else.
class Audience {
 public:
  /// Leaves those who may also read this file or folder. One that cannot be looked at changes nothing.
  void narrow(const struct stat& status);
  void narrow(const std::filesystem::path& path);
  /// The same for a folder and the files right in it, or for a file.
  void narrow_with_files(const std::filesystem::path& path);

  /// The permissions to ask for when a file is created in `folder`. The umask applies too.
  [[nodiscard]] mode_t file_mode(const std::filesystem::path& folder) const;
  /// Creates what is missing of a folder's path.
  void make_folder(const std::filesystem::path& folder) const;
  /// Takes permissions away from what exists already. Throws IoError.
  void close(const std::filesystem::path& path) const;

 private:
  [[nodiscard]] mode_t open_bits(gid_t group) const;

  bool everyone_ = true;
  std::optional<gid_t> group_;  // That may read it, if not everyone may.
};

}  // namespace lumi_pack::io
