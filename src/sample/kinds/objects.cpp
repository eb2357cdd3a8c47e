#include "sample/kinds/objects.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstring>

#include <tuple>
#include "io/messages/text.hpp"
#include "sample/kinds/yolo_rows.hpp"
#include "transform/geometry.hpp"
#include "transform/object_instances.hpp"
#include "transform/objects.hpp"

namespace lumi_pack::sample {
namespace {

// A value begins with its frame: the width, the height, and one byte that is `Frame::checked` or this.
constexpr char rows_mark = 2;
constexpr std::size_t frame_bytes = 9;
// After the last object it says that areas and run lengths follow. No text id begins with it.
constexpr char details_mark = '\xff';

std::string encode_frame(const Frame& frame) {
  return number_value<std::int32_t>(frame.width) + number_value<std::int32_t>(frame.height) +
         number_value<std::uint8_t>(frame.checked);
}

Frame take_frame(io::ByteReader& in) {
  return {in.get<std::int32_t>(), in.get<std::int32_t>(), in.get<std::uint8_t>() != 0};
}

Frame frame_of(io::ByteSpan value) {
  io::ByteReader in(value);
  return take_frame(in);
}

std::string_view after_frame(std::string_view value) {
  return value.substr(std::min(frame_bytes, value.size()));
}

// A copy, since a value is not aligned.
std::vector<float> rows_in(std::string_view value) {
  const std::string_view bytes = stored_rows(value);
  std::vector<float> rows(bytes.size() / sizeof(float));
  if (!rows.empty()) std::memcpy(rows.data(), bytes.data(), rows.size() * sizeof(float));
  return rows;
}

void require_in_step(const Objects& objects) {
  const std::size_t count = objects.labels.size();
  const auto fits = [&](const auto& list) { return list.empty() || list.size() == count; };
  const bool keys_fit = std::ranges::all_of(objects.keys, [&](const auto& key) { return fits(key.second); });
  const bool shapes_fit = fits(objects.polygons) && fits(objects.polygon_parts) && fits(objects.keypoints);
  if (objects.boxes.size() != count || !shapes_fit || !keys_fit)
    throw UsageError("the labels, boxes, polygons, keypoints and keys of a picture must be equally many");
}

// A value in pixels, as it is stored.
struct StoredObjects {
  Objects objects;
  std::vector<RunLengths> masks;
};

void take_details(io::ByteReader& in, StoredObjects& stored) {
  for (std::size_t i = 0; i < stored.objects.labels.size(); ++i) {
    stored.objects.areas.push_back(in.get<float>());
    RunLengths& mask = stored.masks.emplace_back();
    mask.counts = io::as_text(in.get_bytes(in.get<std::uint32_t>()));
    if (mask.counts.empty()) continue;
    mask.height = in.get<std::int32_t>();
    mask.width = in.get<std::int32_t>();
  }
}

void append_details(const Objects& objects, std::span<const RunLengths> masks, std::string& out) {
  out += details_mark;
  for (std::size_t i = 0; i < objects.labels.size(); ++i) {
    append_number(objects.areas[i], out);
    append_number<std::uint32_t>(masks.empty() ? 0 : masks[i].counts.size(), out);
    if (masks.empty() || masks[i].counts.empty()) continue;
    out += masks[i].counts;
    for (const std::int32_t side : {masks[i].height, masks[i].width}) append_number(side, out);
  }
}

StoredObjects take_objects(std::string_view value, const ObjectsFormat& format) {
  StoredObjects stored;
  Objects& objects = stored.objects;
  io::ByteReader in(io::as_bytes(after_frame(value)));
  const auto next = [&] { return in.get<float>(); };
  const auto count = in.get<std::uint32_t>();
  objects.image_id = in.get<std::int64_t>();
  for (std::uint32_t i = 0; i < count; ++i) {
    objects.labels.push_back(in.get<std::int32_t>());
    objects.boxes.push_back({next(), next(), next(), next()});
    for (const std::string& key : format.object_keys) objects.keys[key].push_back(in.get<std::int64_t>());
    if (format.keypoint_count > 0) objects.keypoints.emplace_back();
    for (int k = 0; k < format.keypoint_count; ++k) objects.keypoints[i].push_back({next(), next(), next()});
    if (!format.polygons) continue;
    std::vector<std::int64_t>& parts = objects.polygon_parts.emplace_back();
    auto& points = objects.polygons.emplace_back();
    std::uint64_t total = 0;
    for (auto left = in.get<std::uint32_t>(); left > 0; --left)
      total += parts.emplace_back(in.get<std::uint32_t>());
    while (points.size() < total) points.push_back({next(), next()});
  }
  if (value.substr(value.size() - in.remaining()).starts_with(details_mark)) {
    std::ignore = in.get<std::uint8_t>();
    take_details(in, stored);
  }
  objects.text_id = io::as_text(in.get_bytes(in.remaining()));
  return stored;
}

void drop_crowds(Objects& objects) {
  const auto crowds = objects.keys.find("iscrowd");
  if (crowds != objects.keys.end())
    transform::keep_if(objects, [&](std::size_t i) { return crowds->second[i] == 0; });
}

// COCO's objects come with areas, unless they were packed when run lengths were not kept either.
void require_shapes(const Objects& objects) {
  const bool may_lack_runs = objects.areas.empty() && objects.keys.contains("iscrowd");
  if (!may_lack_runs || std::ranges::none_of(objects.polygons, &transform::Polygon::empty)) return;
  throw UsageError(
      "an object has no outline to draw its mask from, as packs of lumi-pack 0.2.0 lack run lengths; pack "
      "the "
      "source again or, if only crowds have run lengths, leave those out with crowds=False");
}

class ObjectsKind final : public Kind {
 public:
  [[nodiscard]] Frame frame(const Field& /*field*/, const image::Source& value,
                            bool /*thorough*/) const override {
    return frame_of(value.bytes);
  }
  [[nodiscard]] std::optional<std::string> fitted(const Field& field, const image::Source& value,
                                                  const Shape& before,
                                                  const Shape& /*after*/) const override {
    if (frame_of(value.bytes).checked) return std::nullopt;
    if (stored_rows(io::as_text(value.bytes)).empty())
      require_near(take_objects(io::as_text(value.bytes), field.objects).objects,
                   {before.width, before.height});
    return encode_frame({before.width, before.height, true}).append(after_frame(io::as_text(value.bytes)));
  }

