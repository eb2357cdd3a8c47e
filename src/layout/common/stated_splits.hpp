#pragma once

#include <functional>
#include <string>
#include <vector>

#include "layout/common/split_lists.hpp"

// The splits that `--split NAME=FOLDER_OR_LIST` states.
namespace lumi_pack::layout {

struct StatedSplit {
  std::string name;
  std::optional<std::string> folder;  ///< As a prefix in the source, such as "data/extra/".
  LabelFile list;                     ///< If it is no folder.
  std::string value;                  ///< That the list's lines must end in, as "list.txt:1" says.
};

/// Throws UsageError if one is malformed or leads nowhere.
[[nodiscard]] std::vector<StatedSplit> stated_splits(const Request& request, const Catalog& catalog);

/// Their pictures. A folder yields those that a list or a folder within it has.
[[nodiscard]] std::vector<SplitList> read_stated_splits(const Request& request,
                                                        const std::function<const PictureFinder&()>& finder,
                                                        Catalog& catalog);

}  // namespace lumi_pack::layout
