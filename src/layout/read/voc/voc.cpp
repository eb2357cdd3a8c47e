// An XML file for each picture, as Pascal VOC has them and labelImg, Roboflow and CVAT write them.
#include "layout/common/text_file.hpp"
#include "layout/read/voc/file.hpp"

namespace lumi_pack::layout {
namespace {

std::optional<Finding> read_voc(const Request& request, Clues& clues, Catalog& catalog) {
  const auto is_xml = [](std::string_view path) { return extension(path) == "xml"; };
  std::optional<Drawings> drawings =
      read_sidecars({voc_layout.name, is_xml, parse_voc, max_label_bytes, true}, request, clues, catalog);
  if (!drawings) return std::nullopt;
  drawings->tool = "Pascal VOC boxes";
  drawings->list_folder = "main";
  drawings->of_objects = true;
  drawings->keys = {"difficult", "truncated"};
  return read_drawings(std::move(*drawings), request, clues, catalog);
}

}  // namespace

const AnnotatedLayout voc_layout{"voc", read_voc};

}  // namespace lumi_pack::layout
