#include "layout/common/pixel_objects.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "io/bytes/bytes.hpp"
#include "layout/common/values.hpp"

namespace lumi_pack::layout {
namespace {

using Point = std::array<float, 2>;

constexpr std::size_t frame_bytes = 9;

std::string encode_frame(const Frame& frame) {
  return number_value<std::int32_t>(frame.width) + number_value<std::int32_t>(frame.height) +
         number_value<std::uint8_t>(frame.checked);
}

Frame take_frame(io::ByteReader& in) {
  return {in.get<std::int32_t>(), in.get<std::int32_t>(), in.get<std::uint8_t>() != 0};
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

std::string encode_objects(const Objects& objects, const Frame& frame, const Schema& schema) {
  std::string out = encode_frame(frame);
  append_number<std::uint32_t>(objects.labels.size(), out);
  append_number<std::int64_t>(objects.image_id, out);
  for (std::size_t i = 0; i < objects.labels.size(); ++i) {
    append_number<std::int32_t>(objects.labels[i], out);
    append_number(objects.boxes[i], out);
    for (const std::string& key : schema.object_keys) {
      const auto found = objects.keys.find(key);
      append_number<std::int64_t>(found == objects.keys.end() ? 0 : found->second[i], out);
    }
    for (std::size_t k = 0; k < schema.keypoint_count; ++k) {
      const bool has = !objects.keypoints.empty() && k < objects.keypoints[i].size();
      append_number(has ? objects.keypoints[i][k] : std::array<float, 3>{}, out);
    }
    if (!schema.polygons) continue;
    append_number<std::uint32_t>(objects.polygons.empty() ? 0 : objects.polygon_parts[i].size(), out);
    if (objects.polygons.empty()) continue;
    for (const std::int64_t count : objects.polygon_parts[i]) append_number<std::uint32_t>(count, out);
    for (const Point& point : objects.polygons[i]) append_number(point, out);
  }
  out.shrink_to_fit();
  return out;
}

Frame frame_of(std::string_view encoded) {
  io::ByteReader in(io::as_bytes(encoded));
  return take_frame(in);
}

std::string with_frame(std::string_view encoded, const Frame& frame) {
  return encode_frame(frame).append(encoded.substr(frame_bytes));
}

std::size_t count_objects(std::string_view encoded) {
  if (encoded.empty()) return 0;
  io::ByteReader in(io::as_bytes(encoded));
  take_frame(in);
  return in.get<std::uint32_t>();
}

Objects decode_objects(std::string_view encoded, const Schema& schema, const Shape& shape) {
  io::ByteReader in(io::as_bytes(encoded));
  Frame frame = take_frame(in);
  if (frame.width <= 0 || frame.height <= 0) frame = {shape.width, shape.height};
  if (!frame.checked && (frame.width != shape.width || frame.height != shape.height)) {
    throw DataError(fmt::format("is {} x {}, but its annotation is for {} x {}", shape.width, shape.height,
                                frame.width, frame.height));
  }
  const double scale_x = 1.0 * shape.width / frame.width;
  const double scale_y = 1.0 * shape.height / frame.height;
  const auto x = [&] { return static_cast<float>(in.get<float>() * scale_x); };
  const auto y = [&] { return static_cast<float>(in.get<float>() * scale_y); };

  Objects objects;
  const auto count = in.get<std::uint32_t>();
  objects.image_id = in.get<std::int64_t>();
  for (std::uint32_t i = 0; i < count; ++i) {
    objects.labels.push_back(in.get<std::int32_t>());
    objects.boxes.push_back({x(), y(), x(), y()});
    for (const std::string& key : schema.object_keys) objects.keys[key].push_back(in.get<std::int64_t>());
    if (schema.keypoint_count > 0) objects.keypoints.emplace_back();
    for (int k = 0; k < schema.keypoint_count; ++k)
      objects.keypoints[i].push_back({x(), y(), in.get<float>()});
    if (!schema.polygons) continue;
    std::vector<std::int64_t>& parts = objects.polygon_parts.emplace_back();
    std::vector<Point>& points = objects.polygons.emplace_back();
    std::uint64_t total = 0;
    for (auto left = in.get<std::uint32_t>(); left > 0; --left)
      total += parts.emplace_back(in.get<std::uint32_t>());
    while (points.size() < total) points.push_back({x(), y()});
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

}  // namespace lumi_pack::layout
