// Descriptions for a tree whose classes are not its outermost folders. Each folder of pictures gives a
// pattern, and a tree is even if few different ones come out.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>

#include "layout/common/name_words.hpp"
#include "layout/common/picture_finder.hpp"
#include "layout/common/split_folders.hpp"
#include "layout/propose/folders.hpp"
#include "layout/read/description/description.hpp"

namespace lumi_pack::layout {
namespace {

constexpr std::size_t max_level_patterns = 6;

// The folders above the innermost one that all pictures share.
std::size_t wrapper_bytes(const std::vector<std::string_view>& folders) {
  const std::string_view first = folders.front();
  const std::size_t shared = std::ranges::mismatch(first, folders.back()).in1 - first.begin();
  return folder_prefix(first.substr(0, shared)).size();
}

std::string pattern_of_level(std::string_view folder, std::string_view split, std::size_t wrapper,
                             ClassLevel level) {
  const std::vector<std::string_view> parts = path_parts(folder);
  std::vector<std::string> patterns;
  std::vector<std::size_t> naming;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    const bool repeats = i > 0 && parts[i] == parts[i - 1];
    if (parts[i].data() == split.data()) {
      patterns.emplace_back("{split}");
    } else if (parts[i].data() < folder.data() + wrapper || is_filler_folder(parts[i])) {
      patterns.push_back(literal_pattern(parts[i]));
    } else {
      patterns.emplace_back("*");
      if (!repeats && parts[i] != split) naming.push_back(i);
    }
  }
  for (const std::size_t i : naming) {
    const bool is_class = level == ClassLevel::all ||
                          (level == ClassLevel::outermost && i == naming.front()) ||
                          (level == ClassLevel::innermost && i == naming.back());
    if (is_class) patterns[i] = "{label}";
  }
  patterns.emplace_back("*");
  return fmt::to_string(fmt::join(patterns, "/"));
}

}  // namespace

std::vector<std::string_view> folders_with_pictures(const archive::Listing& listing) {
  const auto is_wanted = FolderView(listing).has_pictures() ? is_picture : may_be_picture;
  std::vector<std::string_view> folders;
  for (const archive::Entry& entry : listing.entries) {
    const std::string_view folder = folder_prefix(entry.name);
    if ((folders.empty() || folders.back() != folder) && is_wanted(entry.name)) folders.push_back(folder);
  }
  std::ranges::sort(folders);
  folders.erase(std::unique(folders.begin(), folders.end()), folders.end());
  return folders;
}

Match describe_level(ClassLevel level, const archive::Listing& listing) {
  const std::vector<std::string_view> folders = folders_with_pictures(listing);
  if (folders.empty()) return {};
  if (level == ClassLevel::none) return {"**/*"};
  const std::vector<FolderSplit> splits = splits_of_folders(folders);
  const std::size_t wrapper = wrapper_bytes(folders);
  std::map<std::string, std::set<std::string>> patterns;  // Each with the splits that it is for.
  for (std::size_t i = 0; i < folders.size(); ++i) {
    // A picture beside the class folders has no class.
    if (folders[i].size() == wrapper && folders.size() > 1) continue;
    patterns[pattern_of_level(folders[i], splits[i].part, wrapper, level)].emplace(splits[i].part);
    if (patterns.size() > max_level_patterns) return {};
  }
  Match match;
  for (const auto& [pattern, names] : patterns) {
    constexpr std::string_view hole = "{split}";
    const std::size_t at = pattern.find(hole);
    if (at == std::string::npos) {
      match.push_back(pattern);
    } else {
      const std::string split =
          patterns.size() == 1 ? std::string(hole) : choice_pattern("split", {names.begin(), names.end()});
      match.insert(match.begin(), std::string(pattern).replace(at, hole.size(), split));
    }
  }
  return match;
}

void add_unlabelled_tests(Match& match, std::string_view file_pattern, const archive::Listing& listing) {
  const Description description(match);
  std::vector<std::string> values;
  Match more;
  for (const std::string_view folder : folders_with_pictures(listing)) {
    if (split_of_folders(folder) != "test" || is_in_mask_folder(folder)) continue;
    const std::vector<std::uint32_t> pictures = FolderView(listing, std::string(folder)).pictures();
    const auto is_matched = [&](const Description::Part& part) {
      return pictures.empty() || std::ranges::any_of(part.patterns, [&](const Pattern& pattern) {
               return pattern.match(listing.entries[pictures[0]].name, values);
             });
    };
    if (std::ranges::none_of(description.parts(), is_matched))
      more.push_back(literal_pattern(folder) + std::string(file_pattern));
    if (more.size() > max_level_patterns) return;
  }
  match.insert(match.end(), more.begin(), more.end());
}

std::string choice_pattern(std::string_view name, const std::vector<std::string>& choices) {
  std::vector<std::string> escaped;
  std::ranges::transform(choices, std::back_inserter(escaped), literal_pattern);
  if (name.empty() && escaped.size() == 1) return escaped[0];
  return fmt::format("{{{}{}{}}}", name, name.empty() ? "" : ":", fmt::join(escaped, ","));
}

}  // namespace lumi_pack::layout
