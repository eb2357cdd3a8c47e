#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "layout/propose/folders.hpp"
#include "layout/propose/kin.hpp"

namespace lumi_pack::layout {

/// One set of kin, turned into patterns that fit the other samples too. What all their paths share is a hole,
/// and what is left of a path is its file's *role*.
class KinShape {
 public:
  KinShape(Kin kin, const archive::Listing& listing);

  [[nodiscard]] const Kin& kin() const { return kin_; }
  /// For each file, without its ending. With `folder_as_label`, the innermost folder that varies is {label}.
  [[nodiscard]] std::vector<std::string> stems(bool folder_as_label = false) const;
  /// The pieces of a file's role that not all others have, in lower case.
  [[nodiscard]] std::vector<std::string> role(std::size_t file) const;

  /// What the patterns find in the whole source.
  struct Reach {
    std::uint64_t samples = 0;
    std::vector<std::uint64_t> files;  ///< For each role, the samples that have it.
    std::vector<bool> is_lacked;       ///< For each role, whether a sample outside a test folder lacks it.
    std::vector<std::string> endings;  ///< For each role, as a pattern.
    bool folders_may_be_classes = false;
    bool classes_lie_above = false;  ///< Whether those folders hold all roles, and do not lie within each.
  };
  /// Joins the files to those of the role `first`, and fills in the holes that turn out never to vary.
  [[nodiscard]] Reach reach(std::size_t first);

 private:
  [[nodiscard]] std::string stem_pattern(const Kin::File& file, bool folder_as_label) const;
  [[nodiscard]] std::string with_holes(std::string_view text, std::string_view split,
                                       bool folder_as_label) const;
  [[nodiscard]] std::string open_ending(std::size_t file) const;
  [[nodiscard]] const io::ThinString& path(std::size_t file) const;

  Kin kin_;
  const archive::Listing* listing_;
  std::vector<std::string_view> folders_;  // The texts that are holes, outermost first.
  bool has_split_ = true;
};

}  // namespace lumi_pack::layout
