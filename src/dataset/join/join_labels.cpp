#include "dataset/join/join_labels.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "io/messages/text.hpp"
#include "layout/common/pixel_objects.hpp"
#include "layout/common/rows.hpp"
#include "lumi_pack/error.hpp"

namespace lumi_pack::dataset {
namespace {

std::string kind_of(const Schema& schema) {
  if (schema.masks) return schema.binary_masks ? "black and white masks" : "masks";
  if (!schema.detection) return schema.label_field.empty() ? "classes" : "the field " + schema.label_field;
  std::string kind = schema.polygons ? "objects with outlines" : "boxes";
  if (schema.keypoint_count > 0)
    kind += fmt::format(" with {} keypoints of {} numbers", schema.keypoint_count, schema.keypoint_dims);
  if (!schema.object_keys.empty())
    kind += fmt::format(" that have {}", fmt::join(schema.object_keys, " and "));
  return kind;
}

void add_class(Schema& into, const Schema& added, std::size_t number) {
  if (!into.class_names.empty() || !added.class_names.empty()) {
    if (into.class_names.empty()) into.class_names = into.classes;
    into.class_names.push_back((added.class_names.empty() ? added.classes : added.class_names).at(number));
  }
  if (!into.category_ids.empty())
    into.category_ids.push_back(added.category_ids.empty() ? -1 : added.category_ids.at(number));
  into.classes.push_back(added.classes[number]);
}

}  // namespace

void require_same_kind(const Schema& first, const Schema& second) {
  if (kind_of(first) != kind_of(second))
    throw UsageError(
        fmt::format("the labels of one are {}, and of the other {}", kind_of(first), kind_of(second)));
  if (first.detection && first.flip_idx != second.flip_idx)
    throw UsageError("their keypoints swap differently in a mirror (flip_idx)");
  if (first.masks && first.mask_colours != second.mask_colours)
    throw UsageError("their masks give the classes different colours");
}

ClassNumbers join_classes(Schema& into, const Schema& added) {
  const std::size_t known = into.classes.size();
  std::multimap<std::string, std::int32_t> by_name;
  for (std::size_t number = 0; number < known; ++number)
    by_name.emplace(io::composed(into.classes[number]), number);

  ClassNumbers numbers;
  for (std::size_t number = 0; number < added.classes.size(); ++number) {
    const std::string name = io::composed(added.classes[number]);
    if (number < known && io::composed(into.classes[number]) == name) {
      numbers.push_back(number);
    } else if (by_name.count(name) > 1) {
      throw UsageError(fmt::format("several classes are named \"{}\", so names cannot match them", name));
    } else if (const auto found = by_name.find(name); found != by_name.end()) {
      numbers.push_back(found->second);
    } else {
      numbers.push_back(into.classes.size());
      add_class(into, added, number);
    }
    if (into.masks && static_cast<std::size_t>(numbers.back()) != number) {
      throw UsageError(fmt::format("the number {} in a mask means \"{}\" in one and \"{}\" in the other",
                                   number, into.classes.at(number), name));
    }
  }
  return numbers;
}

std::int32_t renumbered(std::int32_t label, const ClassNumbers& numbers) {
  if (label >= std::ssize(numbers))
    throw DataError(fmt::format("has the class {}, which has no name", label));
  return label < 0 ? label : numbers[label];
}

std::vector<float> renumbered(std::span<const float> rows, const ClassNumbers& numbers) {
  std::vector<float> changed(rows.begin(), rows.end());
  for (const std::span<const float> row : layout::split_rows(rows))
    changed[row.data() - rows.data()] =
        static_cast<float>(renumbered(static_cast<std::int32_t>(row[0]), numbers));
  return changed;
}

std::string renumbered(std::string_view objects, const Schema& schema, const ClassNumbers& numbers) {
  if (objects.empty()) return {};
  const layout::Frame frame = layout::frame_of(objects);
  Objects decoded =
      layout::decode_objects(objects, schema, {std::max(frame.height, 1), std::max(frame.width, 1)});
  for (std::int64_t& label : decoded.labels) label = renumbered(static_cast<std::int32_t>(label), numbers);
  return layout::encode_objects(decoded, frame, schema);
}

}  // namespace lumi_pack::dataset
