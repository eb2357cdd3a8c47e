#include "layout/read/coco/objects.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "layout/common/name_words.hpp"
#include "layout/common/values.hpp"

namespace lumi_pack::layout {
namespace {

// Empty unless each left keypoint has a right one.
std::vector<int> mirrors_of(const std::vector<std::string>& names) {
  std::map<Words, int> places;
  for (const std::string& name : names) places.try_emplace(name_words(name), places.size());
  std::vector<int> mirrors;
  for (const std::string& name : names) {
    Words words = name_words(name);
    for (std::string& word : words) word = word == "left" ? "right" : word == "right" ? "left" : word;
    if (!places.contains(words) || places.size() != names.size()) return {};
    mirrors.push_back(places[words]);
  }
  return std::ranges::is_sorted(mirrors) ? std::vector<int>() : mirrors;
}

void describe_shapes(std::span<const CocoFile* const> files, Schema& schema) {
  ObjectsFormat& format = schema.own().objects;
  std::size_t keypoints = 0;
  std::vector<const std::vector<std::string>*> named;
  for (const CocoFile* file : files) {
    schema.upright |= file->from_cvat;
    for (const CocoFile::Annotation& annotation : file->annotations) {
      if (annotation.fault != nullptr) continue;
      format.polygons |= !annotation.parts.empty();
      keypoints = std::max(keypoints, annotation.keypoints.size() / 3);
    }
    for (const auto& [id, category] : file->categories) {
      if (!category.keypoints.empty()) named.push_back(&category.keypoints);
    }
  }
  if (keypoints > max_keypoints) throw DataError("a COCO annotation is past the limit of 10,000 keypoints");
  format.polygon_parts = format.polygons;
  format.keypoint_count = static_cast<int>(keypoints);
  format.keypoint_dims = keypoints > 0 ? 3 : 0;
  const auto is_alike = [&](const auto* names) { return names->size() == keypoints && *names == *named[0]; };
  if (!named.empty() && std::ranges::all_of(named, is_alike)) format.flip_idx = mirrors_of(*named[0]);
}

// The box around an object's points, for one that has no other.
std::array<float, 4> box_around(const CocoFile::Annotation& annotation) {
  std::array<float, 4> box{1e30F, 1e30F, -1e30F, -1e30F};
  const auto include = [&](float x, float y) {
    box = {std::min(box[0], x), std::min(box[1], y), std::max(box[2], x), std::max(box[3], y)};
  };
  for (std::size_t i = 0; i < annotation.outline.size(); i += 2)
    include(annotation.outline[i], annotation.outline[i + 1]);
  for (std::size_t i = 0; i < annotation.keypoints.size(); i += 3) {
    if (annotation.keypoints[i + 2] > 0) include(annotation.keypoints[i], annotation.keypoints[i + 1]);
  }
  if (box[0] > box[2]) throw DataError("has no bbox");
  return box;
}

}  // namespace

std::vector<CocoClasses> describe_coco(std::span<const CocoFile* const> files, const Request& request,
                                       Catalog& catalog) {
  Schema& schema = catalog.schema;
  schema.add_own(FieldType::objects);
  ObjectsFormat& format = schema.own().objects;
  format.object_keys = {"annotation_ids", "iscrowd"};
  describe_shapes(files, schema);

  std::map<std::int64_t, std::string> names;
  bool ids_agree = true;
  for (const CocoFile* file : files) {
    for (const auto& [id, category] : file->categories)
      ids_agree &= names.try_emplace(id, category.name).first->second == category.name;
  }
  std::vector<CocoClasses> numbers(files.size());
  if (ids_agree && request.classes.empty()) {
    for (const auto& [id, name] : names) {
      for (CocoClasses& classes : numbers) classes[id] = schema.classes.size();
      schema.classes.push_back(name);
      format.category_ids.push_back(id);
    }
    return numbers;
  }
  if (!ids_agree)
    catalog.warnings.emplace_back(
        "the COCO files give their categories different ids, so classes are matched by name");
  schema.classes = request.classes;
  format.category_ids.assign(schema.classes.size(), -1);
  for (std::size_t i = 0; i < files.size(); ++i) {
    for (const auto& [id, category] : files[i]->categories) {
      const std::size_t number = std::ranges::find(schema.classes, category.name) - schema.classes.begin();
      if (number == schema.classes.size() && !request.classes.empty()) {
        if (std::ranges::count(files[i]->annotations, id, &CocoFile::Annotation::category_id) == 0) continue;
        throw UsageError(fmt::format("{}: does not list the class \"{}\"; give every class a line",
                                     request.options.classes.string(), category.name));
      }
      if (number == schema.classes.size())
        schema.classes.push_back(category.name), format.category_ids.push_back(-1);
      if (format.category_ids[number] < 0) format.category_ids[number] = id;
      numbers[i][id] = number;
    }
  }
  return numbers;
}

void add_coco_object(const CocoFile::Annotation& annotation, const CocoClasses& classes, Objects& objects) {
  if (annotation.fault != nullptr) throw DataError(annotation.fault);
  if (!annotation.category_id) throw DataError("has no category_id");
  const auto label = classes.find(*annotation.category_id);
  if (label == classes.end())
    throw DataError(
        fmt::format("has the category {}, which the file does not list", *annotation.category_id));
  if (annotation.box) {
    const auto [x, y, width, height] = *annotation.box;
    // A box that was drawn from its far corner has a negative size.
    objects.boxes.push_back(
        {std::min(x, x + width), std::min(y, y + height), std::max(x, x + width), std::max(y, y + height)});
  } else {
    objects.boxes.push_back(box_around(annotation));
  }
  objects.labels.push_back(label->second);
  objects.keys["annotation_ids"].push_back(std::max<std::int64_t>(annotation.id, -1));
  objects.keys["iscrowd"].push_back(annotation.is_crowd);
  objects.polygon_parts.emplace_back(annotation.parts.begin(), annotation.parts.end());
  auto& outline = objects.polygons.emplace_back(annotation.outline.size() / 2);
  for (std::size_t i = 0; i < outline.size(); ++i)
    outline[i] = {annotation.outline[2 * i], annotation.outline[2 * i + 1]};
  auto& keypoints = objects.keypoints.emplace_back(annotation.keypoints.size() / 3);
  for (std::size_t i = 0; i < keypoints.size(); ++i)
    std::copy_n(&annotation.keypoints[3 * i], 3, keypoints[i].begin());
}

}  // namespace lumi_pack::layout
