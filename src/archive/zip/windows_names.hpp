#pragma once

#include <set>
#include <span>
#include <string>
#include <string_view>

namespace lumi_pack::archive {

/// Gives the files of a zip that was not made on Unix distinct names with "/" between their parts.
class WindowsNames {
 public:
  /// Takes every name in the zip, as its bytes are stored.
  explicit WindowsNames(std::span<const std::string_view> stored);

  /// `decoded` is the name as UTF-8, from code page 437 if it is not stored so.
  [[nodiscard]] std::string name(std::string_view stored, std::string_view decoded) const;

 private:
  std::set<std::string_view> beyond_ascii_;
  bool has_backslash_folders_ = false;
};

}  // namespace lumi_pack::archive
