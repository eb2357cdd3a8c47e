#include "layout/common/name_words.hpp"

#include <ranges>

#include "io/messages/text.hpp"
#include "layout/common/folder_view.hpp"

namespace lumi_pack::layout {
namespace {

enum class Letter { other, digit, small, capital };

Letter kind_of(char letter) {
  if (letter >= '0' && letter <= '9') return Letter::digit;
  if (letter >= 'A' && letter <= 'Z') return Letter::capital;
  const bool is_small = (letter >= 'a' && letter <= 'z') || static_cast<unsigned char>(letter) >= 0x80;
  return is_small ? Letter::small : Letter::other;
}

// "trainannot" and "testimages" are two words each.
void add_word(std::string word, Words& words) {
  for (const std::string_view split : {"train", "val", "test"}) {
    if (!word.starts_with(split)) continue;
    const std::string rest = word.substr(split.size());
    if (!is_image_word(rest) && !is_mask_word(rest) && !is_one_of(rest, {"set", "list", "data"})) continue;
    words.emplace_back(split);
    word = rest;
  }
  words.push_back(std::move(word));
}

}  // namespace

Words name_words(std::string_view name) {
  Words words;
  const auto kind_at = [&](std::size_t i) { return i < name.size() ? kind_of(name[i]) : Letter::other; };
  for (std::size_t start = 0, end = 1; start < name.size(); ++end) {
    const Letter before = kind_at(end - 1);
    const Letter next = kind_at(end);
    const bool goes_on = before == Letter::capital
                             ? next == Letter::small || (next == before && kind_at(end + 1) != Letter::small)
                             : next == before && before != Letter::other;
    if (goes_on) continue;
    if (before != Letter::other) add_word(io::lower(name.substr(start, end - start)), words);
    start = end;
  }
  return words;
}

std::string squeezed(std::string_view name) {
  std::string all = io::lower(name);
  std::erase_if(all, [](char letter) { return kind_of(letter) == Letter::other; });
  return all;
}

bool is_digits(std::string_view word) {
  return !word.empty() && word.find_first_not_of("0123456789") == std::string_view::npos;
}

bool is_image_word(std::string_view word) {
  return is_one_of(word, {"image", "images", "img", "imgs", "jpegimages", "jpg", "jpeg"});
}

bool is_mask_word(std::string_view word) {
  return is_one_of(word,
                   {"mask", "masks",       "label", "labels", "annotation",   "annotations",   "annot",
                    "anno", "ann",         "seg",   "segs",   "segmentation", "segmentations", "gt",
                    "gts",  "groundtruth", "truth", "trimap", "trimaps",      "manual",        "pixelmaps"});
}

bool is_filler_folder(std::string_view name) {
  return is_one_of(io::lower(name), {"images", "unknown", "unlabeled", "unlabelled"});
}

std::string_view split_of_word(std::string_view word) {
  if (is_one_of(word, {"train", "training"})) return "train";
  if (is_one_of(word, {"val", "valid", "validation", "eval", "evaluation"})) return "val";
  if (is_one_of(word, {"test", "testing"})) return "test";
  for (const std::string_view own : {"trainval", "dev", "holdout", "heldout", "minival"}) {
    if (word == own) return own;
  }
  return "";
}

std::string_view split_of_name(std::string_view name) {
  std::string_view found;
  std::string before;
  for (std::string& word : name_words(name)) {
    const std::string_view split = split_of_word(word == "out" ? before + word : word);
    before = std::move(word);
    // COCO's "test-dev" is for testing.
    if (split.empty() || (split == "dev" && !found.empty())) continue;
    if (!found.empty() && found != split) return "";
    found = split;
  }
  return found;
}

std::string_view split_of_folders(std::string_view path) {
  const std::vector<std::string_view> parts = path_parts(folder_prefix(path));
  for (const std::string_view part : std::views::reverse(parts)) {
    const std::string_view split = split_of_name(part);
    if (!split.empty()) return split == "trainval" ? "train" : split;
  }
  return "";
}

bool is_in_mask_folder(std::string_view path) {
  const std::vector<std::string_view> parts = path_parts(folder_prefix(path));
  for (const std::string_view part : std::views::reverse(parts)) {
    const Words words = name_words(part);
    if (std::ranges::any_of(words, is_mask_word)) return true;
    if (std::ranges::any_of(words, is_image_word)) return false;
  }
  return false;
}

bool is_named_as_labels(std::string_view path) {
  return std::ranges::any_of(name_words(stem(path)), [](const std::string& word) {
    return is_one_of(word, {"label", "labels", "imagelabels", "annotation", "annotations", "annos", "anno",
                            "ann", "groundtruth", "truth", "gt"});
  });
}

}  // namespace lumi_pack::layout
