#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "archive/tree.hpp"

namespace lumi_pack::layout {

/// How a source is to be read. All above `tree` are as in PackOptions.
struct LayoutOptions {
  std::string layout = "auto";
  std::filesystem::path classes;
  std::filesystem::path labels;
  std::string label_field;
  std::vector<std::string> match;
  std::vector<std::string> splits;
  std::string separator;

  archive::TreeOptions tree;  ///< It has the name encoding.
  /// The archives of the source that are read apart from these. Their names may bear on the splits.
  std::vector<std::string> other_archives;
  bool quick = false;     ///< Whether a few masks may stand for all.
  std::string bbox_form;  ///< As in Catalog, for boxes that do not show theirs.
  /// The command that is running, less these options, for a question to repeat.
  std::vector<std::string> command;

  /// The options that were given, as the words of a command.
  [[nodiscard]] std::vector<std::string> words() const;
  /// Their names alone, such as " --layout --classes", or nothing.
  [[nodiscard]] std::string flags() const;
};

/// From PackOptions or IndexOptions.
template <class Options>
[[nodiscard]] LayoutOptions layout_options(const Options& given, archive::TreeOptions tree) {
  tree.name_encoding = given.name_encoding;
  return {given.layout, given.classes, given.labels,    given.label_field,
          given.match,  given.splits,  given.separator, std::move(tree)};
}

}  // namespace lumi_pack::layout
