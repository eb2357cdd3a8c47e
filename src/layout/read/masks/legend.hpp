#pragma once

#include <string>
#include <vector>

#include "layout/layouts.hpp"

namespace lumi_pack::layout {

/// What the values of masks mean.
struct Legend {
  std::string file;
  std::vector<std::string>
      names;                 ///< By value, or by place in `colours`. A value without a name has an empty one.
  std::vector<int> colours;  ///< As 0xRRGGBB, if the file gives any.
};

/// From lines that each have a name, and perhaps a value or a colour, in any order and with any separators.
[[nodiscard]] Legend parse_legend(std::string file, const std::vector<std::string>& lines);

/// That of `--classes`, or else of a file in the source such as "class_names.txt". It may be empty.
[[nodiscard]] Legend find_legend(const Request& request, Catalog& catalog);

}  // namespace lumi_pack::layout
