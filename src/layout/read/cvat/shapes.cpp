#include "layout/read/cvat/shapes.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "layout/common/json.hpp"
#include "layout/common/text_file.hpp"

namespace lumi_pack::layout {
namespace {

float cvat_number(const pugi::xml_node& node, const std::string& key) {
  return coordinate(number(trimmed(node.attribute(key.c_str()).value())), key);
}

// Such as "1.5,2;3,4", or "1, 2, 3".
std::vector<std::optional<double>> cvat_list(const pugi::xml_node& node, const char* key) {
  std::string text = node.attribute(key).value();
  std::ranges::replace_if(text, [](char letter) { return letter == ',' || letter == ';'; }, ' ');
  std::vector<std::optional<double>> numbers;
  std::ranges::transform(words(text), std::back_inserter(numbers), number);
  return numbers;
}

std::vector<Spot> cvat_points(const pugi::xml_node& node) {
  const std::vector<std::optional<double>> numbers = cvat_list(node, "points");
  if (numbers.empty() || numbers.size() % 2 != 0) throw DataError("has points that are not pairs of numbers");
  std::vector<Spot> points;
  for (std::size_t i = 0; i < numbers.size(); i += 2)
    points.push_back({coordinate(numbers[i], "points"), coordinate(numbers[i + 1], "points")});
  return points;
}

Figure cvat_mask(const pugi::xml_node& node) {
  std::vector<std::uint64_t> runs;
  for (const std::optional<double> run : cvat_list(node, "rle")) {
    if (!run || *run < 0 || *run > 1e18) throw DataError("has an rle that is not whole numbers");
    runs.push_back(static_cast<std::uint64_t>(*run));
  }
  return painted_figure(runs, {cvat_number(node, "left"), cvat_number(node, "top")},
                        static_cast<int>(cvat_number(node, "width")),
                        static_cast<int>(cvat_number(node, "height")));
}

std::vector<Spot> cuboid_corners(const pugi::xml_node& node) {
  std::vector<Spot> points;
  for (const std::string corner : {"tl1", "bl1", "tr1", "br1", "tl2", "bl2", "tr2", "br2"})
    points.push_back({cvat_number(node, 'x' + corner), cvat_number(node, 'y' + corner)});
  return points;
}

// Its box is the one around the dots of its keypoints.
void add_skeleton(const pugi::xml_node& node, XmlFile& file, DrawnObject& object) {
  std::vector<Spot> present;
  for (const pugi::xml_node& element : node.children("points")) {
    Keypoint& keypoint = object.keypoints.emplace_back();
    keypoint.name = file.checked(element, element.attribute("label").value());
    if (cvat_flag(element, "outside")) continue;
    const auto [x, y] = present.emplace_back(cvat_points(element)[0]);
    keypoint.value = {x, y, cvat_flag(element, "occluded") ? 1.0F : 2.0F};
  }
  object.figure = box_figure(dots_figure(present).box);
}

void add_figure(const pugi::xml_node& node, XmlFile& file, DrawnObject& object) {
  const std::string_view type = node.name();
  const auto value = [&](const char* key) { return cvat_number(node, key); };
  const float degrees = node.attribute("rotation").empty() ? 0 : value("rotation");
  if (type == "box") {
    object.figure = turned_box_figure({value("xtl"), value("ytl"), value("xbr"), value("ybr")}, degrees);
  } else if (type == "ellipse") {
    object.figure = ellipse_figure({value("cx"), value("cy")}, {value("rx"), value("ry")}, degrees);
  } else if (type == "polygon") {
    object.figure = polygon_figure(cvat_points(node));
  } else if (type == "polyline" || type == "points") {
    const std::vector<Spot> points = cvat_points(node);
    object.figure = type == "points" ? dots_figure(points) : line_figure(points);
    object.keep_points(points);
  } else if (type == "cuboid") {
    object.figure = box_figure(polygon_figure(cuboid_corners(node)).box);
    object.keep_points(cuboid_corners(node));
  } else if (type == "mask") {
    object.figure = cvat_mask(node);
  } else if (type == "skeleton") {
    add_skeleton(node, file, object);
  } else {
    throw DataError("has the unknown shape " + excerpt(type));
  }
}

}  // namespace

bool cvat_flag(const pugi::xml_node& node, const char* key) { return node.attribute(key).as_bool(); }

std::vector<std::string> cvat_attributes(const pugi::xml_node& node, XmlFile& file) {
  std::vector<std::string> members;
  for (const pugi::xml_node& attribute : node.children("attribute")) {
    members.push_back(json_member(file.checked(attribute, attribute.attribute("name").value()),
                                  json_string(file.checked(attribute, attribute.child_value()))));
  }
  return members;
}

DrawnObject cvat_object(const pugi::xml_node& shape, const pugi::xml_node& owner, XmlFile& file) {
  DrawnObject object{file.checked(shape, owner.attribute("label").value())};
  if (object.name.empty()) throw DataError("has a shape without a label");
  add_figure(shape, file, object);
  std::ranges::move(cvat_attributes(shape, file), std::back_inserter(object.attributes));
  object.keys.emplace_back("occluded", cvat_flag(shape, "occluded"));
  if (owner != shape) object.keys.emplace_back("track_id", owner.attribute("id").as_llong());
  if (const std::int64_t group = owner.attribute("group_id").as_llong(); group != 0) {
    object.keys.emplace_back("group_id", group);
    // CVAT's own exports join the polygons and masks of a group.
    if (is_element(shape, "polygon") || is_element(shape, "mask")) object.group = group;
  }
  return object;
}

}  // namespace lumi_pack::layout
