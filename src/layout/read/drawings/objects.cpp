// The objects of drawings, as a pack's label.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "io/messages/text.hpp"
#include "layout/common/json.hpp"
#include "layout/common/name_words.hpp"
#include "layout/read/drawings/drawings.hpp"
#include "sample/kinds/objects.hpp"
#include "sample/kinds/yolo_rows.hpp"

namespace lumi_pack::layout {
namespace {

constexpr std::uint64_t max_all_keypoints = 200'000'000;

// The key that leads from an object to its place in the field of attributes.
constexpr std::string_view attributes_key = "annotation_ids";

void join_groups(std::vector<DrawnObject>& objects) {
  std::map<std::pair<std::string, std::int64_t>, std::size_t> firsts;
  std::vector<DrawnObject> joined;
  for (DrawnObject& object : objects) {
    const bool is_part = object.group && !object.figure.outline.empty();
    const std::size_t place =
        is_part ? firsts.try_emplace({object.name, *object.group}, joined.size()).first->second
                : joined.size();
    if (place == joined.size()) {
      joined.push_back(std::move(object));
      continue;
    }
    joined[place].figure.add(std::move(object.figure));
    std::ranges::move(object.keypoints, std::back_inserter(joined[place].keypoints));
  }
  objects = std::move(joined);
}

// What all objects of a source have between them.
struct ObjectSurvey {
  std::uint64_t count = 0;
  std::set<std::string> classes;
  std::set<std::string_view> keys;
  std::set<std::string> keypoints;
  bool has_outlines = false;
  bool has_attributes = false;

  void add(const DrawnObject& object) {
    ++count;
    classes.insert(object.name);
    for (const auto& [key, value] : object.keys) keys.insert(key);
    for (const Keypoint& keypoint : object.keypoints) keypoints.insert(keypoint.name);
    has_outlines |= !object.figure.outline.empty();
    has_attributes |= !object.attributes.empty();
  }
};

// The declared names, and then the others sorted, with "2" before "10".
Names order_keypoints(const Names& declared, std::set<std::string> others) {
  Names names;
  for (const std::string& name : declared) {
    if (others.erase(name) > 0) names.push_back(name);
  }
  const auto first_other = names.insert(names.end(), others.begin(), others.end());
  std::stable_sort(first_other, names.end(), [](const std::string& a, const std::string& b) {
    return (is_digits(a) ? a.size() : SIZE_MAX) < (is_digits(b) ? b.size() : SIZE_MAX);
  });
  return names;
}

class ObjectEncoder {
 public:
  ObjectEncoder(ObjectsFormat format, std::map<std::string, std::int32_t> classes, const Names& keypoints)
      : format_(std::move(format)), classes_(std::move(classes)) {
    for (const std::string& name : keypoints) keypoints_.emplace(name, keypoints_.size());
  }

  [[nodiscard]] std::string encode(const Drawing& drawing) const {
    Objects objects;
    for (const DrawnObject& object : drawing.objects) {
      for (const std::string& key : format_.object_keys)
        objects.keys[key].push_back(key_of(object, key, objects));
      objects.labels.push_back(classes_.at(object.name));
      objects.boxes.push_back(object.figure.box);
      if (format_.polygons) add_outline(object.figure, objects);
      if (!keypoints_.empty()) add_keypoints(object, objects);
    }
    // Packing looks only at the boxes of a frame that it has to check.
    if (drawing.frame.checked) sample::require_near(objects, drawing.frame);
    return sample::encode_objects(objects, drawing.frame, format_);
  }

 private:
  static std::int64_t key_of(const DrawnObject& object, std::string_view key, const Objects& before) {
    if (key == attributes_key) return std::ssize(before.labels);
    for (const auto& [name, value] : object.keys) {
      if (name == key) return value;
    }
    return key.ends_with("_id") ? -1 : 0;
  }

  static void add_outline(const Figure& figure, Objects& objects) {
    std::vector<Spot>& points = objects.polygons.emplace_back();
    std::vector<std::int64_t>& parts = objects.polygon_parts.emplace_back();
    for (const std::vector<Spot>& part : figure.outline) {
      points.insert(points.end(), part.begin(), part.end());
      parts.push_back(std::ssize(part));
    }
    if (!parts.empty()) return;
    const auto [x1, y1, x2, y2] = figure.box;
    points = {{x1, y1}, {x2, y1}, {x2, y2}, {x1, y2}};
    parts = {4};
  }

