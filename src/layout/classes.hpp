#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "layout/layouts.hpp"

namespace lumi_pack::layout {

constexpr int max_classes = 1'000'000;  ///< Where a number in a file decides how many there are.

/// Numbers the classes of all splits together, once all have been seen.
class ClassNumbering {
 public:
  /// A label that stands for this class until `finish`.
  [[nodiscard]] std::int32_t label(std::string_view name);

  /// Sets the schema's classes, sorted or as `--classes` lists them, and gives the samples their numbers.
  void finish(const Request& request, Catalog& catalog) const;

 private:
  std::map<std::string, std::int32_t, std::less<>> labels_;
};

/// The pictures at any depth in the order of ImageFolder: by folder, then by name.
void add_pictures(const Folder& folder, std::int32_t label, Split& split);

/// Adds a class for each folder in `root`. Pictures beside them are reported.
void add_class_folders(const Folder& root, ClassNumbering& numbering, Split& split, Catalog& catalog);

/// Sets the schema's classes where labels are bare numbers: the lines of `--classes`, or "0", "1" and so on.
void name_numbered_classes(const Request& request, Catalog& catalog);

}  // namespace lumi_pack::layout