  [[nodiscard]] std::string meaning(const Field& field) const override {
    const ObjectsFormat& format = field.objects;
    std::string words = format.polygons ? "objects with outlines" : "boxes";
    if (format.keypoint_count > 0)
      words += fmt::format(" with {} keypoints of {} numbers", format.keypoint_count, format.keypoint_dims);
    if (!format.object_keys.empty())
      words += fmt::format(" that have {}", fmt::join(format.object_keys, " and "));
    return words;
  }
  void join(Field& into, const Field& added) const override {
    if (into.objects.flip_idx != added.objects.flip_idx)
      throw UsageError("their keypoints swap differently in a mirror (flip_idx)");
    if (into.objects.crowds != added.objects.crowds) throw UsageError("only one of them leaves crowds out");
    into.objects.polygon_parts |= added.objects.polygon_parts;
    into.objects.run_lengths |= added.objects.run_lengths;
    into.objects.masks |= added.objects.masks;
  }
  [[nodiscard]] std::string renumbered(const Field& field, std::string_view value,
                                       const ClassNumbers& numbers) const override {
    if (std::vector<float> rows = rows_in(value); !rows.empty()) {
      for (const std::span<const float> row : split_rows(rows)) {
        const std::int32_t label = sample::renumbered(static_cast<std::int64_t>(row[0]), numbers);
        rows[row.data() - rows.data()] = static_cast<float>(label);
      }
      return encode_rows(rows);
    }
    auto [objects, masks] = take_objects(value, field.objects);
    for (std::int64_t& label : objects.labels) label = sample::renumbered(label, numbers);
    return encode_objects(objects, frame_of(io::as_bytes(value)), field.objects, masks);
  }
  [[nodiscard]] bool stands_for(std::string_view stored, std::string_view given) const override {
    const std::string_view old = after_frame(stored);
    const bool lacks_only_details =
        stored_rows(given).empty() && after_frame(given).starts_with(std::string(old) + details_mark);
    return old == after_frame(given) || lacks_only_details;
  }

  void make_room(Column& column, std::size_t count) const override { column.objects.resize(count); }
  void read(Column& column, std::size_t place, const image::Source& value,
            const Reading& reading) const override {
    const ObjectsFormat& format = column.field.objects;
    Objects& objects = column.objects[place] =
        decode_objects(io::as_text(value.bytes), format, reading.picture);
    if (!format.crowds) drop_crowds(objects);
    transform::drop_flat(objects);
    if (format.masks) require_shapes(objects);
    transform::measure(objects);
    if (format.masks && reading.is_final) transform::draw_instances(objects, reading.picture);
    for (const std::string& key : format.object_keys) objects.keys.try_emplace(key);
    for (std::int64_t& label : objects.labels) label += reading.label_offset;
  }

  [[nodiscard]] bool moves() const override { return true; }
  void move(Column& column, std::size_t place, const transform::Geometry& geometry) const override {
    const ObjectsFormat& format = column.field.objects;
    Objects& objects = column.objects[place];
    require_in_step(objects);
    transform::measure(objects);
    format.masks ? transform::move_instances(objects, format.flip_idx, geometry)
                 : geometry.move(objects, format.flip_idx);
    transform::convert_boxes(objects, geometry.box_format());
  }

