// Labelme's JSON, which X-AnyLabeling and other tools write too.
#include "layout/read/labelme/file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "image/codecs/mask.hpp"
#include "layout/common/name_words.hpp"
#include "layout/common/text_file.hpp"

namespace lumi_pack::layout {
namespace {

std::vector<Spot> labelme_points(const JsonValue& list) {
  std::vector<Spot> points;
  for (const JsonValue& item : list.items()) {
    const std::vector<JsonValue> pair = item.items();
    if (pair.size() != 2) throw DataError("has points that are not pairs of numbers");
    points.push_back({coordinate(pair[0].number(), "x"), coordinate(pair[1].number(), "y")});
  }
  return points;
}

Figure labelme_mask(const JsonValue& png, Spot corner) {
  const Image mask = image::mask_values(from_base64(png.text()), false);
  std::vector<std::uint64_t> runs{0};
  for (std::size_t i = 0; i < mask.pixels.size(); i += mask.shape.channels) {
    if ((mask.pixels[i] != 0) != (runs.size() % 2 == 0)) runs.push_back(0);
    ++runs.back();
  }
  return painted_figure(runs, {std::round(corner[0]), std::round(corner[1])}, mask.shape.width,
                        mask.shape.height);
}

Figure labelme_figure(std::string_view type, const std::vector<Spot>& points, const JsonValue& shape) {
  if (is_one_of(type, {"", "polygon", "oriented_rectangle", "rotation", "quadrilateral"}))
    return polygon_figure(points);
  if (type == "point" || type == "points") return dots_figure(points);
  if (type == "line" || type == "linestrip") return line_figure(points);
  // X-AnyLabeling writes all four corners.
  if (type == "rectangle" && points.size() == 4) return box_figure(polygon_figure(points).box);
  if (!is_one_of(type, {"rectangle", "circle", "mask"}))
    throw DataError("is of the unknown type " + excerpt(type));
  if (points.size() != 2) throw DataError(fmt::format("is a {} without two points", type));
  if (type == "mask") return labelme_mask(shape["mask"], points[0]);
  if (type == "rectangle") return box_figure({points[0][0], points[0][1], points[1][0], points[1][1]});
  const float radius = std::hypot(points[1][0] - points[0][0], points[1][1] - points[0][1]);
  return ellipse_figure(points[0], {radius, radius});
}

struct LabelmeShape {
  DrawnObject object;
  std::optional<Spot> point;  // If it is a single one.
};

LabelmeShape labelme_shape(const JsonValue& shape) {
  const std::string_view type = shape["shape_type"].text();
  const std::vector<Spot> points = labelme_points(shape["points"]);
  const JsonValue label = shape["label"];
  DrawnObject object{label.is(JsonValue::Type::number) ? label.dump() : std::string(trimmed(label.text()))};
  if (object.name.empty()) throw DataError("has no label");
  if (points.empty()) throw DataError("has no points");
  object.figure = labelme_figure(type, points, shape);
  if (type.starts_with("point") || type.starts_with("line")) object.keep_points(points);
  if (object.name == ignored_label) object.keys.emplace_back("iscrowd", 1);
  if (shape["difficult"].number() == 1) object.keys.emplace_back("difficult", 1);
  if (shape["group_id"]) {
    const double group = shape["group_id"].number().value_or(NAN);
    if (!(std::abs(group) < 1e18)) throw DataError("has a group_id that is no number");
    object.group = static_cast<std::int64_t>(group);
    object.keys.emplace_back("group_id", *object.group);
  }
  for (const char* key : {"flags", "attributes", "description"}) {
    if (!shape[key].members().empty() || !shape[key].text().empty())
      object.attributes.push_back(json_member(key, shape[key].dump()));
  }
  return {std::move(object), type == "point" && points.size() == 1 ? std::optional(points[0]) : std::nullopt};
}

// A point in the group of a larger shape is one of that shape's keypoints.
std::vector<DrawnObject> with_keypoints(std::vector<LabelmeShape> shapes) {
  std::map<std::int64_t, DrawnObject*> owners;
  for (LabelmeShape& shape : shapes) {
    if (!shape.point && shape.object.group) owners.try_emplace(*shape.object.group, &shape.object);
  }
  const auto is_keypoint = [&](const LabelmeShape& shape) {
    return shape.point && shape.object.group && owners.contains(*shape.object.group);
  };
  for (const LabelmeShape& shape : shapes) {
    if (!is_keypoint(shape)) continue;
    const auto [x, y] = *shape.point;
    owners[*shape.object.group]->keypoints.push_back({shape.object.name, {x, y, 2}});
  }
  std::vector<DrawnObject> objects;
  for (LabelmeShape& shape : shapes) {
    if (!is_keypoint(shape)) objects.push_back(std::move(shape.object));
  }
  return objects;
}

}  // namespace

bool is_labelme(const JsonValue& root) {
  return root["shapes"].is(JsonValue::Type::list) &&
         (root["imagePath"] || root["imageData"] || root["version"]);
}

io::Bytes from_base64(std::string_view text) {
  static constexpr std::array<std::int8_t, 256> digits = [] {
    constexpr std::string_view letters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    std::array<std::int8_t, 256> values{};
    values.fill(-1);
    for (std::size_t i = 0; i < letters.size(); ++i) values[letters[i]] = static_cast<std::int8_t>(i);
    return values;
  }();
  io::Bytes bytes;
  bytes.reserve(text.size() / 4 * 3 + 2);
  std::uint32_t bits = 0;
  int count = 0;
  for (const unsigned char letter : text) {
    if (letter == '=' || letter == '\n') continue;
    if (digits[letter] < 0) throw DataError("holds a picture that is not in Base64");
    bits = bits << 6 | digits[letter];
    count += 6;
    if (count < 8) continue;
    count -= 8;
    bytes.push_back(static_cast<std::uint8_t>(bits >> count));
  }
  return bytes;
}

std::optional<Sidecar> parse_labelme(const std::string& name, io::ByteSpan bytes) {
  if (io::as_text(bytes).find("\"shapes\"") == std::string_view::npos) return std::nullopt;
  const JsonDocument document(TextFile(name, bytes).text());
  if (!document.fault().empty()) throw DataError(document.fault());
  const JsonValue root = document.root();
  if (!is_labelme(root)) return std::nullopt;

  const auto side = [&](const char* key) { return std::clamp(root[key].number().value_or(0), 0.0, 1e9); };
  Drawing drawing{.picture = std::string(root["imagePath"].text()),
                  .frame = {static_cast<int>(side("imageWidth")), static_cast<int>(side("imageHeight"))}};
  for (const auto& [flag, is_set] : root["flags"].members()) {
    if (is_set.number() == 1) drawing.tags.emplace_back(flag);
  }
  std::vector<LabelmeShape> shapes;
  try {
    for (const JsonValue& shape : root["shapes"].items()) shapes.push_back(labelme_shape(shape));
  } catch (const DataError& error) {
    drawing.problem = {name, fmt::format("shape {}: {}", shapes.size() + 1, error.what())};
  }
  drawing.objects = with_keypoints(std::move(shapes));
  return Sidecar{std::move(drawing)};
}

}  // namespace lumi_pack::layout
