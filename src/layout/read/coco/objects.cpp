#include "layout/read/coco/objects.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "layout/common/values.hpp"
#include "layout/read/drawings/drawings.hpp"

namespace lumi_pack::layout {
namespace {

void describe_shapes(std::span<const CocoFile* const> files, const std::string& source, Schema& schema) {
  ObjectsFormat& format = schema.own().objects;
  std::size_t keypoints = 0;
  std::size_t count = 0;
  bool any_ignored = false;
  std::vector<const std::vector<std::string>*> named;
  for (const CocoFile* file : files) {
    schema.upright |= file->from_cvat;
    for (const CocoFile::Annotation& annotation : file->annotations) {
      if (annotation.fault != nullptr) continue;
      ++count;
      any_ignored |= annotation.is_ignored;
      format.run_lengths |= !annotation.mask.counts.empty() && !annotation.is_crowd;
      format.polygons |= !annotation.parts.empty() || annotation.degrees != 0 || format.run_lengths;
      keypoints = std::max(keypoints, annotation.keypoints.size() / 3);
    }
    for (const auto& [id, category] : file->categories) {
      if (!category.keypoints.empty()) named.push_back(&category.keypoints);
    }
  }
  require_few_keypoints(count, keypoints, source);
  if (any_ignored) format.object_keys.emplace_back("ignore");
  format.polygon_parts = format.polygons;
  format.keypoint_count = static_cast<int>(keypoints);
  format.keypoint_dims = keypoints > 0 ? 3 : 0;
  const auto is_alike = [&](const auto* names) { return names->size() == keypoints && *names == *named[0]; };
  if (!named.empty() && std::ranges::all_of(named, is_alike)) format.flip_idx = mirrors_of(*named[0]);
}

// The box around an object's points, for one that has no other.
Corners box_around(const CocoFile::Annotation& annotation) {
  Corners box{1e30F, 1e30F, -1e30F, -1e30F};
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

// Checks the run lengths. Their box is the stated one, if that has an area and they cover any pixel.
Corners box_of_runs(const CocoFile::Annotation& annotation, const CocoFile::Picture& picture) {
  const sample::RunLengths& mask = annotation.mask;
  if (picture.width > 0 && picture.height > 0 &&
      (mask.width != picture.width || mask.height != picture.height)) {
    throw DataError(fmt::format("has run lengths for {} x {} pixels, but its image has {} x {}", mask.width,
                                mask.height, picture.width, picture.height));
  }
  Figure covered;
  for (std::vector<Spot>& strip : sample::outline_of(mask)) covered.add(polygon_figure(std::move(strip)));
  const auto [x, y, width, height] = annotation.box.value_or(Corners{});
  return covered.has_area() && width > 0 && height > 0 ? Corners{x, y, x + width, y + height} : covered.box;
}

// It has an outline only if it is a turned box.
Figure figure_of(const CocoFile::Annotation& annotation, const CocoFile::Picture& picture) {
  if (!annotation.mask.counts.empty()) return {box_of_runs(annotation, picture)};
  if (!annotation.box) return {box_around(annotation)};
  const auto [x, y, width, height] = *annotation.box;
  // Some tools leave the box of a polygon at zeros.
  if ((width == 0 || height == 0) && !annotation.parts.empty()) return {box_around(annotation)};
  return turned_box_figure({x, y, x + width, y + height}, annotation.parts.empty() ? annotation.degrees : 0);
}

// Ids that are texts have no order but the file's.
std::vector<std::pair<std::int64_t, const CocoFile::Category*>> categories_in_order(const CocoFile& file) {
  std::vector<std::pair<std::int64_t, const CocoFile::Category*>> all;
  all.reserve(file.categories.size());
  for (const auto& [id, category] : file.categories) all.emplace_back(id, &category);
  if (file.has_text_category_ids)
    std::ranges::sort(all, {}, [](const auto& each) { return each.second->place; });
  return all;
}

std::vector<CocoClasses> number_by_names(std::span<const CocoFile* const> files, const Request& request,
                                         Schema& schema) {
  std::vector<std::int64_t>& ids = schema.own().objects.category_ids;
  schema.classes = request.classes;
  ids.assign(schema.classes.size(), -1);
  std::map<std::string, std::int32_t> places;
  for (std::size_t i = 0; i < schema.classes.size(); ++i) places.try_emplace(schema.classes[i], i);
  std::vector<CocoClasses> numbers(files.size());
  for (std::size_t i = 0; i < files.size(); ++i) {
    std::set<std::optional<std::int64_t>> used;
    for (const CocoFile::Annotation& annotation : files[i]->annotations) used.insert(annotation.category_id);
    for (const auto& [id, category] : categories_in_order(*files[i])) {
      if (!places.contains(category->name) && !request.classes.empty()) {
        if (!used.contains(id)) continue;
        throw UsageError(fmt::format("{}: does not list the class \"{}\"; give every class a line",
                                     request.options.classes.string(), category->name));
      }
      const auto [place, is_new] = places.try_emplace(category->name, schema.classes.size());
      if (is_new) {
        schema.classes.push_back(category->name);
        ids.push_back(-1);
      }
      if (ids[place->second] < 0 && !files[i]->has_text_category_ids) ids[place->second] = id;
      numbers[i][id] = place->second;
    }
  }
  return numbers;
}

}  // namespace

std::vector<CocoClasses> describe_coco(std::span<const CocoFile* const> files, const Request& request,
                                       Catalog& catalog) {
  Schema& schema = catalog.schema;
  schema.add_own(FieldType::objects);
  ObjectsFormat& format = schema.own().objects;
  format.object_keys = {"annotation_ids", "iscrowd"};
  describe_shapes(files, request.source.string(), schema);

  std::map<std::int64_t, std::string> names;
  bool ids_agree = true;
  bool has_text_ids = false;
  for (const CocoFile* file : files) {
    has_text_ids |= file->has_text_category_ids;
    for (const auto& [id, category] : file->categories)
      ids_agree &= names.try_emplace(id, category.name).first->second == category.name;
  }
  if (!ids_agree)
    catalog.warnings.emplace_back(
        "the COCO files give their categories different ids, so classes are matched by name");
  if (has_text_ids)
    catalog.warnings.emplace_back("the ids of the categories are texts, so category_ids has -1");
  if (!ids_agree || has_text_ids || !request.classes.empty()) return number_by_names(files, request, schema);

  CocoClasses numbers;
  for (const auto& [id, name] : names) {
    numbers[id] = schema.classes.size();
    schema.classes.push_back(name);
    format.category_ids.push_back(id);
  }
  return {numbers};
}

bool add_coco_object(const CocoFile::Annotation& annotation, const CocoFile::Picture& picture,
                     const CocoClasses& classes, Objects& objects) {
  if (annotation.fault != nullptr) throw DataError(annotation.fault);
  if (!annotation.category_id) throw DataError("has no category_id");
  const auto label = classes.find(*annotation.category_id);
  if (label == classes.end())
    throw DataError(
        fmt::format("has the category {}, which the file does not list", *annotation.category_id));
  const Figure figure = figure_of(annotation, picture);
  if (!figure.has_area()) return false;
  objects.boxes.push_back(figure.box);
  objects.areas.push_back(annotation.area);
  objects.labels.push_back(label->second);
  objects.keys["annotation_ids"].push_back(std::max<std::int64_t>(annotation.id, -1));
  objects.keys["iscrowd"].push_back(annotation.is_crowd);
  objects.keys["ignore"].push_back(annotation.is_ignored);
  objects.polygon_parts.emplace_back(annotation.parts.begin(), annotation.parts.end());
  auto& outline = objects.polygons.emplace_back(annotation.outline.size() / 2);
  for (std::size_t i = 0; i < outline.size(); ++i)
    outline[i] = {annotation.outline[2 * i], annotation.outline[2 * i + 1]};
  if (!figure.outline.empty()) {
    outline = figure.outline[0];
    objects.polygon_parts.back() = {std::ssize(outline)};
  }
  auto& keypoints = objects.keypoints.emplace_back(annotation.keypoints.size() / 3);
  for (std::size_t i = 0; i < keypoints.size(); ++i)
    std::copy_n(&annotation.keypoints[3 * i], 3, keypoints[i].begin());
  return true;
}

}  // namespace lumi_pack::layout