  [[nodiscard]] std::optional<std::size_t> count_objects(std::string_view value) const override {
    if (value.empty()) return 0;
    if (!stored_rows(value).empty()) return split_rows(rows_in(value)).size();
    return io::ByteReader(io::as_bytes(after_frame(value))).get<std::uint32_t>();
  }
  [[nodiscard]] std::string text(const Column& column, const lumi_pack::Schema& /*schema*/) const override {
    return io::count_text(column.objects[0].labels.size(), "object");
  }
};

}  // namespace

const Kind& objects_kind() {
  static const ObjectsKind kind;
  return kind;
}

std::string encode_objects(const Objects& objects, const Frame& frame, const ObjectsFormat& format,
                           std::span<const RunLengths> masks) {
  std::string out = encode_frame(frame);
  append_number<std::uint32_t>(objects.labels.size(), out);
  append_number<std::int64_t>(objects.image_id, out);
  for (std::size_t i = 0; i < objects.labels.size(); ++i) {
    append_number<std::int32_t>(objects.labels[i], out);
    append_number(objects.boxes[i], out);
    for (const std::string& key : format.object_keys) {
      const auto found = objects.keys.find(key);
      append_number<std::int64_t>(found == objects.keys.end() ? 0 : found->second[i], out);
    }
    for (std::size_t k = 0; k < format.keypoint_count; ++k) {
      const bool has = !objects.keypoints.empty() && k < objects.keypoints[i].size();
      append_number(has ? objects.keypoints[i][k] : std::array<float, 3>{}, out);
    }
    if (!format.polygons) continue;
    append_number<std::uint32_t>(objects.polygons.empty() ? 0 : objects.polygon_parts[i].size(), out);
    if (objects.polygons.empty()) continue;
    for (const std::int64_t count : objects.polygon_parts[i]) append_number<std::uint32_t>(count, out);
    for (const auto& point : objects.polygons[i]) append_number(point, out);
  }
  if (!objects.areas.empty()) append_details(objects, masks, out);
  out += objects.text_id;
  out.shrink_to_fit();
  return out;
}

std::string encode_rows(std::span<const float> rows) {
  if (rows.empty()) return {};
  std::string value = encode_frame({});
  value.back() = rows_mark;
  return value.append(reinterpret_cast<const char*>(rows.data()), rows.size_bytes());
}

std::string_view stored_rows(std::string_view value) {
  return value.size() > frame_bytes && value[frame_bytes - 1] == rows_mark ? after_frame(value) : "";
}

Objects decode_objects(std::string_view value, const ObjectsFormat& format, const Shape& shape) {
  if (value.empty()) return {};
  if (!stored_rows(value).empty())
    return to_objects(rows_in(value), format, shape.width > 0 ? shape : Shape{1, 1});
  auto [objects, masks] = take_objects(value, format);
  for (std::size_t i = 0; i < masks.size() && format.polygons; ++i) {
    for (const transform::Polygon& part : outline_of(masks[i])) {
      objects.polygons[i].insert(objects.polygons[i].end(), part.begin(), part.end());
      objects.polygon_parts[i].push_back(std::ssize(part));
    }
  }
  const Frame frame = frame_of(io::as_bytes(value));
  const bool knows_sizes = frame.width > 0 && frame.height > 0 && shape.width > 0;
  if (!knows_sizes || (frame.width == shape.width && frame.height == shape.height)) return std::move(objects);
  if (!frame.checked) {
    throw DataError(fmt::format("is {} x {}, but its annotation is for {} x {}", shape.width, shape.height,
                                frame.width, frame.height));
  }
  transform::map_axis(objects, 0, 1.0 * shape.width / frame.width, 0);
  transform::map_axis(objects, 1, 1.0 * shape.height / frame.height, 0);
  return std::move(objects);
}

void require_near(const Objects& objects, const Frame& frame) {
  // Annotators often go a little over the edge.
  constexpr float free_share = 0.1F;
  constexpr float free_pixels = 8;
  const auto width = static_cast<float>(frame.width);
  const auto height = static_cast<float>(frame.height);
  for (const auto [x1, y1, x2, y2] : objects.boxes) {
    const bool sticks_out = std::max(-x1, x2 - width) > std::max(free_share * width, free_pixels) ||
                            std::max(-y1, y2 - height) > std::max(free_share * height, free_pixels);
    const float inside = (std::clamp(x2, 0.0F, width) - std::clamp(x1, 0.0F, width)) *
                         (std::clamp(y2, 0.0F, height) - std::clamp(y1, 0.0F, height));
    if (frame.width <= 0 || !sticks_out || 2 * inside >= (x2 - x1) * (y2 - y1)) continue;
    throw DataError(fmt::format("has the box from ({}, {}) to ({}, {}), far outside its {} x {} pixels", x1,
                                y1, x2, y2, frame.width, frame.height));
  }
}

std::vector<std::vector<float>> label_rows(std::string_view value, const ObjectsFormat& format,
                                           const std::function<Shape()>& shape) {
  const std::vector<float> stored = rows_in(value);
  if (stored.empty() && !value.empty()) {
    const Shape picture = shape();
    return to_yolo_rows(decode_objects(value, format, picture), picture);
  }
  std::vector<std::vector<float>> rows;
  for (const std::span<const float> row : split_rows(stored)) rows.emplace_back(row.begin(), row.end());
  return rows;
}

}  // namespace lumi_pack::sample
