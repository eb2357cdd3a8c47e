#pragma once

#include <string_view>

#include "layout/common/placing.hpp"

namespace lumi_pack::layout {

/// Where a table gives the classes of held-out pictures alone, and the others lie in class folders, adds
/// those and gives all one numbering. Throws Question if the table has a class that is no folder.
void add_class_folders(Labelled& labelled, std::string_view table, Clues& clues, Catalog& catalog);

}  // namespace lumi_pack::layout
