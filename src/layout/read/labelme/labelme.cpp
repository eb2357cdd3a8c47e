// A JSON file for each picture, as Labelme saves them.
#include "layout/read/labelme/file.hpp"

namespace lumi_pack::layout {
namespace {

std::optional<Finding> read_labelme(const Request& request, Clues& clues, Catalog& catalog) {
  const auto may_be_labelme = [](std::string_view path) { return extension(path) == "json"; };
  std::optional<Drawings> drawings = read_sidecars(
      {labelme_layout.name, may_be_labelme, parse_labelme, max_labelme_bytes, true}, request, clues, catalog);
  if (!drawings) return std::nullopt;
  drawings->tool = "Labelme";
  drawings->keys = {"annotation_ids", "group_id", "iscrowd"};
  drawings->upright = true;
  return read_drawings(std::move(*drawings), request, clues, catalog);
}

}  // namespace

const AnnotatedLayout labelme_layout{"labelme", read_labelme};

}  // namespace lumi_pack::layout
