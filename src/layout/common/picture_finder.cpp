// Pictures are indexed by their bare names. Where several have the name that is asked for, the written
// folder, the split, the nearness to the annotation and the ending decide, and a tie is a fault. A picture in
// a folder or split that contradicts what is written is never taken, as it would get another picture's label.
#include "layout/common/picture_finder.hpp"

#include <fmt/format.h>

#include <charconv>
#include <tuple>

#include "io/messages/text.hpp"
#include "layout/common/name_words.hpp"

namespace lumi_pack::layout {
namespace {

std::string folded(std::string_view text) { return io::lower(io::composed(text)); }

// A spreadsheet drops the zeros in front of an id.
std::string stem_key(std::string_view path) {
  std::string key = folded(may_be_picture(path) ? stem(path) : file_name(path));
  if (is_digits(key)) key.erase(0, std::min(key.find_first_not_of('0'), key.size() - 1));
  return key;
}

std::string_view parent_name(std::string_view path) {
  const std::string_view prefix = folder_prefix(path);
  return file_name(prefix.substr(0, prefix.size() - 1));
}

// Label Studio writes addresses, in which a space is "%20".
std::string unescaped(std::string path) {
  for (std::size_t at = 0; (at = path.find('%', at)) != std::string::npos && at + 2 < path.size(); ++at) {
    std::uint8_t byte = 0;
    if (std::from_chars(&path[at + 1], &path[at + 3], byte, 16).ptr == &path[at + 3])
      path.replace(at, 3, 1, static_cast<char>(byte));
  }
  return path;
}

// How many folders and names at the ends of two paths are equal, apart from the files' own.
std::size_t shared_folders(std::string_view a, std::string_view b) {
  const std::vector<std::string_view> ours = path_parts(folder_prefix(a));
  const std::vector<std::string_view> theirs = path_parts(folder_prefix(b));
  return std::mismatch(ours.rbegin(), ours.rend(), theirs.rbegin(), theirs.rend()).first - ours.rbegin();
}

}  // namespace

bool may_be_picture(std::string_view path) {
  return is_picture(path) || is_one_of(extension(path), {"jfif", "jpe", "gif"});
}

PictureFinder::PictureFinder(const archive::Listing& listing, const std::function<bool(std::uint32_t)>& only)
    : listing_(listing), folder_of_(listing.entries.size()), known_(folder_of_.size()) {
  std::vector<std::uint32_t>* beside = nullptr;
  std::optional<std::string_view> prefix;
  for (std::uint32_t entry = 0; entry < listing.entries.size(); ++entry) {
    const io::ThinString& path = listing.entries[entry].name;
    if (!may_be_picture(path) || (only && !only(entry))) continue;
    known_[entry] = true;
    if (prefix != folder_prefix(path)) {
      prefix = folder_prefix(path);
      folders_.push_back({folded(parent_name(path)), split_of_folders(path), is_in_mask_folder(path)});
      beside = &by_folder_[folders_.back().name];
      splits_.insert(folders_.back().split);
    }
    folder_of_[entry] = folders_.size() - 1;
    beside->push_back(entry);
    by_stem_[stem_key(path)].push_back(entry);
  }
}

std::vector<std::uint32_t> PictureFinder::in_folder(std::string_view written) const {
  std::string folder = '/' + folded(io::with_forward_slashes(written));
  if (!folder.ends_with('/')) folder += '/';
  const auto named = by_folder_.find(std::string(parent_name(folder)));
  if (named == by_folder_.end() || named->first.empty()) return {};
  std::vector<std::uint32_t> found = named->second;
  std::erase_if(found, [&](std::uint32_t entry) {
    return !('/' + folded(folder_prefix(listing_.entries[entry].name))).ends_with(folder);
  });
  return found;
}

bool PictureFinder::knows(std::string_view written) const {
  const std::string path = io::with_forward_slashes(written);
  return by_stem_.contains(stem_key(path)) || by_stem_.contains(stem_key(unescaped(path)));
}

PictureFinder::Match PictureFinder::find(std::string_view written, std::string_view home,
                                         std::string_view split) const {
  std::string path = io::with_forward_slashes(written);
  auto named = by_stem_.find(stem_key(path));
  if (named == by_stem_.end()) named = by_stem_.find(stem_key(path = unescaped(path)));
  Match none{std::nullopt, "is no picture in the source"};
  if (named == by_stem_.end()) return none;
  const bool has_ending = may_be_picture(path);
  if (has_ending && named->second.size() > 1) {
    const auto exact = FolderView(listing_, std::string(home)).file(path);
    if (exact && known_[*exact]) return {exact};
  }

  const std::string folder = folded(parent_name(path));
  const bool folder_counts = !folder.empty() && by_folder_.contains(folder);
  const std::string full_split = squeezed(split);
  split = split_of_name(split);
  // A list for validation divides the training folder, and never the one for testing.
  const bool shuns_test = !split.empty() && split != "test";
  if (split == "trainval" || !splits_.contains(split)) split = "";
  if (const std::string_view own = split_of_folders(path); !own.empty() && splits_.contains(own)) split = own;
  std::vector<std::uint32_t> fitting;
  for (const std::uint32_t entry : named->second) {
    const Folder& other = folders_[folder_of_[entry]];
    if (folder_counts && other.name != folder) continue;
    if (!split.empty() && !other.split.empty() && other.split != split) continue;
    if (other.of_masks && has_ending && extension(listing_.entries[entry].name) != extension(path)) continue;
    fitting.push_back(entry);
  }
  if (fitting.size() == 1) return {fitting[0]};
  if (fitting.empty()) return none;

  const auto score = [&](std::uint32_t entry) {
    const std::string_view name = listing_.entries[entry].name;
    const Folder& other = folders_[folder_of_[entry]];
    const std::size_t nearness =
        folder_prefix(home.substr(0, std::ranges::mismatch(home, name).in1 - home.begin())).size();
    return std::tuple(shared_folders(path, name), !other.of_masks, !split.empty() && other.split == split,
                      nearness, !(shuns_test && other.split == "test"),
                      squeezed(folder_prefix(name)).find(full_split) != std::string::npos,
                      (has_ending ? file_name(name) : stem(name)) == file_name(path),
                      extension(name) == extension(path));
  };
  std::iter_swap(fitting.begin(), std::ranges::max_element(fitting, {}, score));
  const auto rival = std::ranges::find(fitting.begin() + 1, fitting.end(), score(fitting[0]), score);
  if (rival == fitting.end()) return {fitting[0]};
  return {std::nullopt, fmt::format("may be {} or {}; write its folder too",
                                    listing_.entries[fitting[0]].name, listing_.entries[*rival].name)};
}

}  // namespace lumi_pack::layout
