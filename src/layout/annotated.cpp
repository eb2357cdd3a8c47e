#include "layout/annotated.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "io/messages/text.hpp"

namespace lumi_pack::layout {

std::span<const AnnotatedLayout* const> annotated_layouts() {
  static constexpr std::array all{&coco_layout,  &voc_layout,          &labelme_layout,
                                  &cvat_layout,  &label_studio_layout, &captions_layout,
                                  &kitti_layout, &webdataset_layout,   &table_layout};
  return all;
}

void check_layout_name(std::string_view name) {
  std::vector<std::string> choices{"auto", std::string(folders_layout_name), std::string(masks_layout_name)};
  for (const Layout* layout : named_layouts()) choices.emplace_back(layout->name);
  for (const AnnotatedLayout* layout : annotated_layouts()) choices.emplace_back(layout->name);
  if (std::ranges::count(choices, name) == 0) throw UsageError(io::unknown_choice("layout", name, choices));
}

const PictureFinder& Clues::pictures() {
  if (!pictures_) pictures_.emplace(listing_, [&](std::uint32_t entry) { return may_be_sample(entry); });
  return *pictures_;
}

std::int32_t Clues::folder_label(std::uint32_t entry) {
  if (folder_labels_.empty()) {
    folder_labels_.assign(listing_.entries.size(), -1);
    for (const Split& split : folders.splits) {
      for (const Sample& sample : split.samples) folder_labels_[sample.entry] = sample.label;
    }
  }
  return folder_labels_[entry];
}

bool Clues::agrees_with_folders(const Catalog& catalog) {
  std::map<std::pair<std::int32_t, std::int32_t>, std::uint64_t> pairs;
  std::uint64_t total = 0;
  for (const Split& split : catalog.splits) {
    for (const Sample& sample : split.samples) {
      if (sample.label < 0) continue;
      if (folder_label(sample.entry) < 0) return false;
      ++pairs[{folder_label(sample.entry), sample.label}];
      ++total;
    }
  }
  // A pair counts if it is the commonest of both its classes, unless its label names another folder.
  std::map<std::int32_t, std::uint64_t> most_of_folder;
  std::map<std::int32_t, std::uint64_t> most_of_label;
  const std::set<std::string_view> names(folders.schema.classes.begin(), folders.schema.classes.end());
  for (const auto& [pair, count] : pairs) {
    const std::string& name = catalog.schema.classes[pair.second];
    const bool is_number = name == std::to_string(pair.second);
    if (!is_number && name != folders.schema.classes[pair.first] && names.contains(name)) continue;
    most_of_folder[pair.first] = std::max(most_of_folder[pair.first], count);
    most_of_label[pair.second] = std::max(most_of_label[pair.second], count);
  }
  return std::ranges::all_of(std::array{&most_of_folder, &most_of_label}, [&](const auto* most) {
    std::uint64_t agreeing = 0;
    for (const auto& [label, count] : *most) agreeing += count;
    return agreeing == total;
  });
}

}  // namespace lumi_pack::layout
