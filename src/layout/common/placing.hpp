#pragma once

#include <string>
#include <vector>

#include "layout/annotated.hpp"
#include "layout/common/orphans.hpp"

// The last step of every layout, which has the one rule for splits.
namespace lumi_pack::layout {

/// The labels that a layout has read.
struct Labelled {
  struct Item {
    Sample sample;
    io::ThinString split;  ///< Empty unless the annotation says.
  };
  using Orphan = layout::Orphan;

  std::vector<Item> items;                ///< In the order that their ids will have.
  std::vector<std::uint32_t> unusable;    ///< Pictures whose label is the subject of a problem.
  std::vector<std::uint32_t> no_samples;  ///< Files with a picture's ending that are something else.
  /// Where this layout keeps its split lists, if it has such a place. Samples then come in the lists' order.
  std::string_view list_folder;
  std::vector<Orphan> orphans;
  /// Whether the items are all that can be samples, and a folder that is named as their class is no split.
  bool is_described = false;
  /// Whether the items' own splits are the source's last word, so that no list or folder is looked at.
  bool is_declared = false;
};

/// Puts the samples into splits, judges the orphans, warns of all other pictures, and returns the counts of a
/// Finding.
[[nodiscard]] Finding place_samples(Labelled labelled, Clues& clues, Catalog& catalog);

/// " in 3 splits", or nothing for one.
[[nodiscard]] std::string in_splits(const Catalog& catalog);

}  // namespace lumi_pack::layout
