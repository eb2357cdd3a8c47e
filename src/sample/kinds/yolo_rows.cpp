#include "sample/kinds/yolo_rows.hpp"

#include <algorithm>
#include <cmath>

#include "lumi_pack/error.hpp"

namespace lumi_pack::sample {
namespace {

using Point = std::array<float, 2>;

constexpr float max_exact = 1 << 24;

void require(bool holds) {
  if (!holds) throw DataError("the stored label rows are damaged");
}

bool is_whole(float value) { return value >= 0 && value < max_exact && value == std::floor(value); }

std::vector<std::array<float, 3>> keypoints_of(std::span<const float> numbers, int dims, Point size) {
  std::vector<std::array<float, 3>> points;
  for (; !numbers.empty(); numbers = numbers.subspan(dims)) {
    // Without a visibility, a negative coordinate marks an absent keypoint.
    const float visibility = dims == 3 ? numbers[2] : static_cast<float>(numbers[0] >= 0 && numbers[1] >= 0);
    points.push_back({numbers[0] * size[0], numbers[1] * size[1], visibility});
  }
  return points;
}

void add_box(std::span<const float> row, const ObjectsFormat& format, Point size, Objects& objects) {
  const float x1 = (row[1] - row[3] / 2) * size[0];
  const float y1 = (row[2] - row[4] / 2) * size[1];
  const float x2 = (row[1] + row[3] / 2) * size[0];
  const float y2 = (row[2] + row[4] / 2) * size[1];
  objects.boxes.push_back({x1, y1, x2, y2});
  if (format.polygons) objects.polygons.push_back({{x1, y1}, {x2, y1}, {x2, y2}, {x1, y2}});
}

void add_polygon(std::span<const float> row, Point size, Objects& objects) {
  std::vector<Point> points;
  for (std::size_t i = 1; i < row.size(); i += 2) points.push_back({row[i] * size[0], row[i + 1] * size[1]});
  const auto [left, right] = std::ranges::minmax(points, {}, [](const Point& point) { return point[0]; });
  const auto [top, bottom] = std::ranges::minmax(points, {}, [](const Point& point) { return point[1]; });
  objects.boxes.push_back({left[0], top[1], right[0], bottom[1]});
  objects.polygons.push_back(std::move(points));
}

// One outline around all parts. It goes from the first part to each other and back along the same line,
// between their nearest points, so it encloses nothing more.
std::vector<Point> joined(std::span<const Point> points, std::span<const std::int64_t> parts) {
  std::vector<Point> outline;
  for (const std::int64_t count : parts) {
    std::vector<Point> part(points.begin(), points.begin() + count);
    points = points.subspan(count);
    std::size_t from = 0;
    std::size_t to = 0;
    float least = -1;
    // Some points stand for all, so that the work has a bound.
    for (std::size_t i = 0; i < outline.size(); i += 1 + outline.size() / 256) {
      for (std::size_t j = 0; j < part.size(); j += 1 + part.size() / 256) {
        const float dx = outline[i][0] - part[j][0];
        const float dy = outline[i][1] - part[j][1];
        if (least < 0 || dx * dx + dy * dy < least) least = dx * dx + dy * dy, from = i, to = j;
      }
    }
    if (least >= 0) {
      std::ranges::rotate(part, part.begin() + to);
      part.insert(part.end(), {part.front(), outline[from++]});
    }
    outline.insert(outline.begin() + from, part.begin(), part.end());
  }
  return outline;
}

}  // namespace

std::vector<std::span<const float>> split_rows(std::span<const float> rows) {
  std::vector<std::span<const float>> found;
  while (!rows.empty()) {
    require(is_whole(rows[0]) && rows[0] >= box_numbers && static_cast<std::size_t>(rows[0]) < rows.size());
    const auto count = static_cast<std::size_t>(rows[0]);
    require(is_whole(rows[1]));
    found.push_back(rows.subspan(1, count));
    rows = rows.subspan(1 + count);
  }
  return found;
}

Objects to_objects(std::span<const float> rows, const ObjectsFormat& format, const Shape& shape) {
  const Point size{static_cast<float>(shape.width), static_cast<float>(shape.height)};
  const int dims = format.keypoint_dims;
  Objects objects;
  for (const std::span<const float> row : split_rows(rows)) {
    objects.labels.push_back(static_cast<std::int64_t>(row[0]));
    if (format.keypoint_count > 0) {
      require((dims == 2 || dims == 3) &&
              row.size() == box_numbers + static_cast<std::size_t>(format.keypoint_count) * dims);
      add_box(row, format, size, objects);
      objects.keypoints.push_back(keypoints_of(row.subspan(box_numbers), dims, size));
    } else if (row.size() == box_numbers) {
      add_box(row, format, size, objects);
    } else {
      require(format.polygons && row.size() % 2 == 1);
      add_polygon(row, size, objects);
    }
  }
  return objects;
}

std::vector<std::vector<float>> to_yolo_rows(const Objects& objects, const Shape& shape) {
  const auto crowds = objects.keys.find("iscrowd");
  const auto width = static_cast<float>(shape.width);
  const auto height = static_cast<float>(shape.height);
  std::vector<std::vector<float>> rows;
  for (std::size_t i = 0; i < objects.labels.size(); ++i) {
    const auto [x1, y1, x2, y2] = objects.boxes[i];
    if ((crowds != objects.keys.end() && crowds->second[i] != 0) || x2 <= x1 || y2 <= y1) continue;
    std::vector<float>& row = rows.emplace_back(1, static_cast<float>(objects.labels[i]));
    if (objects.keypoints.empty() && !objects.polygons.empty() && objects.polygons[i].size() > 2) {
      for (const auto [x, y] : joined(objects.polygons[i], objects.polygon_parts[i]))
        row.insert(row.end(), {x / width, y / height});
      continue;
    }
    row.insert(row.end(),
               {(x1 + x2) / 2 / width, (y1 + y2) / 2 / height, (x2 - x1) / width, (y2 - y1) / height});
    if (objects.keypoints.empty()) continue;
    for (const auto [x, y, visible] : objects.keypoints[i])
      row.insert(row.end(), {x / width, y / height, visible});
  }
  return rows;
}

}  // namespace lumi_pack::sample
