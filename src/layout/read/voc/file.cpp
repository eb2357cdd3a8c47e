// Tools add to VOC's <bndbox>: CVAT a rotation among its attributes, roLabelImg a <robndbox>, and Roboflow
// and others a <polygon>.
#include "layout/read/voc/file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numbers>

#include "io/messages/text.hpp"
#include "layout/common/json.hpp"
#include "layout/common/text_file.hpp"
#include "layout/common/xml.hpp"

namespace lumi_pack::layout {
namespace {

class VocParser {
 public:
  VocParser(const std::string& name, io::ByteSpan bytes) : file_(name, bytes) {}

  std::optional<Sidecar> run() {
    const pugi::xml_node root = file_.root("annotation");
    if (root.empty()) return std::nullopt;
    const pugi::xml_node size = child(root, "size");
    drawing_.picture = child_text(root, "filename");
    drawing_.frame = {whole_number(child_text(size, "width")).value_or(0),
                      whole_number(child_text(size, "height")).value_or(0)};
    add_objects_under(root);
    if (!parts_.empty()) drawing_.notes["parts"] = json_list(parts_);
    return Sidecar{std::move(drawing_)};
  }

 private:
  // Some tools wrap the objects in a list.
  void add_objects_under(const pugi::xml_node& parent) {
    for (const pugi::xml_node& node : parent.children()) {
      if (is_element(node, "bndbox")) file_.fail(node, "has a bndbox that belongs to no object");
      is_element(node, "object") ? add_object(node) : add_objects_under(node);
    }
  }

  float measure(const pugi::xml_node& node, std::string_view text, std::string_view what) {
    try {
      return coordinate(number(text), what);
    } catch (const DataError& error) {
      file_.fail(node, fmt::format("{}, found {}", error.what(), excerpt(text)));
    }
  }

  float side(const pugi::xml_node& shape, std::string_view key) {
    return measure(shape, child_text(shape, key), fmt::format("{} in {}", key, shape.name()));
  }

  // CVAT writes one for every box, in degrees.
  float rotation_of(const pugi::xml_node& object) {
    for (const pugi::xml_node& attribute : child(object, "attributes").children()) {
      if (child_text(attribute, "name") == "rotation") return side(attribute, "value");
    }
    for (const pugi::xml_node& holder : {object, child(object, "bndbox")}) {
      for (const char* key : {"angle", "rotation"}) {
        if (number(child_text(holder, key)).value_or(0) != 0)
          file_.fail(holder, fmt::format("has a box with <{}>, whose unit and direction are not known", key));
      }
    }
    return 0;
  }

  Figure turned_box(const pugi::xml_node& box) {
    const float x = side(box, "cx");
    const float y = side(box, "cy");
    const float half_width = side(box, "w") / 2;
    const float half_height = side(box, "h") / 2;
    return turned_box_figure({x - half_width, y - half_height, x + half_width, y + half_height},
                             side(box, "angle") * 180 / std::numbers::pi_v<float>);
  }

  // <x1>, <y1>, <x2> and so on, or a <pt> with <x> and <y> for each point.
  Figure outline(const pugi::xml_node& polygon) {
    std::array<std::vector<float>, 2> axes;
    for (const pugi::xml_node& node : polygon.children()) {
      const std::string name = io::lower(node.name());
      if (!child(node, "x").empty()) {
        axes[0].push_back(side(node, "x"));
        axes[1].push_back(side(node, "y"));
      } else if (name.starts_with('x') || name.starts_with('y')) {
        axes[name[0] == 'y'].push_back(measure(node, trimmed(node.child_value()), name + " in polygon"));
      }
    }
    if (axes[0].size() != axes[1].size()) file_.fail(polygon, "has a polygon that is not pairs of numbers");
    std::vector<Spot> points;
    points.reserve(axes[0].size());
    for (std::size_t i = 0; i < axes[0].size(); ++i) points.push_back({axes[0][i], axes[1][i]});
    return polygon_figure(std::move(points));
  }

  // One for each box. An outline belongs to the only box, if there is one.
  std::vector<Figure> figures_of(const pugi::xml_node& object) {
    std::vector<Figure> boxes;
    Figure outlines;
    bool has_outline = false;
    const bool is_turned = !child(object, "robndbox").empty();
    const float degrees = is_turned ? 0 : rotation_of(object);
    for (const pugi::xml_node& node : object.children()) {
      if (is_element(node, "robndbox")) boxes.push_back(turned_box(node));
      if (is_element(node, "bndbox") && !is_turned) {
        boxes.push_back(turned_box_figure(
            {side(node, "xmin"), side(node, "ymin"), side(node, "xmax"), side(node, "ymax")}, degrees));
      }
      if (!is_element(node, "polygon")) continue;
      has_outline = true;
      if (Figure part = outline(node); part.has_area()) outlines.add(std::move(part));
    }
    if (boxes.empty() && !has_outline) file_.fail(object, "has an object without a bndbox");
    if (boxes.empty()) return {outlines};
    if (outlines.outline.empty()) return boxes;
    if (boxes.size() > 1) file_.fail(object, "has an object with a polygon and several boxes");
    boxes[0].outline = std::move(outlines.outline);
    return boxes;
  }

  // The head, hands and feet of VOC's people are no objects of their own.
  void add_parts(const pugi::xml_node& object) {
    for (const pugi::xml_node& node : object.children()) {
      const pugi::xml_node box = child(node, "bndbox");
      if (!is_element(node, "part") || box.empty()) continue;
      const std::string corners = fmt::format("[{},{},{},{}]", side(box, "xmin"), side(box, "ymin"),
                                              side(box, "xmax"), side(box, "ymax"));
      const std::string name = file_.checked(node, child_text(node, "name"));
      parts_.push_back(json_object({json_member("name", json_string(name)), json_member("box", corners),
                                    json_member("object", std::to_string(drawing_.objects.size()))}));
    }
  }

  void add_object(const pugi::xml_node& node) {
    // MIT's LabelMe keeps the objects that were deleted.
    if (child_text(node, "deleted") == "1") return;
    DrawnObject object{file_.checked(node, child_text(node, "name"))};
    if (object.name.empty()) file_.fail(node, "has an object without a name");
    for (const std::string_view key : {"difficult", "truncated"}) {
      const std::string_view flag = child_text(node, key);
      object.keys.emplace_back(key, number(flag).value_or(io::lower(flag) == "true") != 0);
    }
    add_parts(node);
    for (Figure& figure : figures_of(node)) drawing_.objects.emplace_back(object).figure = std::move(figure);
    for (const pugi::xml_node& inner : node.children()) {
      if (is_element(inner, "object")) add_object(inner);
    }
  }

  XmlFile file_;
  Drawing drawing_;
  std::vector<std::string> parts_;
};

}  // namespace

std::optional<Sidecar> parse_voc(const std::string& name, io::ByteSpan bytes) {
  return VocParser(name, bytes).run();
}

}  // namespace lumi_pack::layout
