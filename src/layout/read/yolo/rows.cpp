#include "layout/read/yolo/rows.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "io/messages/text.hpp"
#include "layout/common/classes.hpp"
#include "layout/common/values.hpp"

namespace lumi_pack::layout {
namespace {

// How far outside the picture a coordinate may lie, as a share of its size. Pixels lie further.
constexpr float max_overhang = 0.5;

// The functions below throw a DataError with the cause alone.

std::vector<float> numbers_of(std::string_view text) {
  std::vector<float> row;
  for (const std::string_view word : words(text)) {
    const std::optional<double> value = number(word);
    if (!value || std::abs(*value) > 1e30)
      throw DataError("expected numbers separated by spaces, found " + excerpt(text));
    row.push_back(static_cast<float>(*value));
  }
  return row;
}

void check_count(std::size_t count, const ObjectsFormat& format) {
  if (format.keypoint_count > 0) {
    const std::size_t expected = box_numbers + format.keypoint_count * format.keypoint_dims;
    if (count == expected) return;
    throw DataError(fmt::format("has {}, but a class, a box and the keypoints of kpt_shape [{}, {}] are {}",
                                io::count_text(count, "number"), format.keypoint_count, format.keypoint_dims,
                                expected));
  }
  if (count >= box_numbers && count % 2 == 1) return;
  std::string_view hint;
  if (count == box_numbers + 1) hint = "; the last may be a prediction's confidence";
  if (count > box_numbers + 1) hint = "; keypoints need kpt_shape in the YAML file";
  throw DataError(fmt::format("has {}, but a box has 5, and a polygon a class and three or more x y pairs{}",
                              io::count_text(count, "number"), hint));
}

void check_class(float label, const Schema& schema) {
  const int count = schema.classes.empty() ? max_classes : static_cast<int>(schema.classes.size());
  if (label >= 0 && label < static_cast<float>(count) && label == std::floor(label)) return;
  throw DataError(
      fmt::format("has the class {}, but the classes are the whole numbers from 0 to {}", label, count - 1));
}

// Returns whether any lies outside the picture.
bool check_coordinates(std::span<const float> coordinates) {
  const auto [least, most] = std::ranges::minmax(coordinates);
  if (least >= -max_overhang && most <= 1 + max_overhang) return least < 0 || most > 1;
  throw DataError(
      fmt::format("has the coordinate {}, but coordinates are shares of the picture's size, from 0 to 1",
                  most > 1 + max_overhang ? most : least));
}

// Whether every third number after the box is a keypoint's visibility.
bool is_like_pose(std::span<const float> row) {
  if (row.size() < box_numbers + 6 || (row.size() - box_numbers) % 3 != 0) return false;
  for (std::size_t i = box_numbers + 2; i < row.size(); i += 3) {
    if (row[i] != 0 && row[i] != 1 && row[i] != 2) return false;
  }
  return true;
}

// Returns whether the object reaches outside the picture.
bool check_row(std::span<const float> row, const Schema& schema) {
  const ObjectsFormat& format = schema.own().objects;
  check_count(row.size(), format);
  check_class(row[0], schema);
  if (format.keypoint_count == 0 && row.size() > box_numbers) {
    if (is_like_pose(row) && std::ranges::count(row.subspan(1), 2.0F) > 0) {
      throw DataError(fmt::format("seems to have keypoints, which need kpt_shape: [{}, 3] in the YAML file",
                                  (row.size() - box_numbers) / 3));
    }
    return check_coordinates(row.subspan(1));
  }
  bool outside = check_coordinates(row.subspan(1, 4));
  if (row[3] < 0 || row[4] < 0) throw DataError("has a negative width or height");
  for (auto point = row.subspan(box_numbers); !point.empty(); point = point.subspan(format.keypoint_dims)) {
    const bool absent = format.keypoint_dims == 3 ? point[2] == 0 : point[0] < 0 || point[1] < 0;
    if (!absent) outside |= check_coordinates(point.first(2));
  }
  return outside;
}

bool has_no_area(std::span<const float> row, bool is_polygon) {
  if (!is_polygon) return row[3] == 0 || row[4] == 0;
  bool has_width = false;
  bool has_height = false;
  for (std::size_t i = 3; i < row.size(); i += 2) {
    has_width |= row[i] != row[1];
    has_height |= row[i + 1] != row[2];
  }
  return !has_width || !has_height;
}

}  // namespace

Labels read_labels(const TextFile& file, const Schema& schema) {
  const ObjectsFormat& format = schema.own().objects;
  Labels labels;
  std::set<std::vector<float>> seen;
  for (const Line& line : file.lines()) {
    const std::string_view text = trimmed(line.text.substr(0, line.text.find('#')));
    if (text.empty()) continue;
    std::vector<float> row;
    bool outside = false;
    try {
      row = numbers_of(text);
      outside = check_row(row, schema);
    } catch (const DataError& error) {
      file.fail(line.number, error.what());
    }
    if (!seen.insert(row).second) {
      labels.repeats.add(file.place(line.number));
      continue;
    }
    const bool is_polygon = format.keypoint_count == 0 && row.size() > box_numbers;
    if (has_no_area(row, is_polygon)) {
      labels.flat.add(file.place(line.number));
      continue;
    }
    if (outside) labels.outside.add(file.place(line.number));
    if (format.keypoint_count == 0 && is_like_pose(row)) labels.like_poses.add(file.place(line.number));
    ++labels.objects;
    labels.highest_class = std::max(labels.highest_class, static_cast<int>(row[0]));
    labels.polygons |= is_polygon;
    labels.rows.push_back(static_cast<float>(row.size()));
    labels.rows.insert(labels.rows.end(), row.begin(), row.end());
  }
  return labels;
}

}  // namespace lumi_pack::layout
