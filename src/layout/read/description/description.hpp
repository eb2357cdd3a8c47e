#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "archive/tree.hpp"
#include "layout/read/description/pattern.hpp"

namespace lumi_pack::layout {

constexpr std::size_t max_patterns = 256;

/// The patterns of `--match`, by field. The files of the first field are the samples. A file of another field
/// is the *partner* of the sample that has the same text for all names that their patterns share.
class Description {
 public:
  struct Part {
    std::string field;
    bool is_optional = false;       ///< Whether a sample may lack it, which "FIELD?=" says.
    std::vector<Pattern> patterns;  ///< The first that matches a file counts.
  };

  /// One sample.
  struct Joined {
    std::vector<std::optional<std::uint32_t>> files;  ///< For each part. The first is always there.
    std::vector<std::string> values;                  ///< For each of `names`, or empty.
    std::optional<std::uint32_t> rival;               ///< A second file that fits as a partner.
  };

  /// Throws UsageError if they are malformed, or a field's files cannot be joined.
  explicit Description(const std::vector<std::string>& match);

  [[nodiscard]] const std::vector<Part>& parts() const { return parts_; }
  /// Those of all patterns, each once.
  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }
  [[nodiscard]] std::optional<std::size_t> place_of(std::string_view name) const;

  /// Calls `visit` for each sample, in the listing's order. Returns, for each part, the files that are
  /// nobody's partner.
  std::vector<std::vector<std::uint32_t>> join(const archive::Listing& listing,
                                               const std::function<void(const Joined&)>& visit) const;

 private:
  struct Matched {
    std::uint32_t entry;
    const Pattern* pattern;
  };

  [[nodiscard]] std::vector<std::vector<Matched>> files_by_part(const archive::Listing& listing) const;
  void capture(const Matched& file, const archive::Listing& listing, std::vector<std::string>& values) const;
  [[nodiscard]] std::string key_of(std::size_t part, const std::vector<std::string>& values) const;

  std::vector<Part> parts_;
  std::vector<std::string> names_;
  std::vector<std::vector<std::size_t>> shared_;  // For each part, the names by which it joins.
};

}  // namespace lumi_pack::layout
