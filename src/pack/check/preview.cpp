#include "lumi_pack/preview.hpp"

#include <algorithm>
#include <cmath>
#include <opencv2/imgproc.hpp>
#include <set>

#include "image/codecs/encode.hpp"
#include "image/codecs/mask.hpp"
#include "io/local/output_file.hpp"
#include "io/messages/text.hpp"
#include "sample/kind.hpp"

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
    const std::string name = ascii(sample::class_text(objects.labels[i], schema));
    const cv::Size size = size_of(name) + cv::Size(2, 4);
    corner = {std::max(0, std::min(corner.x, tile_side - size.width)), std::max(0, corner.y - size.height)};
    cv::rectangle(picture, {corner, size}, colour, cv::FILLED);
    write(picture, name, corner + cv::Point(1, size.height - 3), cv::Scalar::all(0));
  }
}

// Tints the pixels of every class but 0.
void draw_mask(cv::Mat picture, const Image& mask) {
  Image wide = image::widened(mask);
  cv::Mat classes;
  cv::resize(cv::Mat(wide.shape.height, wide.shape.width, CV_32SC1, wide.pixels.data()), classes,
             picture.size(), 0, 0, cv::INTER_NEAREST);
  const int no_class = mask.dtype == DType::uint8 ? image::no_class : image::no_wide_class;
  for (int y = 0; y < picture.rows; ++y) {
    for (int x = 0; x < picture.cols; ++x) {
      const int label = classes.at<int>(y, x);
      if (label == 0 || label == no_class) continue;
      const cv::Scalar colour = colour_of(label);
      auto& pixel = picture.at<cv::Vec3b>(y, x);
      for (int i = 0; i < 3; ++i)
        pixel[i] = cv::saturate_cast<std::uint8_t>(0.4 * pixel[i] + 0.6 * colour[i]);
    }
  }
}

// Its first three bands, or else its first.
void draw_picture(cv::Mat to, const Sample& sample) {
  const image::Grid all = image::Grid::interleaved(sample.data.data(), image::Number::uint8, sample.shape);
  image::Grid shown = all.band(0, 3);
  if (all.bands < 3) shown.band_step = 0;
  Image rgb = image::to_image(shown, DType::uint8);
  cv::resize(cv::Mat(rgb.shape.height, rgb.shape.width, CV_8UC3, rgb.pixels.data()), to, to.size(), 0, 0,
             cv::INTER_NEAREST);
}

std::vector<Field> pictures_of(const Dataset& data) {
  std::vector<Field> fields = data.image_fields();
  std::erase_if(fields, [](const Field& field) { return field.type != FieldType::picture; });
  return fields;
}

// Deep pictures get the contrast that their values allow.
Transform fitting(const std::vector<Field>& pictures) {
  On stretch{{}, {PercentileScale{2, 98, true}, FillNoData{}, ToDtype{DType::uint8, true}}};
  for (const Field& field : pictures) {
    if (field.mode == Mode::stored && field.pixels.bands > 0) stretch.fields.push_back(field.name);
  }
  return {stretch, Letterbox{.height = tile_side, .fill = {background, background, background}}};
}

// With the pack's own label too, which a Sample keeps apart, and COCO's captions.
std::vector<Column> labels_to_show(Sample& sample, const Dataset& data, std::size_t id) {
  if (!data.label_fields().empty()) return std::move(sample.fields);
  std::vector<Column> columns{data.column("", {&id, 1})};
  if (!columns[0].objects.empty()) columns[0].objects = {sample.objects};
  if (!columns[0].images.empty()) columns[0].images = {sample.mask};
  if (std::ranges::count(data.schema().fields, "captions", &Field::name) > 0)
    columns.push_back(data.column("captions", {&id, 1}));
  return columns;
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
  const std::vector<Field> fields = pictures_of(data);
  Sample sample = data.sample(id, fitting(fields), 0);
  const cv::Mat picture = tile(cv::Rect(0, 0, tile_side, tile_side));
  draw_picture(picture, sample);
  for (int i = 1; i < fields.size(); ++i) {
    draw_picture(tile(cv::Rect(i * tile_side, 0, tile_side, tile_side)), sample.others[i - 1]);
    write(tile, ascii(fields[i].name), {i * tile_side + 2, tile_side + 14}, cv::Scalar::all(160));
  }

  std::string label;
  for (const Column& column : labels_to_show(sample, data, id)) {
    if (column.field.type == FieldType::objects) draw_objects(picture, column.objects[0], schema);
    if (column.field.type == FieldType::mask) draw_mask(picture, column.images[0]);
    label += (label.empty() ? "" : ": ") + sample::kind_of(column.field).text(column, schema);
  }
  // A caption that needs a second line takes the picture's last rows.
  label = ascii(label);
  if (size_of(label.substr(0, 100)).width > tile_side - 4) {
    tile(cv::Rect(0, tile_side - 14, tile_side, 14)) = cv::Scalar::all(background);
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
  const int pictures = static_cast<int>(pictures_of(data).size());
  if (pictures == 0) throw UsageError("the split " + data.split() + " has no pictures to show");
  if (data.size() == 0) throw DataError("the split " + data.split() + " has no samples");
  const std::size_t count = std::min(options.count, data.size());
  std::vector<std::size_t> ids = random_split(std::array{count, data.size() - count}, options.seed)[0];
  std::ranges::sort(ids);

  const int columns = std::min<int>(count, std::ceil(std::sqrt(1.5 * count / pictures)));
  const int rows = (count + columns - 1) / columns;
  const cv::Size tile(pictures * tile_side, tile_side + caption_height);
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
