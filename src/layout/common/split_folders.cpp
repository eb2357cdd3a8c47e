#include "layout/common/split_folders.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include "layout/common/folder_view.hpp"
#include "layout/common/name_words.hpp"

namespace lumi_pack::layout {
namespace {

// With more than this many others for each, folders such as "train" and "test tube" are among classes.
constexpr std::size_t others_beside_a_split = 3;
// More numbered folders than this are the shards of one split, and so are those numbered as "val-00" is.
constexpr std::size_t most_numbered_splits = 4;

bool is_for_training(std::string_view role) { return role == "train" || role == "trainval"; }

// The words of a held-out name that could set it apart from another.
Words telling_words(std::string_view name, const std::set<std::string>& training_words) {
  Words words = name_words(name);
  std::erase_if(words, [&](const std::string& word) {
    return split_of_word(word).empty() &&
           (training_words.contains(word) || is_image_word(word) || is_mask_word(word));
  });
  return words;
}

void drop_shard_numbers(std::map<std::string_view, Words>& keys) {
  const auto without_numbers = [](Words words) {
    std::erase_if(words, is_digits);
    return words;
  };
  const auto is_padded = [](const std::string& word) { return word.size() > 1 && word[0] == '0'; };
  std::map<Words, std::size_t> counts;
  for (const auto& [name, words] : keys)
    counts[without_numbers(words)] += std::ranges::any_of(words, is_padded) ? most_numbered_splits : 1;
  for (auto& [name, words] : keys) {
    if (counts[without_numbers(words)] > most_numbered_splits) words = without_numbers(words);
  }
}

// The folders that lie in one.
struct Siblings {
  std::size_t named = 0;
  std::size_t others = 0;
  bool has_training = false;
};

// The innermost held-out folder counts, so that nothing under one is trained on. A folder that only wraps the
// whole source counts least.
std::string_view deciding_part(std::string_view folder,
                               const std::unordered_map<std::string_view, Siblings>& levels) {
  enum Strength { none, wrapper, beside_training, training, held_out };
  std::string_view found;
  Strength strongest = none;
  bool wraps = true;
  for (const std::string_view part : path_parts(folder)) {
    const Siblings& level = levels.at(folder.substr(0, part.data() - folder.data()));
    wraps = wraps && level.named + level.others == 1;
    const bool among_splits = are_splits(level.named, level.others);
    const std::string_view role = level.named > 0 ? split_of_name(part) : "";
    Strength strength = none;
    if (role.empty()) {
      strength = among_splits && level.has_training ? beside_training : none;
    } else if (wraps) {
      strength = wrapper;
    } else if (is_for_training(role)) {
      strength = among_splits ? training : none;
    } else if (among_splits || is_plainly_a_split(part)) {
      strength = held_out;
    }
    const bool is_held_out_within_training = strength == beside_training && strongest == training;
    if (strength == none || (strength < strongest && !is_held_out_within_training)) continue;
    strongest = strength;
    found = part;
  }
  return found;
}

}  // namespace

bool is_plainly_a_split(std::string_view name) {
  return !split_of_name(name).empty() && std::ranges::all_of(name_words(name), [](const std::string& word) {
    return !split_of_word(word).empty() || is_digits(word) || is_image_word(word) ||
           is_one_of(word, {"set", "data", "hold", "held", "out"});
  });
}

bool are_splits(std::size_t named, std::size_t others) {
  return named > 0 && others <= others_beside_a_split * named;
}

std::vector<std::string> splits_of_names(std::span<const std::string_view> names) {
  std::map<std::string_view, std::string_view> roles;
  std::set<std::string> training_words;
  for (const std::string_view name : names) {
    if (roles.contains(name)) continue;
    roles[name] = split_of_name(name);
    if (is_for_training(roles[name])) {
      const Words words = name_words(name);
      training_words.insert(words.begin(), words.end());
    }
  }
  std::map<std::string_view, Words> keys;
  for (const auto& [name, role] : roles) {
    if (!role.empty() && !is_for_training(role)) keys[name] = telling_words(name, training_words);
  }
  drop_shard_numbers(keys);
  std::map<std::string_view, std::set<Words>> keys_of_role;
  for (const auto& [name, words] : keys) keys_of_role[roles[name]].insert(words);

  std::vector<std::string> splits;
  splits.reserve(names.size());
  for (const std::string_view name : names) {
    if (keys_of_role[roles[name]].size() < 2) {
      splits.emplace_back(roles[name]);
    } else if (keys[name].size() > 1 && keys[name] == name_words(name)) {
      splits.emplace_back(name);
    } else {
      splits.push_back(fmt::to_string(fmt::join(keys[name], "_")));
    }
  }
  return splits;
}

std::vector<FolderSplit> splits_of_folders(std::span<const std::string_view> folders) {
  std::unordered_map<std::string_view, Siblings> levels;
  std::unordered_set<std::string_view> seen;
  for (const std::string_view folder : folders) {
    for (const std::string_view part : path_parts(folder)) {
      const std::size_t start = part.data() - folder.data();
      if (!seen.insert(folder.substr(0, start + part.size())).second) continue;
      Siblings& level = levels[folder.substr(0, start)];
      const std::string_view role = split_of_name(part);
      ++(role.empty() ? level.others : level.named);
      level.has_training |= is_for_training(role);
    }
  }
  std::vector<std::string_view> parts;
  parts.reserve(folders.size());
  for (const std::string_view folder : folders) parts.push_back(deciding_part(folder, levels));
  const std::vector<std::string> splits = splits_of_names(parts);
  const bool has_train = std::ranges::count(splits, "train") > 0;

  std::vector<FolderSplit> found;
  found.reserve(folders.size());
  for (std::size_t i = 0; i < folders.size(); ++i) {
    const std::string_view split = splits[i].empty() ? parts[i] : splits[i];
    found.push_back({std::string(split == "trainval" && !has_train ? "train" : split), parts[i]});
  }
  return found;
}

}  // namespace lumi_pack::layout
