#include "lumi_pack/preview.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <opencv2/imgproc.hpp>
#include <set>

#include "image/codecs/encode.hpp"
#include "image/codecs/mask.hpp"
#include "io/local/output_file.hpp"
#include "io/messages/text.hpp"

namespace lumi_pack {
namespace {

constexpr std::size_t max_count = 400;
constexpr int tile_side = 320;
constexpr int caption_height = 36;
constexpr int gap = 6;
constexpr int background = 32;
// With more objects than this, their names would hide the picture.
constexpr std::size_t max_named_objects = 20;
constexpr int font = cv::FONT_HERSHEY_SIMPLEX;
constexpr double font_scale = 0.42;

// Neighbouring classes get hues that lie far apart.
cv::Scalar colour_of(std::int64_t label) {
  const auto wave = [&](double phase) {
    return 165 + 90 * std::cos(2.4 * static_cast<double>(label) + phase);
  };
  return {wave(0), wave(2.1), wave(4.2)};
}

std::string class_name(const Schema& schema, std::int64_t label) {
  if (label < 0) return "(no label)";
  const std::vector<std::string>& names = schema.class_names.empty() ? schema.classes : schema.class_names;
  return std::to_string(label) + (label < std::ssize(names) ? ' ' + names[label] : "");
}

// The font has only ASCII, so each other character becomes one question mark.
std::string ascii(std::string text) {
  std::erase_if(text, [](unsigned char byte) { return (byte & 0xc0) == 0x80; });
  std::ranges::replace_if(text, [](unsigned char byte) { return byte < ' ' || byte > '~'; }, '?');
  return text;
}

cv::Size size_of(const std::string& text) { return cv::getTextSize(text, font, font_scale, 1, nullptr); }

void write(cv::Mat& tile, const std::string& text, cv::Point origin, const cv::Scalar& colour) {
  cv::putText(tile, text, origin, font, font_scale, colour, 1, cv::LINE_AA);
}

void draw_objects(cv::Mat picture, const Objects& objects, const Schema& schema) {
  const auto point = [](float x, float y) { return cv::Point(cvRound(x), cvRound(y)); };
  for (std::size_t i = 0; i < objects.labels.size(); ++i) {
    const cv::Scalar colour = colour_of(objects.labels[i]);
    const auto [x1, y1, x2, y2] = objects.boxes[i];
    cv::Point corner = point(x1, y1);
    if (objects.polygons.empty() || objects.polygons[i].empty()) {
      cv::rectangle(picture, corner, point(x2, y2), colour);
    } else {
      std::vector<cv::Point> outline;
      for (const auto [x, y] : objects.polygons[i]) outline.push_back(point(x, y));
      auto next = outline.begin();
      for (const std::int64_t count :
           objects.polygon_parts.empty() ? std::vector{std::ssize(outline)} : objects.polygon_parts[i]) {
        cv::polylines(picture, std::vector(next, next + count), true, colour, 1, cv::LINE_AA);
        next += count;
      }
      corner = *std::ranges::min_element(outline, {}, &cv::Point::y);
    }
    for (std::size_t k = 0; !objects.keypoints.empty() && k < objects.keypoints[i].size(); ++k) {
      const auto [x, y, visible] = objects.keypoints[i][k];
      if (visible > 0) cv::circle(picture, point(x, y), 2, colour_of(k), cv::FILLED, cv::LINE_AA);
    }
    if (objects.labels.size() > max_named_objects) continue;
    const std::string name = ascii(class_name(schema, objects.labels[i]));
    const cv::Size size = size_of(name) + cv::Size(2, 4);
    corner = {std::max(0, std::min(corner.x, tile_side - size.width)), std::max(0, corner.y - size.height)};
    cv::rectangle(picture, {corner, size}, colour, cv::FILLED);
    write(picture, name, corner + cv::Point(1, size.height - 3), cv::Scalar::all(0));
  }
}

// Tints the pixels of every class but 0, and returns the names of those classes.
std::string draw_mask(cv::Mat picture, Image& mask, const Schema& schema) {
  const cv::Mat classes(picture.size(), CV_8UC1, mask.pixels.data());
  std::vector<std::string> names;
  for (const std::uint8_t label : std::set(mask.pixels.begin(), mask.pixels.end())) {
    if (label == 0 || label == image::no_class) continue;
    cv::Mat(0.4 * picture + 0.6 * colour_of(label)).copyTo(picture, classes == label);
    names.push_back(class_name(schema, label));
  }
  return fmt::to_string(fmt::join(names, ", "));
}

// The classes that a multi-hot vector names, or else the value itself.
std::string field_text(const Column& column, const Schema& schema) {
  if (column.field.type >= FieldType::npy) return io::size_text(column.texts[0].size());
  if (!column.texts.empty()) return column.texts[0];
  std::vector<std::string> parts;
  const bool is_multi_hot = column.field.length > 0 && column.reals.size() == schema.classes.size();
  for (std::size_t i = 0; i < column.reals.size(); ++i) {
    if (!is_multi_hot) parts.push_back(fmt::format("{:g}", column.reals[i]));
    if (is_multi_hot && column.reals[i] > 0) parts.push_back(class_name(schema, i));
  }
  return fmt::format("{}{}", fmt::join(parts, ", "), fmt::join(column.integers, ", "));
}

// Returns what did not fit.
std::string write_line(cv::Mat& tile, const std::string& text, int y) {
  std::size_t count = std::min<std::size_t>(text.size(), 100);
  while (size_of(text.substr(0, count)).width > tile_side - 4) --count;
  write(tile, text.substr(0, count), {2, y}, cv::Scalar::all(255));
  return text.substr(count);
}

void draw_tile(cv::Mat tile, const Dataset& data, std::size_t id) {
  const Schema& schema = data.schema();
  const Letterbox fit{.height = tile_side, .fill = {background, background, background}};
  Sample sample = data.sample(id, {fit}, 0);
  const cv::Mat pixels(tile_side, tile_side, CV_8UC(sample.shape.channels), sample.data.data());
  const cv::Mat picture = tile.rowRange(0, tile_side);
  sample.shape.channels == 1 ? cv::cvtColor(pixels, picture, cv::COLOR_GRAY2RGB) : pixels.copyTo(picture);
  draw_objects(picture, sample.objects, schema);

  std::string label = schema.detection ? io::count_text(sample.objects.labels.size(), "object")
                                       : class_name(schema, data.label(id));
  if (schema.masks) label = draw_mask(picture, sample.mask, schema);
  if (const std::vector<Field> fields = data.label_fields(); !fields.empty()) {
    label = field_text(data.column(fields[0].name, {&id, 1}), schema);
  } else if (std::ranges::count(schema.fields, "captions", &Field::name) > 0) {
    label += ": " + field_text(data.column("captions", {&id, 1}), schema);
  }
  // A caption that needs a second line takes the picture's last rows.
  label = ascii(label);
  if (size_of(label.substr(0, 100)).width > tile_side - 4) {
    tile.rowRange(tile_side - 14, tile_side) = cv::Scalar::all(background);
    label = write_line(tile, label, tile_side - 2);
  }
  write_line(tile, label, tile_side + 14);
  std::string name = ascii(data.name(id));
  while (size_of(name).width > tile_side) name = "..." + name.substr(4);
  write(tile, name, {2, tile_side + 30}, cv::Scalar::all(160));
}

}  // namespace

void preview(const Dataset& data, const std::filesystem::path& file, const PreviewOptions& options) {
  const std::string ending = io::lower(file.extension().string());
  if (ending != ".png" && ending != ".jpg" && ending != ".jpeg") {
    throw UsageError(file.string() + ": a contact sheet's name must end in .png or .jpg");
  }
  if (options.count == 0 || options.count > max_count)
    throw UsageError("a contact sheet has 1 to 400 pictures");
  if (data.size() == 0) throw DataError("the split " + data.split() + " has no samples");
  const std::size_t count = std::min(options.count, data.size());
  std::vector<std::size_t> ids = random_split(std::array{count, data.size() - count}, options.seed)[0];
  std::ranges::sort(ids);

  const int columns = std::min<int>(count, std::ceil(std::sqrt(1.5 * count)));
  const int rows = (count + columns - 1) / columns;
  const cv::Size tile(tile_side, tile_side + caption_height);
  Image sheet{{gap + rows * (tile.height + gap), gap + columns * (tile.width + gap), 3}};
  sheet.pixels.assign(sheet.shape.elements(), background);
  const cv::Mat canvas(sheet.shape.height, sheet.shape.width, CV_8UC3, sheet.pixels.data());
  for (int i = 0; i < count; ++i) {
    const cv::Point corner(gap + i % columns * (tile.width + gap), gap + i / columns * (tile.height + gap));
    draw_tile(canvas(cv::Rect(corner, tile)), data, ids[i]);
  }
  io::publish_file(file, image::encode(sheet, ending == ".png" ? "png" : "jpeg", 90).bytes);
}

}  // namespace lumi_pack
