// A text file for each picture, with a row for each object: its class, truncation, occlusion and viewing
// angle, its box in pixels, its size, place and heading in metres and radians, and in results a score.
#include <fmt/format.h>

#include <algorithm>

#include "layout/common/json.hpp"
#include "layout/common/text_file.hpp"
#include "layout/read/drawings/sidecars.hpp"

namespace lumi_pack::layout {
namespace {

constexpr std::size_t kitti_numbers = 14;

// Nothing unless the row is a name and then those numbers. The name may have spaces.
std::optional<DrawnObject> kitti_object(std::string_view row) {
  const std::vector<std::string_view> cells = words(row);
  std::size_t first = 1;
  while (first < cells.size() && !number(cells[first])) ++first;
  const std::size_t count = cells.size() - first;
  if ((count != kitti_numbers && count != kitti_numbers + 1) || number(cells[0]) || cells[0].ends_with(':'))
    return std::nullopt;
  std::vector<float> values;
  for (const std::string_view cell : std::span(cells).subspan(first))
    values.push_back(coordinate(number(cell), excerpt(cell)));

  DrawnObject object{std::string(trimmed(row.substr(0, cells[first].data() - row.data()))),
                     box_figure({values[3], values[4], values[5], values[6]})};
  // KITTI's scoring ignores such a region, as COCO's does a crowd.
  object.keys = {{"iscrowd", object.name == "DontCare"}, {"occluded", static_cast<std::int64_t>(values[1])}};
  const auto three = [&](std::size_t i) {
    return fmt::format("[{},{},{}]", values[i], values[i + 1], values[i + 2]);
  };
  object.attributes = {json_member("truncated", fmt::to_string(values[0])),
                       json_member("alpha", fmt::to_string(values[2])), json_member("dimensions", three(7)),
                       json_member("location", three(10)),
                       json_member("rotation_y", fmt::to_string(values[13]))};
  if (count > kitti_numbers) object.attributes.push_back(json_member("score", fmt::to_string(values.back())));
  return object;
}

std::optional<Sidecar> parse_kitti(const std::string& name, io::ByteSpan bytes) {
  const TextFile file(name, bytes);
  Sidecar sidecar;
  std::optional<Line> odd;
  for (const Line& line : file.lines()) {
    if (line.text.starts_with('#')) continue;
    std::optional<DrawnObject> object;
    try {
      object = kitti_object(line.text);
    } catch (const DataError& error) {
      file.fail(line.number, error.what());
    }
    if (object) sidecar.drawing.objects.push_back(std::move(*object));
    if (!object && !odd) odd = line;
  }
  sidecar.is_telling = !sidecar.drawing.objects.empty();
  if (odd && !sidecar.is_telling) return std::nullopt;
  if (odd) {
    sidecar.drawing.problem = {file.place(odd->number),
                               "expected a class and 14 numbers, found " + excerpt(odd->text)};
  }
  return sidecar;
}

std::optional<Finding> read_kitti(const Request& request, Clues& clues, Catalog& catalog) {
  const auto is_text = [](std::string_view path) { return extension(path) == "txt"; };
  std::optional<Drawings> drawings =
      read_sidecars({kitti_layout.name, is_text, parse_kitti, max_label_bytes}, request, clues, catalog);
  if (!drawings) return std::nullopt;
  drawings->tool = "KITTI objects";
  drawings->list_folder = "imagesets";
  drawings->of_objects = true;
  return read_drawings(std::move(*drawings), request, clues, catalog);
}

}  // namespace

const AnnotatedLayout kitti_layout{"kitti", read_kitti};

}  // namespace lumi_pack::layout
