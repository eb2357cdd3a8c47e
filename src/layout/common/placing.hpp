#pragma once

#include <string>
#include <vector>

#include "layout/annotated.hpp"

// The last steps of every layout with annotations.
namespace lumi_pack::layout {

/// The labels that a layout has read.
struct Labelled {
  struct Item {
    Sample sample;
    std::string split;  ///< Empty unless the annotation says.
  };
  /// A label whose picture the source lacks.
  struct Orphan {
    Problem problem;
    std::string split;  ///< Empty unless the annotation says.
  };
  std::vector<Item> items;                ///< In the order that their ids will have.
  std::vector<std::uint32_t> unusable;    ///< Pictures whose label is the subject of a problem.
  std::vector<std::uint32_t> no_samples;  ///< Files with a picture's ending that are something else.
  std::string_view list_folder;  ///< Where this layout keeps its split lists, if it has such a place.
  /// A few of these, or a whole split for validation or testing, are only counted. Others are problems.
  std::vector<Orphan> orphans;
};

/// Puts the samples into splits: the one that each names, or else those of lists, or else that of its folder.
/// A split's folder in which no picture has a label becomes an unlabelled split. It warns of all other
/// pictures, and returns the counts of a Finding.
[[nodiscard]] Finding place_samples(Labelled labelled, Clues& clues, Catalog& catalog);

/// " in 3 splits", or nothing for one.
[[nodiscard]] std::string in_splits(const Catalog& catalog);

}  // namespace lumi_pack::layout
