// Several rows for one picture are its boxes, its captions or its tags, or else a mistake.
#include <fmt/format.h>

#include <algorithm>

#include "layout/read/table/json_cells.hpp"
#include "layout/read/table/sheet.hpp"

namespace lumi_pack::layout {

bool has_repeats(const Sheet& sheet) {
  std::set<std::pair<std::uint32_t, std::string_view>> seen;
  return !std::ranges::all_of(sheet.records, [&](const Sheet::Record& record) {
    return seen.emplace(record.picture, record.split).second;
  });
}

void merge_repeats(Sheet& sheet, std::optional<std::size_t> sole_class, bool are_boxes, Catalog& catalog) {
  std::ranges::stable_sort(sheet.records, {}, [](const Sheet::Record& record) {
    return std::pair(record.picture, std::string_view(record.split));
  });
  std::vector<std::span<Sheet::Record>> groups;
  std::vector<bool> varies(sheet.columns.size());
  Tally repeats;
  for (auto first = sheet.records.begin(), last = first; first != sheet.records.end(); first = last) {
    last = std::find_if(first, sheet.records.end(), [&](const Sheet::Record& next) {
      return next.picture != first->picture || next.split != first->split;
    });
    const auto differs_in = [&](std::size_t column) {
      return std::find_if(first, last, [&](const Sheet::Record& other) {
        return other.cells[column] != first->cells[column];
      });
    };
    if (const auto rival = sole_class ? differs_in(*sole_class) : last; rival != last) {
      const std::string& name = sheet.columns[*sole_class];
      sheet.reject(*rival,
                   fmt::format("gives another {} than {}, which only --label-field {} allows", name,
                               sheet.place(*first), name),
                   catalog);
      continue;
    }
    groups.emplace_back(first, last);
    if (last - first == 1) continue;
    repeats.add(sheet.place(first[1]), last - first - 1);
    for (std::size_t i = 0; i < varies.size(); ++i)
      varies[i] = varies[i] || (!sheet.names_pictures[i] && differs_in(i) != last);
  }
  const bool makes_lists = std::ranges::count(varies, true) > 0;
  if (!are_boxes)
    repeats.warn(makes_lists ? "gathered into lists with the other rows of its picture"
                             : "dropped as the repeat of an earlier row",
                 "row", catalog);

  std::vector<Sheet::Record> merged;
  for (const std::span<Sheet::Record> group : groups) {
    for (std::size_t i = 0; i < varies.size(); ++i) {
      if (!varies[i]) continue;
      std::vector<Cell> items;
      for (Sheet::Record& record : group) items.push_back(std::move(record.cells[i]));
      group[0].cells[i] = list_of(items);
    }
    merged.push_back(std::move(group[0]));
  }
  std::ranges::sort(merged, {},
                    [](const Sheet::Record& record) { return std::pair(record.file, record.row); });
  sheet.records = std::move(merged);
}

}  // namespace lumi_pack::layout
