#include "layout/read/yolo/paths.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <span>

#include "io/messages/text.hpp"
#include "layout/layouts.hpp"
#include "layout/read/yolo/settings.hpp"

namespace lumi_pack::layout {
namespace {

namespace fs = std::filesystem;

// No dataset is this deep, and a list's line can be.
constexpr std::size_t max_tail_parts = 32;

// Absolute, without dots or a final slash. Links stay, as a tree follows them too.
fs::path plain(const fs::path& path) {
  return (fs::absolute(path.empty() ? "." : path) / "").lexically_normal().parent_path();
}

bool is_within(const fs::path& path, const fs::path& folder) {
  return std::mismatch(folder.begin(), folder.end(), path.begin(), path.end()).first == folder.end();
}

bool exists_quietly(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

// Where the last folder called `name` begins in `path`.
std::size_t find_folder(std::string_view path, std::string_view name) {
  return ('/' + io::lower(folder_prefix(path))).rfind(fmt::format("/{}/", name));
}

FolderView in_any_case(FolderView folder, std::string_view path) {
  for (const std::string_view part : path_parts(path)) {
    const std::vector<FolderView> inner = folder.folders();
    const auto found = std::ranges::find(inner, io::lower(part),
                                         [](const FolderView& each) { return io::lower(each.name()); });
    folder = found != inner.end() ? *found : folder.folder(part);
  }
  return folder;
}

}  // namespace

PathFinder::PathFinder(const archive::Listing& listing, const fs::path& root, const fs::path& home)
    : listing_(listing), root_(plain(root)), home_(plain(home)) {}

std::optional<std::string> PathFinder::prefix_of(const fs::path& folder) const {
  if (!is_within(folder, root_)) return std::nullopt;
  return folder == root_ ? "" : folder.lexically_relative(root_).string() + '/';
}

std::vector<FolderView> PathFinder::folders(std::string_view path, std::size_t least_parts,
                                            Descend descend) const {
  std::vector<FolderView> found;
  const auto consider = [&](const FolderView& folder) {
    if (folder.has_files()) found.push_back(folder);
  };
  if (const auto exact = prefix_of(plain(home_ / path))) consider(FolderView(listing_, *exact));

  const std::string normal = fs::path(path).lexically_normal();
  std::vector<std::string_view> parts = path_parts(normal);
  std::erase_if(parts, [](std::string_view part) { return part == "." || part == ".."; });
  const std::string home = prefix_of(home_).value_or("");
  for (std::size_t count = std::min(parts.size(), max_tail_parts) + 1;
       count-- > std::min(least_parts, parts.size());) {
    // Without its split, "valid/images" would mean the pictures of every split.
    if (count < parts.size() && is_split_name(parts[parts.size() - count - 1])) {
      const std::span<const std::string_view> kept = std::span(parts).last(count);
      if (std::ranges::none_of(kept, is_split_name)) break;
    }
    const std::string tail = fmt::to_string(fmt::join(std::span(parts).last(count), "/"));
    for (std::string_view base = home;; base = folder_prefix(base.substr(0, base.size() - 1))) {
      const FolderView start(listing_, std::string(base));
      consider(descend != nullptr ? descend(start, tail) : start.folder(tail));
      if (base.empty()) break;
    }
  }
  return found;
}

std::optional<FolderView> PathFinder::picture_folder(std::string_view path) const {
  for (const FolderView& folder : folders(path, 1)) {
    if (folder.has_pictures()) return folder;
  }
  // Windows does not mind the letter case.
  for (const FolderView& folder : folders(path, 1, in_any_case)) {
    if (folder.has_pictures()) return folder;
  }
  return std::nullopt;
}

std::optional<std::uint32_t> PathFinder::file(std::string_view path) {
  if (last_path_ != folder_prefix(path)) last_folders_ = folders(last_path_.emplace(folder_prefix(path)), 0);
  for (const FolderView& folder : last_folders_) {
    if (const auto entry = folder.file(file_name(path))) return entry;
  }
  return std::nullopt;
}

std::vector<std::string> label_stems(std::string_view picture) {
  const std::string_view beside = picture.substr(0, picture.rfind('.'));
  std::vector<std::string> stems;
  for (const std::string_view images : {"images", "jpegimages"}) {
    const std::size_t at = find_folder(beside, images);
    if (at == std::string::npos) continue;
    for (const char* labels : {"labels", "Labels", "LABELS"}) {
      stems.push_back(std::string(beside).replace(at, images.size(), labels));
    }
  }
  stems.emplace_back(beside);
  return stems;
}

std::optional<std::uint32_t> find_label(const FolderView& top, std::string_view picture) {
  for (const std::string& path : label_stems(picture)) {
    for (const char* ending : {".txt", ".TXT"}) {
      if (const auto entry = top.file(path + ending)) return entry;
    }
  }
  // Where there is no folder "labels" at all, it may be called "annotations".
  const std::size_t at = find_folder(picture, "images");
  if (at == std::string::npos || top.folder(std::string(picture.substr(0, at)) + "labels").has_files())
    return std::nullopt;
  for (const char* folder : {"annotations", "Annotations"}) {
    const std::string path =
        std::string(picture.substr(0, picture.rfind('.'))).replace(at, std::size("images") - 1, folder);
    if (const auto entry = top.file(path + ".txt")) return entry;
  }
  return std::nullopt;
}

bool is_under(std::string_view path, std::string_view name) {
  return find_folder(path, name) != std::string::npos;
}

fs::path yolo_root(const fs::path& path) {
  const YoloSettings settings = load_settings(path);
  const fs::path home = plain(path).parent_path();
  const fs::path base = plain(home / settings.base);
  std::optional<fs::path> root;
  for (const auto& [split, paths] : settings.splits) {
    for (const std::string& written : paths) {
      // Roboflow writes "../train/images" for what lies beside the file.
      const bool beside = written.starts_with("../") && exists_quietly(base / written.substr(3));
      fs::path target = plain(base / (beside ? written.substr(3) : written));
      if (!exists_quietly(target)) continue;
      if (const std::size_t at = find_folder(target.string() + '/', "images"); at != std::string::npos) {
        const fs::path above = plain(target.string().substr(0, at));
        if (exists_quietly(above / "labels")) target = above;
      }
      if (is_within(target, base)) target = base;
      if (fs::is_regular_file(target)) target = target.parent_path();
      if (!root) root = target;
      while (!is_within(target, *root)) root = root->parent_path();
    }
  }
  if (root == home.root_path()) {
    throw DataError(path.string() +
                    ": its splits have no folder in common; link them into one, and give that");
  }
  if (!root || *root == home) return path.has_parent_path() ? path.parent_path() : ".";
  return *root;
}

}  // namespace lumi_pack::layout
