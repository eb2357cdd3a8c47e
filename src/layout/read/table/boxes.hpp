#pragma once

#include "layout/read/table/sheet.hpp"

namespace lumi_pack::layout {

/// Where a table has its boxes: in four columns, or in lists in one.
struct BoxColumns {
  enum class Form { corners, corner_and_size, centre_and_size };

  Form form = Form::corners;
  std::vector<std::size_t> columns;
  std::string member;  ///< The key of the boxes, if the one column holds JSON objects.
  /// Whether they are the label even if another column could be. If not, they may only say where to crop.
  bool are_sure = false;
};

[[nodiscard]] std::optional<BoxColumns> find_box_columns(const Sheet& sheet);

/// Makes them the label, as those in labels.hpp do.
[[nodiscard]] std::string label_by_boxes(Sheet& sheet, BoxColumns boxes, std::span<Sample> samples,
                                         const Request& request, Catalog& catalog);

}  // namespace lumi_pack::layout
