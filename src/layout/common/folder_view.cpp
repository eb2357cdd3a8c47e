#include "layout/common/folder_view.hpp"

#include <algorithm>
#include <array>

#include "io/messages/text.hpp"

namespace lumi_pack::layout {
namespace {

// The end of the run of names that begin with `prefix`, of which `first` is the start.
template <class Iterator>
Iterator end_of_run(Iterator first, Iterator last, std::string_view prefix) {
  return std::partition_point(first, last,
                              [&](const archive::Entry& entry) { return entry.name.starts_with(prefix); });
}

}  // namespace

std::string_view file_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

std::string_view folder_prefix(std::string_view path) { return path.substr(0, path.rfind('/') + 1); }

std::string_view stem(std::string_view path) {
  const std::string_view name = file_name(path);
  return name.substr(0, name.rfind('.'));
}

std::string extension(std::string_view path) {
  const std::size_t dot = path.find_last_of("./");
  return dot == std::string_view::npos || path[dot] == '/' ? "" : io::lower(path.substr(dot + 1));
}

std::vector<std::string_view> path_parts(std::string_view path) {
  std::vector<std::string_view> parts;
  for (std::size_t start = 0, end = 0; start < path.size(); start = end + 1) {
    end = std::min(path.find('/', start), path.size());
    if (end > start) parts.push_back(path.substr(start, end - start));
  }
  return parts;
}

bool is_picture(std::string_view path) {
  constexpr std::array<std::string_view, 17> endings{"jpg",  "jpeg", "png", "bmp", "webp",    "tif",
                                                     "tiff", "ppm",  "pgm", "mpo", "avif",    "dng",
                                                     "heic", "heif", "jp2", "j2k", "jpeg2000"};
  return std::ranges::find(endings, extension(path)) != endings.end();
}

FolderView::FolderView(const archive::Listing& listing, std::string prefix)
    : listing_(&listing), prefix_(std::move(prefix)) {
  const auto& entries = listing.entries;
  const auto first = std::ranges::lower_bound(entries, prefix_, {}, &archive::Entry::name_view);
  first_ = first - entries.begin();
  last_ = end_of_run(first, entries.end(), prefix_) - entries.begin();
}

std::string_view FolderView::name() const {
  return file_name(std::string_view(prefix_).substr(0, prefix_.size() - 1));
}

FolderView FolderView::folder(std::string_view path) const {
  if (path.empty()) return *this;
  FolderView exact(*listing_, prefix_ + std::string(path) + '/');
  if (exact.has_files()) return exact;
  for (const std::string& spelling : io::other_spellings(path)) {
    if (FolderView other(*listing_, prefix_ + spelling + '/'); other.has_files()) return other;
  }
  return exact;
}

std::optional<std::uint32_t> FolderView::file(std::string_view path) const {
  const auto inner = [&](const archive::Entry& entry) {
    return std::string_view(entry.name).substr(prefix_.size());
  };
  const auto begin = listing_->entries.begin();
  const auto find = [&](std::string_view name) -> std::optional<std::uint32_t> {
    const auto found = std::ranges::lower_bound(begin + first_, begin + last_, name, {}, inner);
    if (found == begin + last_ || inner(*found) != name) return std::nullopt;
    return found - begin;
  };
  if (const auto exact = find(path)) return exact;
  for (const std::string& spelling : io::other_spellings(path)) {
    if (const auto other = find(spelling)) return other;
  }
  return std::nullopt;
}

template <class OnFile, class OnFolder>
void FolderView::walk(OnFile on_file, OnFolder on_folder) const {
  const auto begin = listing_->entries.begin();
  for (std::uint32_t entry = first_; entry < last_;) {
    const std::string_view name = path(entry);
    const std::size_t slash = name.find('/', prefix_.size());
    if (slash == std::string_view::npos) {
      on_file(entry++);
    } else {
      on_folder(name.substr(prefix_.size(), slash - prefix_.size()));
      entry = end_of_run(begin + entry, begin + last_, name.substr(0, slash + 1)) - begin;
    }
  }
}

std::vector<std::uint32_t> FolderView::files() const {
  std::vector<std::uint32_t> found;
  walk([&](std::uint32_t entry) { found.push_back(entry); }, [](std::string_view) {});
  return found;
}

std::vector<FolderView> FolderView::folders() const {
  std::vector<std::string_view> names;
  walk([](std::uint32_t) {}, [&](std::string_view name) { names.push_back(name); });
  const auto& empty = listing_->empty_folders;
  for (auto it = std::ranges::lower_bound(empty, prefix_); it != empty.end() && it->starts_with(prefix_);
       ++it) {
    const std::string_view inner = std::string_view(*it).substr(prefix_.size());
    if (!inner.empty()) names.push_back(inner.substr(0, inner.find('/')));
  }
  // The listing has "a b/" before "a/".
  std::ranges::sort(names);
  names.erase(std::unique(names.begin(), names.end()), names.end());

  std::vector<FolderView> found;
  found.reserve(names.size());
  for (const std::string_view name : names) found.emplace_back(*listing_, prefix_ + std::string(name) + '/');
  return found;
}

std::vector<FolderView> FolderView::picture_folders() const {
  std::vector<FolderView> found = folders();
  std::erase_if(found, [](const FolderView& child) { return !child.has_pictures(); });
  return found;
}

std::vector<std::uint32_t> FolderView::pictures() const {
  std::vector<std::uint32_t> found;
  for (std::uint32_t entry = first_; entry < last_; ++entry) {
    if (is_picture(path(entry))) found.push_back(entry);
  }
  return found;
}

bool FolderView::has_pictures() const {
  const auto begin = listing_->entries.begin();
  return std::ranges::any_of(begin + first_, begin + last_, is_picture, &archive::Entry::name);
}

bool FolderView::has_loose_pictures() const {
  return std::ranges::any_of(files(), [&](std::uint32_t entry) { return is_picture(path(entry)); });
}

}  // namespace lumi_pack::layout