  void add_keypoints(const DrawnObject& object, Objects& objects) const {
    auto& values = objects.keypoints.emplace_back(keypoints_.size());
    for (const Keypoint& keypoint : object.keypoints) {
      std::array<float, 3>& value = values[keypoints_.at(keypoint.name)];
      if (value[2] > 0)
        throw DataError(fmt::format("gives one {} the keypoint {} twice", object.name, keypoint.name));
      value = keypoint.value;
    }
  }

  ObjectsFormat format_;
  std::map<std::string, std::int32_t> classes_;
  std::map<std::string, std::size_t> keypoints_;
};

std::string attributes_of(const Drawing& drawing) {
  std::vector<std::string> all;
  all.reserve(drawing.objects.size());
  for (const DrawnObject& object : drawing.objects) all.push_back(json_object(object.attributes));
  return json_list(all);
}

}  // namespace

void DrawnObject::keep_points(std::span<const Spot> points) {
  std::vector<std::string> pairs;
  for (const auto [x, y] : points) pairs.push_back(fmt::format("[{},{}]", x, y));
  attributes.push_back(json_member("points", json_list(pairs)));
}

std::vector<int> mirrors_of(const std::vector<std::string>& names) {
  std::map<Words, int> places;
  for (const std::string& name : names) places.try_emplace(name_words(name), places.size());
  std::vector<int> mirrors;
  for (const std::string& name : names) {
    Words words = name_words(name);
    for (std::string& word : words) {
      if (word == "left" || word == "right") word = word == "left" ? "right" : "left";
    }
    if (!places.contains(words) || places.size() != names.size()) return {};
    mirrors.push_back(places[words]);
  }
  return std::ranges::is_sorted(mirrors) ? std::vector<int>() : mirrors;
}

void require_few_keypoints(std::uint64_t objects, std::uint64_t keypoints, std::string_view file) {
  if (keypoints <= sample::max_keypoints && objects * keypoints <= max_all_keypoints) return;
  throw DataError(fmt::format("{}: has {} with room for {} each, past the limit of {} each or {} in all",
                              file, io::count_text(objects, "object"), io::count_text(keypoints, "keypoint"),
                              io::count_text(sample::max_keypoints), io::count_text(max_all_keypoints)));
}

std::uint64_t label_by_objects(Drawings& drawings, std::span<Sample> samples, const Request& request,
                               Catalog& catalog) {
  ObjectSurvey survey{.keys = {drawings.keys.begin(), drawings.keys.end()}};
  Tally without_area;
  for (Drawing& drawing : drawings.all) {
    if (drawing.problem) drawing.objects.clear();
    for (const DrawnObject& object : drawing.objects) survey.classes.insert(object.name);
    const std::size_t left_out =
        std::erase_if(drawing.objects, [](const DrawnObject& object) { return !object.figure.has_area(); });
    if (left_out > 0) without_area.add("one in " + drawing.place, left_out);
    join_groups(drawing.objects);
    for (const DrawnObject& object : drawing.objects) survey.add(object);
  }
  without_area.warn("left out, as it has no area", "object", catalog);
  require_few_keypoints(survey.count, survey.keypoints.size(), drawings.sign);

  const Names keypoints = order_keypoints(drawings.keypoint_names, survey.keypoints);
  if (!keypoints.empty())
    catalog.warnings.push_back(fmt::format("keypoints come in the order {}", fmt::join(keypoints, ", ")));
  if (survey.has_attributes) survey.keys.insert(attributes_key);
  const ObjectsFormat format{.polygons = survey.has_outlines,
                             .polygon_parts = survey.has_outlines,
                             .keypoint_count = static_cast<int>(keypoints.size()),
                             .keypoint_dims = keypoints.empty() ? 0 : 3,
                             .flip_idx = mirrors_of(keypoints),
                             .object_keys = {survey.keys.begin(), survey.keys.end()}};
  const std::size_t field = catalog.schema.add_own(FieldType::objects);
  catalog.schema.fields[field].objects = format;
  const std::size_t attributes =
      survey.has_attributes ? add_unique_field({"attributes", FieldType::json}, catalog) : 0;

  const ObjectEncoder encoder(format, number_classes(survey.classes, drawings.classes, request, catalog),
                              keypoints);
  for (std::size_t i = 0; i < samples.size(); ++i) {
    Drawing& drawing = drawings.all[i];
    try {
      samples[i].set(field, encoder.encode(drawing));
    } catch (const DataError& error) {
      drawing.problem = {drawing.place, error.what()};
    }
    if (attributes != 0) samples[i].set(attributes, attributes_of(drawing));
    drawing.objects = std::vector<DrawnObject>();
  }
  return survey.count;
}

}  // namespace lumi_pack::layout
