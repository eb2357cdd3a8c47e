#include "layout/common/split_lists.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "layout/common/name_words.hpp"
#include "layout/common/text_file.hpp"
#include "layout/read/yolo/paths.hpp"
#include "layout/read/yolo/search.hpp"

namespace lumi_pack::layout {
namespace {

SplitList read_list(std::uint32_t entry, const Catalog& catalog, const PictureFinder& finder) {
  const TextFile file(catalog, entry, max_list_bytes);
  SplitList list{std::string(split_of_name(stem(file.name()))), entry};
  std::set<std::uint32_t> seen;
  for (const Line& line : file.lines()) {
    // A label or a mask may follow the picture.
    const std::string_view first = first_cell(line.text).first;
    const std::string_view written = finder.knows(first) && may_be_picture(first) ? first
                                     : finder.knows(unquoted(line.text))          ? unquoted(line.text)
                                                                                  : first;
    const PictureFinder::Match match = finder.find(written, folder_prefix(file.name()), list.split);
    if (match.entry && seen.insert(*match.entry).second) list.pictures.push_back(*match.entry);
    if (!match.entry && !line.text.starts_with('#'))
      list.problems.push_back(
          {file.place(line.number), fmt::format("{} {}", excerpt(line.text), match.fault)});
  }
  return list;
}

}  // namespace

// VOC also has lists such as "bicycle_train.txt", which are about one class.
bool is_split_list(std::string_view path) {
  if (extension(path) != "txt" || split_of_name(stem(path)).empty()) return false;
  return std::ranges::all_of(name_words(stem(path)), [](const std::string& word) {
    return !split_of_word(word).empty() || is_image_word(word) ||
           is_one_of(word, {"list", "files", "split", "autosplit", "set", "ids", "names"});
  });
}

std::vector<SplitList> find_split_lists(const Catalog& catalog, Clues& clues, std::string_view preferred) {
  std::vector<std::uint32_t> files = shallowest_first(catalog.listing, is_split_list);
  const auto name_of = [&](std::uint32_t entry) -> auto& { return catalog.listing.entries[entry].name; };
  const auto is_elsewhere = [&](std::uint32_t entry) {
    return preferred.empty() || !is_under(name_of(entry), preferred);
  };
  const bool has_preferred = !std::ranges::all_of(files, is_elsewhere);
  if (has_preferred) std::erase_if(files, is_elsewhere);

  std::vector<SplitList> lists;
  for (const std::uint32_t entry : files) {
    if (!has_preferred && !lists.empty() &&
        folder_prefix(name_of(entry)) != folder_prefix(name_of(lists[0].file)))
      continue;
    SplitList list = read_list(entry, catalog, clues.pictures());
    if (!list.pictures.empty()) lists.push_back(std::move(list));
  }
  if (std::ranges::count(lists, "train", &SplitList::split) +
          std::ranges::count(lists, "val", &SplitList::split) ==
      0) {
    for (SplitList& list : lists) list.split = list.split == "trainval" ? "train" : list.split;
  }
  return lists;
}

}  // namespace lumi_pack::layout
