// ImageNet as it is downloaded: the official tars with the devkit, Kaggle's tree, and Tiny ImageNet.
#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "io/messages/text.hpp"
#include "layout/common/classes.hpp"
#include "layout/common/placing.hpp"
#include "layout/layouts.hpp"
#include "layout/read/imagenet/tables.hpp"

namespace lumi_pack::layout {
namespace {

constexpr std::string_view official_folder = "ILSVRC2012_img_";
constexpr std::string_view kaggle_folder = "CLS-LOC/";

// What a picture's folders say about it.
struct Place {
  std::string split;
  std::string wnid;
  bool foreign = false;  // Whether a folder below the split's is none that ImageNet has.
};

Place place_of(std::string_view prefix) {
  Place place;
  for (std::string_view part : path_parts(prefix)) {
    const bool official = part.starts_with(official_folder);
    if (official) part.remove_prefix(official_folder.size());
    if (official || is_split_name(part)) {
      place = {part.starts_with("test_v") ? "test" : split_name(part)};
    } else if (is_wnid(part)) {
      place.wnid = part;
    } else if (!place.split.empty() && part != "images") {
      place.foreign = true;
    }
  }
  place.foreign = place.foreign && place.wnid.empty();
  return place;
}

// Calls `visit(entry, place)` for each picture, in the listing's order.
template <class Visit>
void for_each_picture(const FolderView& root, Visit visit) {
  std::string_view prefix;
  Place place;
  for (const std::uint32_t entry : root.pictures()) {
    if (const std::string_view here = folder_prefix(root.path(entry)); here != prefix)
      place = place_of(prefix = here);
    visit(entry, place);
  }
}

// Kaggle's tree may also hold the pictures of other tasks.
FolderView root_of(const archive::Listing& listing) {
  for (const archive::Entry& entry : listing.entries) {
    const std::size_t at = entry.name.find(kaggle_folder);
    if (at == std::string::npos || !is_picture(entry.name)) continue;
    return FolderView(listing, entry.name.substr(0, at + kaggle_folder.size()));
  }
  return FolderView(listing);
}

// The split that a picture's own name shows, as "ILSVRC2012_val_00000001.JPEG" does.
std::string_view split_in_name(std::string_view name) {
  if (name.starts_with("ILSVRC2012_val_")) return "val";
  return name.starts_with("ILSVRC2012_test_") ? "test" : "";
}

// A training picture's name begins with its class.
std::string_view wnid_in_name(std::string_view name) {
  const std::string_view start = name.substr(0, name.find('_'));
  return is_wnid(start) ? start : "";
}

std::optional<Evidence> detect_imagenet(const Request&, const Catalog& catalog) {
  const auto is_sign = [](const std::string& path) {
    if (is_imagenet_table(path)) return true;
    const std::string_view name = file_name(path);
    if (name == "LOC_synset_mapping.txt" || name == "wnids.txt") return true;
    const bool marked = path.find(official_folder) != std::string::npos ||
                        path.find(kaggle_folder) != std::string::npos ||
                        (name.size() == path.size() && !split_in_name(name).empty());
    return marked && is_picture(path);
  };
  const auto found = std::ranges::find_if(catalog.listing.entries, is_sign, &archive::Entry::name);
  if (found == catalog.listing.entries.end()) return std::nullopt;
  Evidence evidence{found->name};
  for_each_picture(root_of(catalog.listing),
                   [&](std::uint32_t, const Place& place) { evidence.or_folders |= place.foreign; });
  return evidence;
}

// Validation pictures come in the order that they have once they are moved into class folders.
void sort_by_class(Split& split, const Catalog& catalog) {
  const auto wnid = [&](const Sample& sample) {
    return sample.label < 0 ? "~" : std::string_view(catalog.schema.classes[sample.label]);
  };
  if (!std::ranges::is_sorted(split.samples, {}, wnid)) std::ranges::stable_sort(split.samples, {}, wnid);
  for (auto first = split.samples.begin(); first != split.samples.end();) {
    const auto last = std::find_if(first, split.samples.end(),
                                   [&](const Sample& next) { return next.label != first->label; });
    sort_by_folder({first, last}, catalog.listing);
    first = last;
  }
}

void name_classes(const ImageNetTables& tables, Schema& schema) {
  if (tables.words.empty()) return;
  for (const std::string& wnid : schema.classes) {
    const auto found = tables.words.find(wnid);
    schema.class_names.push_back(found == tables.words.end() ? wnid : found->second);
  }
}

void read_imagenet(const Request& request, Catalog& catalog) {
  const ImageNetTables tables = read_imagenet_tables(catalog);
  const FolderView root = root_of(catalog.listing);
  ClassNumbering numbering;
  Tally unlabelled;
  for_each_picture(root, [&](std::uint32_t entry, const Place& place) {
    const std::string_view name = file_name(root.path(entry));
    std::string_view wnid = place.wnid.empty() ? wnid_in_name(name) : place.wnid;
    const auto listed = tables.wnids.find(stem(name));
    std::string_view split = place.split;
    if (split.empty()) split = wnid.empty() ? split_in_name(name) : "train";
    if (split.empty() && listed != tables.wnids.end()) split = "val";
    if (split.empty()) return;
    if (wnid.empty() && listed != tables.wnids.end()) wnid = listed->second;
    if (wnid.empty() && split != "test") unlabelled.add(root.path(entry));
    split_named(split, catalog).samples.push_back({entry, wnid.empty() ? -1 : numbering.label(wnid)});
  });
  // Validation pictures alone are for scoring a model that knows every class, even if some are missing here.
  if (std::ranges::find(catalog.splits, "train", &Split::name) == catalog.splits.end()) {
    for (const auto& [picture, wnid] : tables.wnids) (void)numbering.label(wnid);
  }
  std::vector<Sample*> samples;
  for (Split& split : catalog.splits) {
    for (Sample& sample : split.samples) samples.push_back(&sample);
  }
  numbering.finish(samples, request, catalog);
  Labelled labelled{.is_declared = true};
  for (Split& split : std::exchange(catalog.splits, {})) {
    sort_by_class(split, catalog);
    for (Sample& sample : split.samples) labelled.items.push_back({std::move(sample), split.name});
  }
  Clues clues(request, catalog.listing);
  (void)place_samples(std::move(labelled), clues, catalog);
  name_classes(tables, catalog.schema);

  unlabelled.warn(tables.wnids.empty()
                      ? "given the label -1, as the source has neither the devkit nor LOC_val_solution.csv"
                      : fmt::format("given the label -1, as {} gives no class", tables.labelled_by),
                  "picture", catalog);
  catalog.description = "ImageNet in " + io::count_text(catalog.splits.size(), "split");
  if (!tables.wnids.empty()) catalog.description += ", with validation labels from " + tables.labelled_by;
}

}  // namespace

const Layout imagenet_layout{"imagenet", detect_imagenet, read_imagenet};

}  // namespace lumi_pack::layout
