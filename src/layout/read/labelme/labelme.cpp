// A JSON file for each picture, as Labelme saves them.
#include "layout/common/text_file.hpp"
#include "layout/read/labelme/file.hpp"

namespace lumi_pack::layout {
namespace {

// The list that Labelme was started with, which lies beside its files or above them. Its own converters give
// "__ignore__" no number.
Names labelme_list(std::string_view name, const Drawings& drawings, Catalog& catalog) {
  const FolderView top(catalog.listing);
  std::string_view folder = folder_prefix(drawings.all[0].place);
  std::optional<std::uint32_t> entry;
  while (!(entry = top.file(std::string(folder).append(name)))) {
    if (folder.empty()) return {};
    folder = folder_prefix(folder.substr(0, folder.size() - 1));
  }
  catalog.label_files.push_back(*entry);
  Names names = read_names(TextFile(catalog, *entry, max_table_bytes));
  std::erase(names, ignored_label);
  return names;
}

std::optional<Finding> read_labelme(const Request& request, Clues& clues, Catalog& catalog) {
  const auto may_be_labelme = [](std::string_view path) { return extension(path) == "json"; };
  std::optional<Drawings> drawings = read_sidecars(
      {labelme_layout.name, may_be_labelme, parse_labelme, max_labelme_bytes, true}, request, clues, catalog);
  if (!drawings) return std::nullopt;
  drawings->tool = "Labelme";
  drawings->keys = {"annotation_ids", "group_id", "iscrowd"};
  drawings->classes.names = labelme_list("labels.txt", *drawings, catalog);
  drawings->tags.names = labelme_list("flags.txt", *drawings, catalog);
  drawings->upright = true;
  return read_drawings(std::move(*drawings), request, clues, catalog);
}

}  // namespace

const AnnotatedLayout labelme_layout{"labelme", read_labelme};

}  // namespace lumi_pack::layout
