#include "layout/read/table/boxes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "image/codecs/decode.hpp"
#include "image/source.hpp"
#include "layout/common/name_words.hpp"
#include "layout/question.hpp"
#include "layout/read/drawings/drawings.hpp"
#include "layout/read/table/json_cells.hpp"
#include "layout/read/table/types.hpp"

namespace lumi_pack::layout {
namespace {

using Cells = std::vector<Cell>;

constexpr std::size_t measured_pictures = 64;
constexpr float edge_tolerance = 1.02F;

// One record's cells about boxes, by the squeezed name of their column or member.
using BoxCells = std::map<std::string, Cell>;

// The first of these that there is, as a value for each box. One that is no list stands for all boxes, as a
// column does in which all rows of a picture agree.
std::optional<Cells> for_each_box(const BoxCells& cells, std::span<const std::string_view> names,
                                  std::size_t count) {
  for (const std::string_view name : names) {
    const auto found = cells.find(std::string(name));
    if (found == cells.end()) continue;
    std::optional<Cells> values = items_of(found->second);
    if (!values) return Cells(count, found->second);
    if (values->size() != count) throw DataError(fmt::format("has no {} for each of its boxes", name));
    return values;
  }
  return std::nullopt;
}

class BoxReader {
 public:
  BoxReader(const Sheet& sheet, const BoxColumns& boxes) : sheet_(sheet), boxes_(boxes) {
    for (std::size_t i = 0; i < sheet.columns.size(); ++i) {
      const std::string name = squeezed(sheet.columns[i]);
      const auto is_in = [&](const auto& names) { return std::ranges::count(names, name) > 0; };
      if (!sheet.names_pictures[i] && (is_in(class_keys) || is_in(angle_keys) || is_in(crowd_keys)))
        beside_.try_emplace(name, i);
    }
  }

  // Their boxes are the four numbers as they are written.
  [[nodiscard]] std::vector<DrawnObject> read(const Sheet::Record& record) const {
    BoxCells cells;
    const std::vector<Cells> boxes = numbers_of(record, cells);
    if (boxes.empty()) return {};
    // A member comes before a column, which may be about the whole picture.
    std::optional<Cells> names = for_each_box(cells, class_keys, boxes.size());
    for (const auto& [name, column] : beside_) {
      if (column != boxes_.columns[0]) cells.try_emplace(name, record.cells[column]);
    }
    if (!names) names = for_each_box(cells, class_keys, boxes.size());
    const std::optional<Cells> angles = for_each_box(cells, angle_keys, boxes.size());
    const std::optional<Cells> crowds = for_each_box(cells, crowd_keys, boxes.size());

    std::vector<DrawnObject> objects;
    for (std::size_t i = 0; i < boxes.size(); ++i) {
      const bool is_background = std::ranges::count(boxes[i], Cell{}) == 4;
      if (is_background) continue;
      DrawnObject& object = objects.emplace_back(DrawnObject{names ? (*names)[i].text : "object"});
      if (object.name.empty()) throw DataError("has a box without a class");
      if (boxes[i].size() != 4) throw DataError("has a box that is not four numbers");
      for (std::size_t k = 0; k < 4; ++k)
        object.figure.box[k] = coordinate(value_in(boxes[i][k]), "a box, found " + excerpt(boxes[i][k].text));
      if (angles && value_in((*angles)[i]).value_or(0) != 0)
        throw DataError("has a turned box, and the unit and direction of its angle are not known");
      if (crowds)
        object.keys.emplace_back("iscrowd", value_in((*crowds)[i]) == 1 || (*crowds)[i].text == "true");
    }
    return objects;
  }

  // The names that the source gives the numbers of its boxes' classes.
  [[nodiscard]] DeclaredClasses declared_classes() const {
    const std::string holder = boxes_.member.empty() ? "" : squeezed(sheet_.columns[boxes_.columns[0]]);
    for (const std::string_view key : class_keys) {
      for (const auto& [path, names] : sheet_.class_names) {
        if (squeezed(path) == holder + std::string(key)) return {names, true};
      }
    }
    return {};
  }

 private:
  static constexpr auto class_keys = std::to_array<std::string_view>(
      {"label", "labels", "class", "classname", "labelname", "category", "categories", "classes", "classid",
       "labelid", "categoryid", "categoryname", "target", "name"});
  static constexpr auto angle_keys = std::to_array<std::string_view>({"rotation", "angle", "theta"});
  static constexpr auto crowd_keys = std::to_array<std::string_view>({"iscrowd", "isgroupof"});

