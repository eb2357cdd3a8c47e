// CVAT's own XML. "For images" has an <image> with the shapes of each picture. "For video" has a <track> for
// each object, with its shape in each frame, and the pictures are named after their frames.
#include <fmt/format.h>

#include <algorithm>

#include "io/messages/text.hpp"
#include "layout/common/json.hpp"
#include "layout/common/text_file.hpp"
#include "layout/read/cvat/shapes.hpp"
#include "layout/read/drawings/exports.hpp"

namespace lumi_pack::layout {
namespace {

class CvatParser {
 public:
  CvatParser(const LabelFile& source, io::ByteSpan bytes, const PictureFinder& finder)
      : source_(source), file_(source.name, bytes), finder_(finder) {}

  Drawings run() {
    const pugi::xml_node root = file_.root("annotations");
    const pugi::xml_node meta = child(root, "meta");
    for (const char* kind : {"project", "task", "job"}) {
      for (const pugi::xml_node& label : child(child(meta, kind), "labels").children("label")) declare(label);
    }
    for (const pugi::xml_node& image : root.children("image")) add_image(image);
    if (!child(root, "track").empty()) add_video(root, meta);
    return std::move(drawings_);
  }

 private:
  void declare(const pugi::xml_node& label) {
    const std::string name = file_.checked(label, child_text(label, "name"));
    const std::string_view type = child_text(label, "type");
    if (!child_text(label, "parent").empty()) return drawings_.keypoint_names.push_back(name);
    if (type != "tag") drawings_.classes.names.push_back(name);
    if (type == "tag" || type == "any" || type.empty()) drawings_.tags.names.push_back(name);
  }

  // A project's pictures lie in a folder for each subset.
  Drawing begin_drawing(const pugi::xml_node& node, std::string picture) {
    const std::string subset = file_.checked(node, node.attribute("subset").value());
    Drawing drawing{file_.place(node), std::move(picture), std::string(source_.split())};
    if (!subset.empty() && io::lower(subset) != "default") drawing.split = split_name(subset);
    if (!is_fit_split_name(drawing.split))
      drawing.problem = {drawing.place, excerpt(subset) + " cannot be the name of a split"};
    if (!subset.empty()) drawing.match = finder_.find(subset + '/' + drawing.picture, source_.home());
    if (!drawing.match.entry) drawing.match = finder_.find(drawing.picture, source_.home(), drawing.split);
    return drawing;
  }

  void add_shape(const pugi::xml_node& shape, const pugi::xml_node& owner, Drawing& drawing) {
    if (shape.type() != pugi::node_element || cvat_flag(shape, "outside")) return;
    try {
      if (!is_element(shape, "tag")) return drawing.objects.push_back(cvat_object(shape, owner, file_));
      const std::string& tag =
          drawing.tags.emplace_back(file_.checked(shape, shape.attribute("label").value()));
      const std::vector<std::string> attributes = cvat_attributes(shape, file_);
      if (!attributes.empty()) tag_attributes_.push_back(json_member(tag, json_object(attributes)));
    } catch (const TextError& error) {
      drawing.problem = error.problem();
    } catch (const DataError& error) {
      drawing.problem = {file_.place(shape), error.what()};
    }
  }

  void add_image(const pugi::xml_node& image) {
    Drawing drawing = begin_drawing(image, image.attribute("name").value());
    drawing.frame = {image.attribute("width").as_int(), image.attribute("height").as_int()};
    tag_attributes_.clear();
    for (const pugi::xml_node& shape : image.children()) add_shape(shape, shape, drawing);
    if (!tag_attributes_.empty()) drawing.notes["tag_attributes"] = json_object(tag_attributes_);
    drawings_.all.push_back(std::move(drawing));
  }

  void add_video(const pugi::xml_node& root, const pugi::xml_node& meta) {
    if (!drawings_.all.empty() || !child(meta, "project").empty())
      file_.fail(child(root, "track"), "has the tracks of a whole project; export it as \"CVAT for images\"");
    const pugi::xml_node size =
        meta.find_node([](const pugi::xml_node& node) { return is_element(node, "original_size"); });
    const sample::Frame frame{whole_number(child_text(size, "width")).value_or(0),
                              whole_number(child_text(size, "height")).value_or(0)};
    const auto name_of = [](int number) { return fmt::format("frame_{:06}", number); };
    std::map<int, Drawing> frames;
    const auto drawing_at = [&](int number, const pugi::xml_node& node) -> Drawing& {
      if (!frames.contains(number)) frames[number] = begin_drawing(node, name_of(number));
      return frames[number];
    };
    for (const pugi::xml_node& track : root.children("track")) {
      for (const pugi::xml_node& shape : track.children()) {
        if (shape.attribute("frame").empty() || cvat_flag(shape, "outside")) continue;
        add_shape(shape, track, drawing_at(shape.attribute("frame").as_int(), shape));
      }
    }
    // The frames in between show no object.
    const pugi::xml_node task = child(meta, child(meta, "job").empty() ? "task" : "job");
    const int last = whole_number(child_text(task, "stop_frame")).value_or(-1);
    int number = whole_number(child_text(task, "start_frame")).value_or(0);
    for (int missed = 0; number <= last && number < INT32_MAX && missed < max_frame_step; ++number) {
      missed = finder_.knows(name_of(number)) ? 0 : missed + 1;
      if (missed == 0) drawing_at(number, task);
    }
    for (auto& [each, drawing] : frames) drawings_.all.emplace_back(std::move(drawing)).frame = frame;
  }

  static constexpr int max_frame_step = 10'000;

  const LabelFile& source_;
  XmlFile file_;
  const PictureFinder& finder_;
  Drawings drawings_{.tool = "CVAT", .upright = true, .keys = {"annotation_ids", "group_id", "occluded"}};
  std::vector<std::string> tag_attributes_;  // Of the picture that is being read.
};

bool begins_as_cvat(std::string_view head) {
  const auto has = [&](std::string_view text) { return head.find(text) != std::string_view::npos; };
  return has("<annotations") && (has("<meta>") || has("<image ") || has("<track "));
}

std::optional<Finding> read_cvat(const Request& request, Clues& clues, Catalog& catalog) {
  const ExportFormat format{[](std::string_view path) { return extension(path) == "xml"; }, begins_as_cvat,
                            [](const LabelFile& file, io::ByteSpan bytes, const PictureFinder& finder) {
                              return CvatParser(file, bytes, finder).run();
                            }};
  std::optional<Drawings> drawings = read_exports(format, request, clues, catalog);
  if (!drawings) return std::nullopt;
  return read_drawings(std::move(*drawings), request, clues, catalog);
}

}  // namespace

const AnnotatedLayout cvat_layout{"cvat", read_cvat};

}  // namespace lumi_pack::layout
