#include "layout/inner_archives.hpp"

#include <algorithm>

#include "layout/idx.hpp"
#include "layout/layouts.hpp"

namespace lumi_pack::layout {
namespace {

bool is_archive(const archive::Entry& entry) { return !archive::archive_stem(entry.name).empty(); }

bool is_sample_file(const archive::Entry& entry) {
  return is_picture(entry.name) || is_idx_images(entry.name);
}

// Whether the archive that stands for the folder `path` fills a gap in a partly unpacked dataset.
bool is_missing_part(std::string_view path, const archive::Listing& listing) {
  const Folder unpacked = Folder(listing).folder(path);
  if (unpacked.first() != unpacked.last()) return false;
  const std::string_view name = file_name(path);
  if (name.starts_with("ILSVRC2012_devkit")) return true;

  // It is named as a split or a class, and no folder of the dataset has that part already.
  const Folder parent(listing, std::string(folder_prefix(path)));
  if (name == "labels" || name == "images") return true;
  const bool official = name.starts_with("ILSVRC2012_img_");
  const std::string_view split = official ? name.substr(name.find("img_") + 4) : name;
  if (!is_split_name(split)) return is_wnid(name);
  const std::vector<Folder> others = parent.picture_folders();
  const auto is_same = [&](const Folder& other) { return split_name(other.name()) == split_name(split); };
  const auto is_split = [](const Folder& other) {
    return is_split_name(other.name()) || other.name().starts_with("ILSVRC2012_img_");
  };
  return std::ranges::none_of(others, is_same) && (others.empty() || std::ranges::any_of(others, is_split));
}

std::vector<bool> choose(const archive::Listing& listing) {
  const bool unpacked = std::ranges::any_of(listing.entries, is_sample_file);
  std::vector<bool> chosen;
  chosen.reserve(listing.entries.size());
  for (const archive::Entry& entry : listing.entries) {
    const std::string_view path = archive::archive_stem(entry.name);
    chosen.push_back(!path.empty() && (!unpacked || is_missing_part(path, listing)));
  }
  return chosen;
}

}  // namespace

void open_inner_archives(const archive::TreeOptions& options, Catalog& catalog) {
  if (std::ranges::none_of(catalog.listing.entries, is_archive)) return;
  catalog.listing = archive::expand_archives(*catalog.tree, std::move(catalog.listing), options, choose);
  Tally shut;
  for (const archive::Entry& entry : catalog.listing.entries) {
    if (is_archive(entry)) shut.add(entry.name);
  }
  shut.warn("stored unopened beside the dataset", "archive", catalog);
}

}  // namespace lumi_pack::layout