  [[nodiscard]] std::optional<double> value_in(const Cell& cell) const {
    return number_in({cell.text}, sheet_);
  }

  std::vector<Cells> numbers_of(const Sheet::Record& record, BoxCells& members) const {
    std::vector<Cells> boxes;
    if (boxes_.columns.size() == 4) {
      std::vector<Cells> sides;
      sides.reserve(boxes_.columns.size());
      for (const std::size_t column : boxes_.columns)
        sides.push_back(items_of(record.cells[column]).value_or(Cells{record.cells[column]}));
      boxes.resize(std::ranges::max_element(sides, {}, &Cells::size)->size());
      for (const Cells& side : sides) {
        for (std::size_t i = 0; i < boxes.size() && (side.size() == 1 || i < side.size()); ++i)
          boxes[i].push_back(side[side.size() == 1 ? 0 : i]);
      }
      return boxes;
    }
    Cell list = record.cells[boxes_.columns[0]];
    if (list == Cell{} || list.text == "[]") return {};
    if (!boxes_.member.empty()) {
      for (auto& [key, value] : members_of(list)) members[squeezed(key)] = std::move(value);
      if (!members.contains(boxes_.member)) throw DataError("has objects without " + boxes_.member);
      list = members[boxes_.member];
    }
    const std::optional<Cells> items = list == Cell{} ? Cells() : items_of(list);
    if (!items) throw DataError("has a box that is not four numbers");
    const auto is_number = [](const Cell& item) { return item.kind != Cell::Kind::nested && item != Cell{}; };
    if (std::ranges::any_of(*items, is_number)) return {*items};
    for (const Cell& item : *items) boxes.push_back(items_of(item).value_or(Cells(item == Cell{} ? 4 : 0)));
    return boxes;
  }

