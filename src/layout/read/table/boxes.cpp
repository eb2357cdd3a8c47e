#include <fmt/format.h>

#include <algorithm>

#include "layout/common/classes.hpp"
#include "layout/common/values.hpp"
#include "layout/read/table/json_cells.hpp"
#include "layout/read/table/labels.hpp"
#include "layout/read/table/types.hpp"

namespace lumi_pack::layout {
namespace {

using Cells = std::vector<Cell>;

// With this many boxes that could all be corners, they probably are.
constexpr std::size_t telling_boxes = 10;

// One record's objects, as they are written.
struct Written {
  std::vector<std::array<float, 4>> boxes;
  std::vector<std::string> names;
  const char* fault = nullptr;

  void add(const Cells& numbers, const Cell& name, const Sheet& sheet) {
    if (std::ranges::count(numbers, Cell{}) == 4) return;  // The row of a background.
    std::array<float, 4>& box = boxes.emplace_back();
    names.push_back(name.text);
    if (name.text.empty()) fault = "has a box without a class";
    for (std::size_t i = 0; i < 4; ++i) {
      const std::optional<double> value =
          numbers.size() == 4 ? number_in({numbers[i].text}, sheet) : std::nullopt;
      value&& std::abs(*value) < 1e30 ? void(box[i] = static_cast<float>(*value))
                                      : void(fault = "has a box that is not four numbers");
    }
  }
};

Written from_columns(const Sheet::Record& record, const std::array<std::size_t, 4>& corners,
                     std::optional<std::size_t> name, const Sheet& sheet) {
  // A column is no list where all rows of every picture agree in it.
  std::vector<Cells> lists;
  lists.reserve(corners.size() + 1);
  for (const std::size_t column : corners)
    lists.push_back(items_of(record.cells[column]).value_or(Cells{record.cells[column]}));
  const Cell names = name ? record.cells[*name] : Cell{"object"};
  lists.push_back(items_of(names).value_or(Cells{names}));
  const std::size_t count = std::ranges::max_element(lists, {}, &Cells::size)->size();
  for (Cells& list : lists) list.resize(count, list.size() == 1 ? Cell(list[0]) : Cell{});
  Written written;
  for (std::size_t i = 0; i < count; ++i)
    written.add({lists[0][i], lists[1][i], lists[2][i], lists[3][i]}, lists[4][i], sheet);
  return written;
}

Written from_lists(const Cell& cell, const Sheet& sheet) {
  Written written;
  if (cell == Cell{}) return written;
  const std::optional<Cells> boxes = items_of(member_of(cell, {"bbox", "boxes"}).value_or(Cell{}));
  const std::optional<Cells> names = items_of(
      member_of(cell, {"category", "categories", "labels", "label", "category_id"}).value_or(Cell{}));
  if (!boxes || !names || boxes->size() != names->size())
    return {.fault = "has no class for each of its boxes"};
  for (std::size_t i = 0; i < boxes->size(); ++i)
    written.add(items_of((*boxes)[i]).value_or(Cells()), (*names)[i], sheet);
  return written;
}

}  // namespace

std::string label_by_boxes(Sheet& sheet, std::span<Sample> samples, const Request& request,
                           Catalog& catalog) {
  const auto corners = find_box_columns(sheet);
  std::optional<std::size_t> lists = sheet.find({"objects", "label", "target"});
  const auto has = [&](const char* key) {
    return lists && std::ranges::any_of(sheet.records, [&](const Sheet::Record& record) {
             return record.cells[*lists].text != "[]" && member_of(record.cells[*lists], {key});
           });
  };
  const bool has_sizes = !corners && has("bbox");
  if (!corners && !has_sizes && !has("boxes")) return "";

  std::vector<Written> all;
  std::set<std::string> names;
  std::size_t count = 0;
  bool could_be_corners = true;
  bool are_shares = true;
  const std::optional<std::size_t> class_column = find_class_column(sheet);
  for (const Sheet::Record& record : sheet.records) {
    const Written& written = all.emplace_back(corners ? from_columns(record, *corners, class_column, sheet)
                                                      : from_lists(record.cells[*lists], sheet));
    if (written.fault != nullptr) continue;
    names.insert(written.names.begin(), written.names.end());
    count += written.boxes.size();
    for (const auto& box : written.boxes)
      could_be_corners &= box[2] > box[0] && box[3] > box[1], are_shares &= std::ranges::max(box) < 1.01;
  }
  if (has_sizes && (are_shares || (could_be_corners && count >= telling_boxes))) {
    catalog.warnings.push_back(
        fmt::format("the boxes in {} do not seem to be x, y, width and height in pixels, so they stay JSON",
                    sheet.columns[*lists]));
    return label_by_column(sheet, *lists, samples, request, catalog);
  }

  const std::size_t field = catalog.schema.add_own(FieldType::objects);
  const NamedClasses classes(names, request, catalog);
  const std::array sides{sheet.find({"imagewidth", "width"}), sheet.find({"imageheight", "height"})};
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (all[i].fault != nullptr) {
      sheet.reject(sheet.records[i], all[i].fault, catalog);
      continue;
    }
    Objects objects{.boxes = all[i].boxes};
    for (const std::string& name : all[i].names) objects.labels.push_back(classes[name]);
    for (auto& box : objects.boxes) {
      if (has_sizes) box[2] += box[0], box[3] += box[1];
      box = {std::min(box[0], box[2]), std::min(box[1], box[3]), std::max(box[0], box[2]),
             std::max(box[1], box[3])};
    }
    const auto side = [&](int axis) {
      return sides[axis] ? whole_number(sheet.records[i].cells[*sides[axis]].text).value_or(0) : 0;
    };
    // Shares of the picture's size are pixels of a picture of 1 x 1.
    const Frame frame = corners && are_shares ? Frame{1, 1, true} : Frame{side(0), side(1)};
    samples[i].set(field, encode_objects(objects, frame, {}));
  }
  return has_sizes ? "boxes as x, y, width and height" : "boxes by their corners";
}

}  // namespace lumi_pack::layout
