#pragma once

#include <algorithm>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

// What the words in the name of a file, folder or column say about it.
namespace lumi_pack::layout {

using Words = std::vector<std::string>;

/// The runs of letters and of digits, in lower case. "JPEGImages/train2017" is jpeg, images, train and 2017.
[[nodiscard]] Words name_words(std::string_view name);

/// Those words in one, so that "File Name" and "file_name" are both "filename".
[[nodiscard]] std::string squeezed(std::string_view name);

[[nodiscard]] inline bool is_one_of(std::string_view word, std::initializer_list<std::string_view> choices) {
  return std::ranges::find(choices, word) != choices.end();
}

[[nodiscard]] bool is_digits(std::string_view word);
/// Such as "images" and "img".
[[nodiscard]] bool is_image_word(std::string_view word);
/// Such as "masks", "labels" and "gt".
[[nodiscard]] bool is_mask_word(std::string_view word);

/// Whether a folder of this name, if it is the only one, is there just to be a folder.
[[nodiscard]] bool is_filler_folder(std::string_view name);

/// "train", "val", "test" or "trainval" if that is what the word means, the word itself for other held-out
/// splits such as "dev" and "holdout", and else nothing.
[[nodiscard]] std::string_view split_of_word(std::string_view word);
/// The split that a name such as "instances_val2017" speaks of. Nothing if of none or of several.
[[nodiscard]] std::string_view split_of_name(std::string_view name);
/// That of the innermost folder in `path` that speaks of one. "trainval" is "train" here.
[[nodiscard]] std::string_view split_of_folders(std::string_view path);

/// Whether the innermost folder in `path` that speaks of masks or of images speaks of masks.
[[nodiscard]] bool is_in_mask_folder(std::string_view path);

/// Whether a file's name says that it holds labels.
[[nodiscard]] bool is_named_as_labels(std::string_view path);

}  // namespace lumi_pack::layout
