// Finds a table's boxes by the names that tools give their columns.
#include <algorithm>

#include "layout/common/name_words.hpp"
#include "layout/read/table/boxes.hpp"
#include "layout/read/table/json_cells.hpp"

namespace lumi_pack::layout {
namespace {

struct BoxSpelling {
  std::array<std::string_view, 4> names;
  BoxColumns::Form form;
};

// As `squeezed` gives them. A name may also have "bbox" in front.
constexpr auto box_spellings = std::to_array<BoxSpelling>({
    {{"xmin", "ymin", "xmax", "ymax"}, BoxColumns::Form::corners},
    {{"x1", "y1", "x2", "y2"}, BoxColumns::Form::corners},
    {{"x0", "y0", "x1", "y1"}, BoxColumns::Form::corners},
    {{"left", "top", "right", "bottom"}, BoxColumns::Form::corners},
    {{"x", "y", "w", "h"}, BoxColumns::Form::corner_and_size},
    {{"x", "y", "width", "height"}, BoxColumns::Form::corner_and_size},
    {{"xmin", "ymin", "width", "height"}, BoxColumns::Form::corner_and_size},
    {{"left", "top", "width", "height"}, BoxColumns::Form::corner_and_size},
    {{"cx", "cy", "w", "h"}, BoxColumns::Form::centre_and_size},
    {{"xcenter", "ycenter", "width", "height"}, BoxColumns::Form::centre_and_size},
});

// torchvision's "boxes" are corners. Hugging Face's "bbox" is COCO's.
std::optional<BoxColumns::Form> form_of_lists(std::string_view name) {
  if (name == "boxes") return BoxColumns::Form::corners;
  if (name == "bbox" || name == "bboxes") return BoxColumns::Form::corner_and_size;
  return std::nullopt;
}

std::optional<BoxColumns> find_four_columns(const Sheet& sheet) {
  for (const BoxSpelling& spelling : box_spellings) {
    for (const std::string prefix : {"bbox", ""}) {
      BoxColumns found{.form = spelling.form, .are_sure = &spelling == box_spellings.data()};
      for (const std::string_view name : spelling.names) {
        if (const auto column = sheet.find({prefix + std::string(name)})) found.columns.push_back(*column);
      }
      // Four points may be the corners of a turned box.
      if (found.columns.size() == 4 && (found.are_sure || !sheet.find({"x3"}))) return found;
    }
  }
  return std::nullopt;
}

std::optional<BoxColumns> find_lists(const Sheet& sheet, std::size_t column) {
  const auto filled = std::ranges::find_if(sheet.records, [&](const Sheet::Record& record) {
    return record.cells[column].kind == Cell::Kind::nested && record.cells[column].text.size() > 2;
  });
  if (filled == sheet.records.end()) return std::nullopt;
  const Cell& example = filled->cells[column];
  const std::string name = squeezed(sheet.columns[column]);
  for (const auto& [key, value] : members_of(example)) {
    if (const auto form = form_of_lists(key))
      return BoxColumns{*form, {column}, key, is_one_of(name, {"objects", "label", "target"})};
  }
  const auto form = form_of_lists(name);
  if (!form || example.text.find('{') != std::string::npos) return std::nullopt;
  return BoxColumns{*form, {column}, "", example.text.starts_with("[[")};
}

}  // namespace

std::optional<BoxColumns> find_box_columns(const Sheet& sheet) {
  std::optional<BoxColumns> best = find_four_columns(sheet);
  for (std::size_t column = 0; column < sheet.columns.size() && !(best && best->are_sure); ++column) {
    const std::optional<BoxColumns> found = find_lists(sheet, column);
    if (found && (!best || found->are_sure)) best = found;
  }
  return best;
}

}  // namespace lumi_pack::layout