  const Sheet& sheet_;
  const BoxColumns& boxes_;
  std::map<std::string, std::size_t> beside_;
};

template <class Test>
bool all_boxes(const std::vector<Drawing>& all, Test test) {
  return std::ranges::all_of(all, [&](const Drawing& drawing) {
    return std::ranges::all_of(drawing.objects,
                               [&](const DrawnObject& object) { return test(object.figure.box); });
  });
}

bool may_be_corners(const Corners& box) { return box[2] >= box[0] && box[3] >= box[1]; }

// Many sets have corners under COCO's name. They show as boxes that fit their pictures only when read so.
bool are_corners_after_all(const std::vector<Drawing>& all, const Sheet& sheet, const Catalog& catalog) {
  std::size_t boxes = 0;
  std::size_t too_large = 0;
  for (std::size_t i = 0; i < all.size(); i += 1 + all.size() / measured_pictures) {
    if (all[i].objects.empty()) continue;
    Shape shape;
    try {
      const archive::Entry& picture = catalog.listing.entries[sheet.records[i].picture];
      shape = image::probe(catalog.tree->read(picture, image::max_file_bytes), catalog.schema.upright);
    } catch (const DataError&) {
      continue;  // Packing reports it.
    }
    const auto fits = [&](float x, float y) {
      return x <= shape.width * edge_tolerance && y <= shape.height * edge_tolerance;
    };
    for (const DrawnObject& object : all[i].objects) {
      const auto [x1, y1, x2, y2] = object.figure.box;
      if (!fits(x2, y2)) return false;
      ++boxes;
      too_large += !fits(x1 + x2, y1 + y2);
    }
  }
  return boxes > 0 && 3 * too_large >= boxes;
}

Figure figure_of(const Corners& written, BoxColumns::Form form) {
  const auto [x, y, width, height] = written;
  if (form == BoxColumns::Form::corners) return box_figure(written);
  if (form == BoxColumns::Form::corner_and_size) return box_figure({x, y, x + width, y + height});
  return box_figure({x - width / 2, y - height / 2, x + width / 2, y + height / 2});
}

std::string words_for(BoxColumns::Form form) {
  if (form == BoxColumns::Form::corners) return "boxes by their corners";
  return form == BoxColumns::Form::corner_and_size ? "boxes as x, y, width and height"
                                                   : "boxes by their centres and sizes";
}

// Plain "width" and "height" may be those of the box.
sample::Frame stated_frame(const Sheet::Record& record,
                           const std::array<std::optional<std::size_t>, 2>& sides, const Drawing& drawing) {
  if (!sides[0] || !sides[1]) return {};
  const sample::Frame frame{whole_number(record.cells[*sides[0]].text).value_or(0),
                            whole_number(record.cells[*sides[1]].text).value_or(0)};
  const auto is_of_box = [&](const DrawnObject& object) {
    const auto [x1, y1, x2, y2] = object.figure.box;
    return std::abs(x2 - x1 - frame.width) <= 1 && std::abs(y2 - y1 - frame.height) <= 1;
  };
  return std::ranges::any_of(drawing.objects, is_of_box) ? sample::Frame() : frame;
}

void refuse_further_boxes(const Sheet& sheet, const BoxColumns& boxes) {
  const std::string own = squeezed(sheet.columns[boxes.columns[0]]);
  for (std::size_t i = 0; i < sheet.columns.size(); ++i) {
    const std::string name = squeezed(sheet.columns[i]);
    if (i == boxes.columns[0] || own != "xmin" || !name.starts_with(own) ||
        !is_digits(name.substr(own.size())))
      continue;
    throw DataError(fmt::format("{}: has further boxes in {}; give each box a row of its own",
                                sheet.files[0].name, sheet.columns[i]));
  }
}

}  // namespace

std::string label_by_boxes(Sheet& sheet, BoxColumns boxes, std::span<Sample> samples, const Request& request,
                           Catalog& catalog) {
  using enum BoxColumns::Form;
  refuse_further_boxes(sheet, boxes);
  const BoxReader reader(sheet, boxes);
  Drawings drawings{.sign = sheet.files[0].name, .classes = reader.declared_classes()};
  for (const Sheet::Record& record : sheet.records) {
    Drawing& drawing = drawings.all.emplace_back(Drawing{sheet.place(record)});
    try {
      drawing.objects = reader.read(record);
    } catch (const DataError& error) {
      drawing.problem = {drawing.place, error.what()};
    }
  }

  const auto is_whole = [](const Corners& box) {
    return std::ranges::all_of(box, [](float value) { return value == std::floor(value); });
  };
  const bool are_shares = all_boxes(drawings.all, may_be_shares) && !all_boxes(drawings.all, is_whole);
  if (are_shares && boxes.form == corner_and_size) {
    LayoutOptions as_they_are = request.options;
    as_they_are.label_field = sheet.columns[boxes.columns[0]];
    const std::string doubt = fmt::format(
        "the boxes in {} are not in pixels, and could begin with their corner or their centre; write "
        "them as the columns xmin, ymin, xmax and ymax",
        drawings.sign);
    if (boxes.columns.size() > 1) throw DataError(doubt);
    throw Question(doubt + ", or keep them as JSON", {as_they_are});
  }
  const bool has_boxes = !all_boxes(drawings.all, [](const Corners& /*box*/) { return false; });
  if (has_boxes && boxes.form == corner_and_size && boxes.columns.size() == 1) {
    if (all_boxes(drawings.all, may_be_corners) &&
        (request.options.bbox_form == "xyxy" || are_corners_after_all(drawings.all, sheet, catalog)))
      boxes.form = corners;
    catalog.bbox_form = boxes.form == corners ? "xyxy" : "xywh";
  }
  if (has_boxes) catalog.guess = words_for(boxes.form) + (are_shares ? ", from 0 to 1" : ", in pixels");

  const std::array sides{sheet.find({"imagewidth", "width"}), sheet.find({"imageheight", "height"})};
  for (std::size_t i = 0; i < samples.size(); ++i) {
    Drawing& drawing = drawings.all[i];
    for (DrawnObject& object : drawing.objects) object.figure = figure_of(object.figure.box, boxes.form);
    // Shares of the picture's size are pixels of a picture of 1 x 1.
    drawing.frame = are_shares ? sample::Frame{1, 1, true} : stated_frame(sheet.records[i], sides, drawing);
  }
  label_by_objects(drawings, samples, request, catalog);
  for (std::size_t i = 0; i < samples.size(); ++i) {
    if (drawings.all[i].problem) sheet.reject(sheet.records[i], drawings.all[i].problem->cause, catalog);
  }
  return words_for(boxes.form);
}

}  // namespace lumi_pack::layout
