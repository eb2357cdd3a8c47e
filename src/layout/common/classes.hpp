#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "layout/layouts.hpp"

namespace lumi_pack::layout {

constexpr int max_classes = 1'000'000;  ///< Where a number in a file decides how many there are.

/// Thrown where `--classes` lacks the class of a sample.
struct UnlistedClass : UsageError {
  using UsageError::UsageError;
};

/// What two spellings of one class have in common. They may differ in letter case and width, in spaces and
/// underscores, and in a full stop at the end.
[[nodiscard]] std::string folded_class(std::string_view name);

/// Numbers the classes of all splits together, once all have been seen.
class ClassNumbering {
 public:
  /// A label that stands for this class until `finish`.
  [[nodiscard]] std::int32_t label(std::string_view name);

  /// For each label, its place among the sorted names.
  [[nodiscard]] std::vector<std::int32_t> ranks() const;

  /// Sets the schema's classes, sorted or as `--classes` lists them, and gives these samples their numbers.
  void finish(const std::vector<Sample*>& samples, const Request& request, Catalog& catalog) const;

 private:
  std::map<std::string, std::int32_t> labels_;  // By the name with composed accents.
  std::vector<std::string> names_;              // By label, as first spelt.
};

/// Throws UsageError for names such as "7" and "07", which may be one class or two.
void refuse_equal_numbers(const std::set<std::string>& names, const Request& request);

/// Numbers the classes that annotations name, all of which are known.
class NamedClasses {
 public:
  /// Sets the schema's classes: those of `--classes`, or else `names` sorted. Names that are all small whole
  /// numbers are their own class numbers. Throws UsageError if `--classes` lacks one.
  NamedClasses(const std::set<std::string>& names, const Request& request, Catalog& catalog);

  [[nodiscard]] std::int32_t operator[](const std::string& name) const { return numbers_.at(name); }

 private:
  std::map<std::string, std::int32_t> numbers_;
};

/// Takes the samples of one class from the listing's order to ImageFolder's: by folder, then by name.
void sort_by_folder(std::span<Sample> samples, const archive::Listing& listing);

/// Sets the schema's classes where labels are bare numbers: the lines of `--classes`, or "0", "1" and so on.
void name_numbered_classes(const Request& request, Catalog& catalog);

}  // namespace lumi_pack::layout
