// What a reading as class folders leaves unexplained, once no other layout has claimed the source.
#include <fmt/format.h>

#include <algorithm>

#include "io/messages/text.hpp"
#include "layout/common/label_files.hpp"
#include "layout/common/name_words.hpp"
#include "layout/read/class_folders/class_folders.hpp"

namespace lumi_pack::layout {
namespace {

bool is_images_folder(std::string_view name) {
  return is_one_of(squeezed(name), {"images", "imgs", "img", "jpegimages"});
}

// Such as "images", "val2017", "unlabeled2017" and "HAM10000_images_part_1".
bool is_mere_part(const std::string& name) {
  const Words words = name_words(name);
  const bool numbered = words.size() > 1 && is_digits(words.back());
  return is_images_folder(name) || sounds_like_split(name) ||
         (numbered && (is_image_word(words.end()[-2]) ||
                       is_one_of(words.end()[-2], {"part", "shard", "chunk", "batch", "fold", "unlabeled"})));
}

std::vector<std::string> classes_with_pictures(const Catalog& catalog) {
  std::vector<bool> used(catalog.schema.classes.size());
  for (const Split& split : catalog.splits) {
    for (const Sample& sample : split.samples) {
      if (sample.label >= 0) used[sample.label] = true;
    }
  }
  std::vector<std::string> names;
  for (std::size_t label = 0; label < used.size(); ++label) {
    if (used[label]) names.push_back(catalog.schema.classes[label]);
  }
  return names;
}

bool is_labels_folder(std::string_view name) {
  return is_one_of(squeezed(name), {"annotations", "annotation", "anno", "labels"});
}

// A class whose name is that of a kind of picture, such as "depth", and whose pictures have namesakes in
// others.
std::optional<std::string> find_paired_class(const Catalog& catalog) {
  const std::vector<std::string>& classes = catalog.schema.classes;
  const auto is_kind = [](const std::string& word) {
    return is_one_of(word, {"rgb", "depth", "gt", "groundtruth", "seg", "segmentation", "masks", "labels",
                            "annotations", "hr", "input"});
  };
  for (std::int32_t label = 0; label < std::ssize(classes) && classes.size() < 10; ++label) {
    if (std::ranges::none_of(name_words(classes[label]), is_kind)) continue;
    std::set<std::string_view> own;
    std::set<std::string_view> others;
    for (const Split& split : catalog.splits) {
      for (const Sample& sample : split.samples)
        (sample.label == label ? own : others).insert(stem(catalog.listing.entries[sample.entry].name));
    }
    if (!own.empty() && std::ranges::includes(others, own)) return classes[label];
  }
  return std::nullopt;
}

struct Unread {
  Tally certain;  // Files that hold labels, by their names or content.
  Tally likely;   // Files that are named after a picture or a split.
};

Unread find_unread(bool has_classes, Clues& clues, const Catalog& catalog) {
  Unread unread;
  for (std::uint32_t entry = 0; entry < catalog.listing.entries.size(); ++entry) {
    const std::string& name = catalog.listing.entries[entry].name;
    const std::string ending = extension(name);
    if (!is_one_of(ending, {"csv", "tsv", "json", "jsonl", "xml", "txt", "mat", "xlsx", "xls", "ods",
                            "parquet", "npy", "pkl"}))
      continue;
    if (std::ranges::count(catalog.label_files, entry) > 0) continue;
    const Words words = name_words(stem(name));
    const bool names_split =
        std::ranges::any_of(words, [](const std::string& word) { return !split_of_word(word).empty(); });
    const std::vector<std::string_view> folders = path_parts(folder_prefix(name));
    const bool among_labels = !folders.empty() && is_labels_folder(folders.back());
    if (has_classes) {
      if (among_labels && std::ranges::count(catalog.schema.classes, folders.back()) > 0)
        unread.certain.add(name);
      if (names_split && catalog.splits.size() == 1) unread.likely.add(name);
    } else if (!clues.pictures().knows(stem(name))) {
      // A text file may only name the classes.
      const bool may_be_list = is_one_of(ending, {"txt", "csv", "tsv"});
      if (among_labels || (is_named_as_labels(name) && ending != "txt") || (names_split && !may_be_list))
        unread.certain.add(name);
      if (is_named_as_labels(name) || names_split || is_one_of(ending, {"csv", "tsv", "jsonl"}))
        unread.likely.add(name);
    } else {
      const bool has_shapes = ending == "json" && unread.likely.count == 0 &&
                              LabelFile{name, entry}.head(catalog).find("\"shapes\"") != std::string::npos;
      if (has_shapes || is_in_mask_folder(name)) unread.certain.add(name);
      unread.likely.add(name);
    }
  }
  return unread;
}

}  // namespace

bool has_real_classes(const Catalog& reading) {
  return std::ranges::count_if(classes_with_pictures(reading), std::not_fn(is_mere_part)) > 1;
}

void require_explained(const Request& request, bool noted, Clues& clues, Catalog& catalog) {
  const std::vector<std::string>& classes = catalog.schema.classes;
  const std::vector<std::string> used = classes_with_pictures(catalog);
  if (std::ranges::all_of(catalog.splits, [](const Split& split) { return split.samples.empty(); })) return;
  const Unread unread = find_unread(clues.has_classes, clues, catalog);
  const auto refuse = [&](std::string_view doubt) {
    throw UsageError(
        fmt::format("{}: {}. --layout folders packs it {}; --labels FILE takes labels from a table, a COCO "
                    "file or a folder of masks",
                    request.source.string(), doubt,
                    classes.empty() ? "without labels" : "with its folders as the classes"));
  };
  if (unread.certain.count > 0)
    refuse(fmt::format("{} seems to hold its labels, but no layout can use it", unread.certain.first));
  const auto images = std::ranges::find_if(used, is_images_folder);
  const std::optional<std::string> part = images != used.end() ? *images : find_paired_class(catalog);
  if (classes.size() > 1 && part) {
    refuse(fmt::format("\"{}\" and \"{}\" would be its classes, but seem to be parts of one dataset", *part,
                       classes[classes[0] == *part ? 1 : 0]));
  }
  if (classes.size() > 1 && used.size() == 1 && unread.likely.count > 0) {
    refuse(fmt::format("only the class \"{}\" would have pictures, and {} may hold its labels", used[0],
                       unread.likely.first));
  }
  if (!noted) unread.likely.warn("stored, but not read as labels or splits", "file", catalog);
  if (used.size() > 1 && !clues.has_classes) {
    catalog.warnings.push_back(
        fmt::format("\"{}\" is read as a class, though its name suggests a part of the dataset",
                    *std::ranges::find_if(used, is_mere_part)));
  }
}

}  // namespace lumi_pack::layout
