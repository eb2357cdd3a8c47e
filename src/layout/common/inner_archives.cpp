#include "layout/common/inner_archives.hpp"

#include <algorithm>
#include <charconv>

#include "archive/parquet.hpp"
#include "layout/layouts.hpp"
#include "layout/read/idx/idx.hpp"

namespace lumi_pack::layout {
namespace {

bool is_parquet_file(const archive::Entry& entry) { return archive::is_parquet(entry.name); }

bool is_archive(const archive::Entry& entry) {
  return !archive::archive_stem(entry.name).empty() && !is_parquet_file(entry);
}

bool is_picture_file(const archive::Entry& entry) { return is_picture(entry.name); }

// Whether the pictures may lie in the Parquet files. If the loose ones are half as large, those are the
// dataset.
bool outweighs_pictures_in_parquet(const archive::Listing& listing) {
  std::uint64_t parquet_bytes = 0;
  std::uint64_t picture_bytes = 0;
  for (const archive::Entry& entry : listing.entries) {
    if (is_parquet_file(entry)) parquet_bytes += entry.size;
    if (is_picture_file(entry) || is_archive(entry)) picture_bytes += entry.size;
  }
  return parquet_bytes > 2 * picture_bytes;
}

// Whether the dataset lies outside the archives. A few small pictures at the top are only its cover.
bool is_unpacked(const archive::Listing& listing) {
  std::uint64_t archive_bytes = 0;
  std::optional<std::uint64_t> cover_bytes;
  for (const archive::Entry& entry : listing.entries) {
    if (is_idx_images(entry.name)) return true;
    if (is_archive(entry)) archive_bytes += entry.size;
    if (!is_picture(entry.name)) continue;
    if (!folder_prefix(entry.name).empty()) return true;
    cover_bytes = cover_bytes.value_or(0) + entry.size;
  }
  return cover_bytes && *cover_bytes >= archive_bytes / 10;
}

// Whether the archive that stands for the folder `path` fills a gap in a partly unpacked dataset.
bool is_missing_part(std::string_view path, const archive::Listing& listing) {
  if (FolderView(listing).folder(path).has_files()) return false;
  const std::string_view name = file_name(path);
  if (name.starts_with("ILSVRC2012_devkit")) return true;

  const FolderView parent(listing, std::string(folder_prefix(path)));
  if (name == "labels") return parent.folder("images").has_files();
  if (name == "images") return parent.folder("labels").has_files();
  const bool official = name.starts_with("ILSVRC2012_img_");
  const std::string_view split = official ? name.substr(name.find("img_") + 4) : name;
  if (!is_split_name(split)) return is_wnid(name);

  // A split, which no folder beside it has already.
  const std::vector<FolderView> others = parent.picture_folders();
  const auto is_same = [&](const FolderView& other) { return split_name(other.name()) == split_name(split); };
  const auto is_split = [](const FolderView& other) {
    return is_split_name(other.name()) || other.name().starts_with("ILSVRC2012_img_");
  };
  return std::ranges::none_of(others, is_same) &&
         (!parent.has_pictures() || std::ranges::any_of(others, is_split));
}

}  // namespace

std::vector<bool> archives_to_open(const archive::Listing& listing) {
  const bool unpacked = is_unpacked(listing);
  const bool opens_parquet =
      std::ranges::any_of(listing.entries, is_parquet_file) && outweighs_pictures_in_parquet(listing);
  std::vector<bool> chosen;
  chosen.reserve(listing.entries.size());
  for (const archive::Entry& entry : listing.entries) {
    const std::string_view path = archive::archive_stem(entry.name);
    if (is_parquet_file(entry)) {
      chosen.push_back(opens_parquet && !FolderView(listing).folder(path).has_files());
    } else {
      chosen.push_back(!path.empty() && (!unpacked || is_missing_part(path, listing)));
    }
  }
  return chosen;
}

void open_inner_archives(const archive::TreeOptions& options, Catalog& catalog) {
  const std::vector<archive::Entry>& entries = catalog.listing.entries;
  if (std::ranges::none_of(entries, is_archive) && std::ranges::none_of(entries, is_parquet_file)) return;
  catalog.listing =
      archive::expand_archives(*catalog.tree, std::move(catalog.listing), options, archives_to_open);
  const auto table = std::ranges::find_if(entries, is_parquet_file);
  if (table != entries.end() && std::ranges::none_of(entries, is_picture_file))
    archive::refuse_parquet_without_pictures(table->name);
  Tally shut;
  for (const archive::Entry& entry : catalog.listing.entries) {
    if (is_archive(entry)) shut.add(entry.name);
  }
  shut.warn("stored unopened beside the dataset", "archive", catalog);
}

std::set<std::string> folders_of_archives(const archive::Listing& listing) {
  std::set<std::string> folders;
  for (const archive::Entry& entry : listing.entries) {
    // The address of a file in an inner archive has the length of that archive's stem.
    const std::string_view address = entry.address;
    const std::size_t mark = address.rfind('@');
    if (mark == std::string_view::npos) continue;
    std::size_t length = 0;
    std::from_chars(address.data() + mark + 1, address.data() + address.size(), length);
    const std::string_view name = entry.name;
    if (length < name.size() && name[length] == '/') folders.emplace(name.substr(0, length + 1));
  }
  return folders;
}

bool has_opened_parquet(const std::filesystem::path& source, const archive::Listing& listing) {
  // The address of a file in an inner archive has that archive's ending.
  const auto came_out = [](const archive::Entry& entry) {
    return entry.name.ends_with("metadata.jsonl") && entry.address.find(":.parquet;") != std::string::npos;
  };
  return archive::is_parquet(source.native()) || std::ranges::any_of(listing.entries, came_out);
}

}  // namespace lumi_pack::layout
