// Label Studio's export: a list of tasks, each with the address of a picture and its annotations. In JSON-MIN
// a task is flat, with a member for each control. Predictions are no labels, and are not read.
#include <fmt/format.h>

#include <algorithm>

#include "layout/common/name_words.hpp"
#include "layout/common/text_file.hpp"
#include "layout/read/drawings/exports.hpp"
#include "layout/read/label_studio/results.hpp"

namespace lumi_pack::layout {
namespace {

// Such as "/data/local-files/?d=a.jpg", or "https://host/a.jpg?signature=1".
std::string_view path_in_address(std::string_view address) {
  if (const std::size_t local = address.find("?d="); local != std::string_view::npos)
    return address.substr(local + 3);
  return address.substr(0, address.find('?'));
}

// An upload of "a.jpg" is stored as "0123abcd-a.jpg".
std::string_view name_before_upload(std::string_view path) {
  const std::string_view name = file_name(path);
  return name.find_first_not_of("0123456789abcdef") == 8 && name[8] == '-' ? name.substr(9) : name;
}

bool is_list_of_regions(const JsonValue& value) {
  const std::vector<JsonValue> items = value.items();
  return !items.empty() && items[0].is(JsonValue::Type::object) &&
         (items[0]["original_width"] || items[0]["x"]);
}

// Nothing if nobody has annotated the task.
std::optional<std::vector<StudioResult>> results_of_task(const JsonValue& task) {
  std::vector<JsonValue> annotations =
      (task["annotations"] ? task["annotations"] : task["completions"]).items();
  std::erase_if(annotations, [](const JsonValue& each) { return each["was_cancelled"].number() == 1; });
  const auto is_other = [](const JsonValue& each) { return each["ground_truth"].number() != 1; };
  if (!std::ranges::all_of(annotations, is_other)) std::erase_if(annotations, is_other);
  if (annotations.empty()) return std::nullopt;
  if (annotations.size() > 1) {
    throw DataError(
        fmt::format("has {} annotations; keep one, or mark one as the ground truth", annotations.size()));
  }
  if (!annotations[0]["result"].is(JsonValue::Type::list))
    throw DataError("has an annotation without a result");
  std::vector<StudioResult> results;
  for (const JsonValue& result : annotations[0]["result"].items()) {
    const std::string_view control = result[result["from_name"] ? "from_name" : "type"].text();
    results.push_back({std::string(result["id"].text()), control, result, result["value"]});
  }
  return results;
}

// Here the lists of two controls for the same regions are in step, and what tells that is their places.
std::optional<std::vector<StudioResult>> results_of_flat_task(const JsonValue& task) {
  std::vector<StudioResult> results;
  for (const auto& [control, value] : task.members()) {
    if (!is_list_of_regions(value)) continue;
    std::map<std::string, int> seen;
    for (const JsonValue& region : value.items()) {
      const std::string place =
          region["x"].dump() + ',' + region["y"].dump() + region["points"].dump() + region["rle"].dump();
      results.push_back({fmt::format("{} {}", place, ++seen[place]), control, region, region});
    }
  }
  if (results.empty() && !task["annotation_id"]) return std::nullopt;
  return results;
}

// What came with the task: its picture, its split and any other columns.
void add_task_data(const JsonValue& data, Drawing& drawing) {
  for (const auto& [key, value] : data.members()) {
    const std::string_view path = path_in_address(value.text());
    if (may_be_picture(path) && (drawing.picture.empty() || key == "image")) {
      drawing.picture = path;
    } else if (is_one_of(key, {"split", "subset"}) && is_fit_split_name(value.text())) {
      drawing.split = split_name(value.text());
    } else if (!is_list_of_regions(value)) {
      drawing.notes[std::string(key)] = value.dump();
    }
  }
}

Drawings parse_label_studio(const LabelFile& file, io::ByteSpan bytes, const PictureFinder& finder) {
  const JsonDocument document(TextFile(file.name, bytes).text());
  if (!document.fault().empty()) throw TextError({file.name, document.fault()});
  Drawings drawings{.tool = "Label Studio", .upright = true, .keys = {"annotation_ids"}};
  std::size_t number = 0;
  for (const JsonValue& task : document.root().items()) {
    Drawing drawing{.place = fmt::format("{}:{}", file.name, ++number), .split = std::string(file.split())};
    const bool is_flat = !task["data"].is(JsonValue::Type::object);
    add_task_data(is_flat ? task : task["data"], drawing);
    try {
      const auto results = is_flat ? results_of_flat_task(task) : results_of_task(task);
      if (!results) continue;
      add_studio_results(*results, drawing);
    } catch (const DataError& error) {
      drawing.problem = {drawing.place, error.what()};
    }
    if (drawing.picture.empty()) drawing.picture = task["file_upload"].text();
    drawing.match = finder.find(drawing.picture, file.home(), drawing.split);
    if (!drawing.match.entry && !finder.knows(drawing.picture))
      drawing.match = finder.find(name_before_upload(drawing.picture), file.home(), drawing.split);
    drawings.all.push_back(std::move(drawing));
  }
  return drawings;
}

// Choices need the names of their controls only if there are several of those.
void shorten_tags(Drawings& drawings) {
  std::set<std::string> controls;
  for (const Drawing& drawing : drawings.all) {
    for (const std::string& tag : drawing.tags) controls.insert(tag.substr(0, tag.find(": ") + 2));
  }
  if (controls.size() != 1) return;
  for (Drawing& drawing : drawings.all) {
    for (std::string& tag : drawing.tags) tag.erase(0, controls.begin()->size());
  }
}

std::optional<Finding> read_label_studio(const Request& request, Clues& clues, Catalog& catalog) {
  const ExportFormat format{[](std::string_view path) { return extension(path) == "json"; },
                            begins_as_label_studio, parse_label_studio};
  std::optional<Drawings> drawings = read_exports(format, request, clues, catalog);
  if (!drawings) return std::nullopt;
  shorten_tags(*drawings);
  return read_drawings(std::move(*drawings), request, clues, catalog);
}

}  // namespace

const AnnotatedLayout label_studio_layout{"label-studio", read_label_studio};

}  // namespace lumi_pack::layout
