#include "pack/writer/given.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <numeric>

#include "image/codecs/encode.hpp"
#include "lumi_pack/array.hpp"
#include "sample/kinds/numbers.hpp"
#include "sample/kinds/objects.hpp"
#include "sample/kinds/run_lengths.hpp"

namespace lumi_pack::packing {
namespace {

template <class Number>
constexpr FieldType type_of_number = std::is_same_v<Number, bool>    ? FieldType::boolean
                                     : std::is_integral_v<Number>    ? FieldType::int64
                                     : std::is_same_v<Number, float> ? FieldType::float32
                                                                     : FieldType::float64;

ObjectsFormat format_of(const Objects& objects) {
  const std::size_t count = objects.labels.size();
  const auto fits = [&](const auto& list) { return list.empty() || list.size() == count; };
  if (objects.boxes.size() != count || !fits(objects.polygons) || !fits(objects.keypoints) ||
      !fits(objects.areas))
    throw UsageError("has not equally many labels, boxes, areas, polygons and keypoints");
  for (const auto& [x1, y1, x2, y2] : objects.boxes) {
    if (!(x1 <= x2 && y1 <= y2 && std::isfinite(x1 + y1 + x2 + y2)))
      throw UsageError(
          fmt::format("has the box {}, {}, {}, {}, which is not x1, y1, x2, y2", x1, y1, x2, y2));
  }
  ObjectsFormat format{.polygons = !objects.polygons.empty(), .polygon_parts = !objects.polygons.empty()};
  for (const auto& points : objects.keypoints) {
    if (points.size() != objects.keypoints[0].size()) throw UsageError("has not equally many keypoints each");
    format.keypoint_count = static_cast<int>(points.size());
    format.keypoint_dims = points.empty() ? 0 : 3;
  }
  for (const auto& [key, values] : objects.keys) {
    if (values.size() != count) throw UsageError(fmt::format("has not one {} for each object", key));
    if (count > 0) format.object_keys.push_back(key);
  }
  return format;
}

// Masks are stored as the polygons that enclose exactly their pixels.
void outline_masks(Objects& objects) {
  const Shape& shape = objects.mask_shape;
  const std::size_t plane = std::size_t{1} * shape.height * shape.width;
  if (objects.masks.size() != plane * objects.labels.size())
    throw UsageError("has not one mask for each object");
  const bool lacks_areas = objects.areas.empty();
  objects.polygon_parts.clear();
  for (std::size_t start = 0; start < objects.masks.size(); start += plane) {
    const auto mask = std::span(objects.masks).subspan(start, plane);
    std::vector<std::uint64_t> runs{0};
    for (const std::uint8_t covered : mask) {
      if ((covered != 0) != (runs.size() % 2 == 0)) runs.push_back(0);
      ++runs.back();
    }
    if (lacks_areas) objects.areas.push_back(static_cast<float>(plane - std::ranges::count(mask, 0)));
    auto& points = objects.polygons.emplace_back();
    auto& parts = objects.polygon_parts.emplace_back();
    for (const transform::Polygon& part : sample::outline_of(runs, shape.width, shape.height)) {
      points.insert(points.end(), part.begin(), part.end());
      parts.push_back(std::ssize(part));
    }
  }
}

struct Encoder {
  template <class Number>
    requires std::is_arithmetic_v<Number>
  Given operator()(Number number) const {
    return {{.type = type_of_number<Number>}, sample::number_value(number)};
  }
  template <class Number>
  Given operator()(const std::vector<Number>& numbers) const {
    if (numbers.empty()) return {{.type = FieldType::json}, "[]"};
    Given given{{.type = type_of_number<Number>, .length = static_cast<int>(numbers.size())}};
    for (const Number number : numbers) sample::append_number(number, given.value);
    return given;
  }
  Given operator()(const std::string& text) const { return {{.type = FieldType::text}, text}; }
  Given operator()(const Image& picture) const {
    const Shape& shape = picture.shape;
    if (picture.pixels.empty() || shape.channels > image::max_bands || picture.dtype == DType::bfloat16 ||
        picture.pixels.size() != shape.elements() * element_bytes(picture.dtype))
      throw UsageError("is no picture of 1 to 1,024 channels");
    const bool is_photo = picture.dtype == DType::uint8 && (shape.channels == 1 || shape.channels == 3);
    const io::Bytes file = is_photo ? image::encode(picture, "png", 0).bytes
                                    : image::encode_values(image::Grid::of(picture), NAN, "tiff");
    return (*this)(Encoded{FieldType::picture, std::string(io::as_text(file))});
  }
  Given operator()(const Encoded& file) const {
    const FieldType type = file.type;
    if (type < FieldType::json || type > FieldType::mask)
      throw UsageError("is a file of a type that has none");
    if (type == FieldType::json && !nlohmann::json::accept(file.content)) throw UsageError("is no JSON");
    if (type == FieldType::npy && !parse_array(file.content)) throw UsageError("is no array of numbers");
    return {{.type = type, .beside = type != FieldType::json}, file.content};
  }
  Given operator()(Objects objects) const {
    const bool by_masks = !objects.masks.empty() && objects.polygons.empty();
    if (by_masks) outline_masks(objects);
    ObjectsFormat format = format_of(objects);
    format.run_lengths = by_masks;
    const sample::Frame frame{objects.mask_shape.width, objects.mask_shape.height};
    objects.polygon_parts.resize(objects.polygons.size());
    for (std::size_t i = 0; i < objects.polygons.size(); ++i) {
      std::vector<std::int64_t>& parts = objects.polygon_parts[i];
      const std::int64_t points = std::ssize(objects.polygons[i]);
      if (parts.empty() && points > 0) parts = {points};
      if (std::accumulate(parts.begin(), parts.end(), std::int64_t{0}) != points)
        throw UsageError("has polygon_parts that do not add up to their polygons");
    }
    return {{.type = FieldType::objects, .objects = format}, sample::encode_objects(objects, frame, format)};
  }
  Given operator()(std::monostate /*none*/) const { return {}; }
  Given operator()(const NamedObjects& /*named*/) const { return {}; }
};

Column read_one(std::string_view value, const Field& field) {
  Column column = sample::make_column(field, 1);
  sample::kind_of(field).read(column, 0, {io::as_bytes(value)}, {});
  return column;
}

}  // namespace

Given encode_given(const std::string& name, const Value& value) {
  Given given = std::visit(Encoder(), value);
  given.field.name = name;
  return given;
}

Field widest(const Field& known, const Field& given) {
  Field wide = known;
  const bool are_numbers = sample::is_numeric(known.type) && sample::is_numeric(given.type);
  const auto fits_json = [](const Field& field) { return field.type <= FieldType::json; };
  if (are_numbers && known.length == given.length) {
    wide.type = std::max(known.type, given.type);
    if (wide.type == FieldType::float32 && std::min(known.type, given.type) == FieldType::int64)
      wide.type = FieldType::float64;
    return wide;
  }
  const bool has_json = known.type == FieldType::json || given.type == FieldType::json;
  if ((are_numbers && known.length > 0 && given.length > 0) ||
      (has_json && fits_json(known) && fits_json(given)))
    return {.name = known.name, .type = FieldType::json, .beside = known.beside};
  const auto meaning = [](const Field& field) { return sample::kind_of(field).meaning(field); };
  if (meaning(known) == meaning(given)) return wide;
  throw UsageError(fmt::format("is {} here, but {} in the samples before", meaning(given), meaning(known)));
}

std::string converted(std::string_view value, const Field& from, const Field& to) {
  if (value.empty() || from.type == to.type) return std::string(value);
  const Column column = read_one(value, from);
  if (to.type == FieldType::json) {
    if (std::ranges::any_of(column.reals, [](double number) { return std::isinf(number); }))
      throw UsageError("must be JSON, which has no infinity; give its values as arrays");
    return json_of(value, from);
  }
  if (to.type == FieldType::text) return json_of(value, from);
  const auto rounded = std::ranges::find_if_not(column.integers, sample::fits_float64);
  if (rounded != column.integers.end()) {
    throw UsageError(fmt::format(
        "has {}, which would be rounded among the floats of {}; give all its values as integers or as text",
        *rounded, to.name));
  }
  std::string result;
  const auto append = [&](auto number) {
    if (to.type == FieldType::float32) return sample::append_number(static_cast<float>(number), result);
    if (to.type == FieldType::float64) return sample::append_number(static_cast<double>(number), result);
    sample::append_number(static_cast<std::int64_t>(number), result);
  };
  std::ranges::for_each(column.integers, append);
  std::ranges::for_each(column.reals, append);
  return result;
}

std::string drawn_on(const Shape& picture, const std::string& objects, const Field& field) {
  (void)sample::decode_objects(objects, field.objects, picture);  // It checks the size of their masks.
  return sample::kind_of(field).fitted(field, {io::as_bytes(objects)}, picture, picture).value_or(objects);
}

std::string json_of(std::string_view value, const Field& field) {
  using nlohmann::json;
  if (field.type == FieldType::json) {
    std::string line(value);
    std::ranges::replace_if(line, [](char each) { return each == '\n' || each == '\r'; }, ' ');
    return line;
  }
  const auto needs_no_escape = [](char each) {
    return each >= ' ' && each <= '~' && each != '"' && each != '\\';
  };
  if (field.type == FieldType::text && std::ranges::all_of(value, needs_no_escape))
    return std::string(1, '"').append(value).append(1, '"');
  const Column column = field.type == FieldType::objects ? Column() : read_one(value, field);
  json all = json::array();
  for (const double number : column.reals)
    all.push_back(std::isinf(number) ? json(fmt::to_string(number)) : json(number));
  if (!column.integers.empty()) all = column.integers;
  if (field.type == FieldType::boolean)
    all = std::vector<bool>(column.integers.begin(), column.integers.end());
  if (!column.texts.empty()) all = column.texts;
  if (field.type == FieldType::objects) {
    const Objects objects = sample::decode_objects(value, field.objects, {});
    json& item = all.emplace_back(objects.keys);
    const sample::Frame frame = sample::kind_of(field).frame(field, {io::as_bytes(value)}, false);
    item["picture_size"] = std::array{frame.height, frame.width};
    item["boxes"] = objects.boxes;
    item["labels"] = objects.labels;
    if (field.objects.polygons)
      item["polygons"] = objects.polygons, item["polygon_parts"] = objects.polygon_parts;
    if (field.objects.keypoint_count > 0) item["keypoints"] = objects.keypoints;
    if (!objects.areas.empty()) item["area"] = objects.areas;
    if (objects.image_id != -1) item["image_id"] = objects.image_id;
    if (!objects.text_id.empty()) item["image_id"] = objects.text_id;
  }
  return (field.length > 0 ? all : all[0]).dump(-1, ' ', false, json::error_handler_t::replace);
}

std::string value_of(const nlohmann::ordered_json& json, const Field& field) {
  if (field.type == FieldType::json) return json.dump();
  if (field.type == FieldType::text) return json.get<std::string>();
  if (field.type == FieldType::objects) {
    Objects objects;
    const auto read = [&](const std::string& key, auto& list) {
      if (json.contains(key)) json[key].get_to(list);
    };
    read("boxes", objects.boxes), read("labels", objects.labels), read("keypoints", objects.keypoints);
    read("polygons", objects.polygons), read("polygon_parts", objects.polygon_parts),
        read("area", objects.areas);
    const bool has_text_id = json.contains("image_id") && json["image_id"].is_string();
    has_text_id ? read("image_id", objects.text_id) : read("image_id", objects.image_id);
    for (const std::string& key : field.objects.object_keys) read(key, objects.keys[key]);
    const Given given = Encoder()(objects);
    if (!objects.labels.empty()) (void)widest(field, given.field);
    const auto [height, width] = json.value("picture_size", std::array<int, 2>{});
    return width > 0 ? drawn_on({height, width}, given.value, given.field) : given.value;
  }
  if (json.size() != std::max(field.length, 1)) throw UsageError("is no " + sample::type_text(field));
  std::string value;
  for (const auto& item : json) {  // A lone number is a list of itself.
    if (field.type == FieldType::boolean) {
      sample::append_number(item.get<bool>(), value);
    } else if (field.type == FieldType::int64) {
      if (!item.is_number_integer()) throw UsageError("is no whole number");
      sample::append_number(item.get<std::int64_t>(), value);
    } else {
      const double number = item == "inf"    ? INFINITY
                            : item == "-inf" ? -INFINITY
                            : item.is_null() ? NAN
                                             : item.get<double>();
      field.type == FieldType::float32 ? sample::append_number(static_cast<float>(number), value)
                                       : sample::append_number(number, value);
    }
  }
  return value;
}

std::string_view file_ending(const Field& field, std::string_view content) {
  if (field.type == FieldType::text) return "txt";
  if (field.type == FieldType::json || field.type == FieldType::npy) return sample::type_name(field.type);
  if (field.type != FieldType::picture && field.type != FieldType::mask) return "bin";
  constexpr auto endings = std::to_array<std::pair<std::string_view, std::string_view>>({{"\xff\xd8", "jpg"},
                                                                                         {"RIFF", "webp"},
                                                                                         {"BM", "bmp"},
                                                                                         {"II", "tif"},
                                                                                         {"MM", "tif"},
                                                                                         {"P5", "pgm"},
                                                                                         {"P6", "ppm"}});
  for (const auto& [start, ending] : endings) {
    if (content.starts_with(start)) return ending;
  }
  return "png";
}

}  // namespace lumi_pack::packing
