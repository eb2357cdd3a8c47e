#include "layout/propose/doubts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "layout/common/classes.hpp"
#include "layout/common/label_files.hpp"
#include "layout/common/name_words.hpp"
#include "layout/common/split_folders.hpp"
#include "layout/common/text_file.hpp"
#include "layout/propose/likeness.hpp"
#include "layout/read/yolo/search.hpp"
#include "layout/training_split.hpp"

namespace lumi_pack::layout {
namespace {

constexpr std::size_t max_opened_texts = 50;
constexpr std::size_t least_digits_of_an_id = 4;  // Smaller numbers name pictures by chance.

bool is_mere_part(const std::string& name) {
  const Words words = name_words(name);
  const bool is_numbered = words.size() > 1 && is_digits(words.back());
  if (!is_numbered) return is_plainly_a_split(name) || is_image_word(squeezed(name));
  const std::string& word = words.end()[-2];
  return is_plainly_a_split(name) || is_image_word(word) ||
         is_one_of(word, {"part", "shard", "chunk", "batch", "fold", "unlabeled"});
}

std::vector<std::string> classes_in_use(const Catalog& reading) {
  std::vector<bool> used(reading.schema.classes.size());
  for (const Split& split : reading.splits) {
    for (const Sample& sample : split.samples) {
      if (sample.label >= 0) used[sample.label] = true;
    }
  }
  std::vector<std::string> names;
  for (std::size_t label = 0; label < used.size(); ++label) {
    if (used[label]) names.push_back(reading.schema.classes[label]);
  }
  return names;
}

bool is_text_table(std::string_view path) {
  return is_one_of(extension(path), {"txt", "csv", "tsv", "json", "jsonl", "xml", "lst"});
}

bool is_binary_table(std::string_view path) {
  return is_one_of(extension(path), {"mat", "xlsx", "xls", "ods", "parquet", "npy", "npz", "pkl"});
}

bool may_hold_labels(std::string_view path) {
  const std::string name = squeezed(stem(path));
  const bool is_about_it =
      name.starts_with("readme") || name.starts_with("licen") || name.ends_with("submission");
  return (is_text_table(path) || is_binary_table(path)) && !is_about_it;
}

bool is_named_for_splits(std::string_view path) {
  return std::ranges::any_of(name_words(stem(path)), [](const std::string& word) {
    return is_held_out(word) || is_one_of(word, {"split", "splits", "partition"});
  });
}

// Whether a list of a split says more of its pictures than the label that they have.
bool has_further_columns(std::string_view head, bool has_labels, const PictureFinder& finder) {
  const std::string_view rest = trimmed(head).substr(trimmed(head).find('\n') + 1);
  const std::string_view line = trimmed(rest.substr(0, rest.find('\n')));
  const std::vector<std::string_view> cells = words(line);
  if (cells.size() <= (has_labels ? 2 : 1)) return false;
  const bool is_path_with_spaces = finder.knows(line) && !is_digits(cells[0]);
  return !is_path_with_spaces;
}

bool mentions_pictures(std::string text, bool takes_numbers, const PictureFinder& finder) {
  std::ranges::replace_if(
      text,
      [](char letter) { return std::string_view(",;\"'<>[]{}|#").find(letter) != std::string_view::npos; },
      ' ');
  std::set<std::string_view> mentioned;
  for (const std::string_view word : words(text)) {
    const bool is_chance = !may_be_picture(word) && !takes_numbers && word.size() < least_digits_of_an_id;
    if (!is_chance && finder.knows(word)) mentioned.insert(word);
    if (mentioned.size() > 1) return true;
  }
  return std::ranges::any_of(mentioned, may_be_picture);
}

// A list whose last column has a few numbers: CUB marks training pictures with 1, and CelebA numbers the
// splits.
std::vector<std::string> splits_by_last_column(const std::string& file, std::string_view text) {
  std::set<std::string_view> values;
  for (std::size_t start = 0, end = 0; start < text.size(); start = end + 1) {
    end = std::min(text.find('\n', start), text.size());
    const std::string_view line = trimmed(text.substr(start, end - start));
    const std::string_view value = line.substr(line.find_last_of(" \t,;") + 1);
    const bool is_header = start == 0 && !is_digits(value) && !is_plainly_a_split(value);
    if (!line.empty() && !is_header) values.insert(value);
  }
  std::vector<std::string> splits;
  if (std::ranges::all_of(values, is_plainly_a_split)) {
    for (const std::string_view value : values)
      splits.push_back(fmt::format("{}={}:{}", split_of_name(value), file, value));
  } else if (values == std::set<std::string_view>{"0", "1"}) {
    splits = {"train=" + file + ":1", "test=" + file + ":0"};
  } else if (values == std::set<std::string_view>{"0", "1", "2"}) {
    splits = {"train=" + file + ":0", "val=" + file + ":1", "test=" + file + ":2"};
  }
  return splits;
}

}  // namespace

bool has_real_classes(const Catalog& reading) {
  const std::vector<std::string> classes = classes_in_use(reading);
  // "train" is also a vehicle.
  return std::ranges::count_if(classes,
                               [](const auto& name) { return name == "train" || !is_mere_part(name); }) > 1;
}

std::string doubt_of_parts(const Catalog& reading) {
  if (reading.schema.classes.size() < 2) return "";
  for (const std::string& name : classes_in_use(reading)) {
    if (is_mere_part(name) && squeezed(name) != "train")
      return fmt::format("\"{}\" would be a class, but its name is that of a part of the dataset", name);
  }
  return "";
}

std::string doubt_of_spelling(const Catalog& reading) {
  std::map<std::string, std::string_view> spellings;
  for (const std::string& name : reading.schema.classes) {
    const auto [first, is_new] = spellings.try_emplace(folded_class(name), name);
    if (!is_new) return fmt::format("\"{}\" and \"{}\" may be one class or two", first->second, name);
  }
  return "";
}

std::string doubt_of_scenes(const Catalog& reading, const Catalog& catalog) {
  constexpr std::size_t max_classes_compared = 4;
  if (reading.splits.empty() || reading.schema.classes.size() > max_classes_compared) return "";
  const auto name_of = [&](const Sample& sample) -> auto& {
    return catalog.listing.entries[sample.entry].name;
  };
  const std::vector<Sample>& samples = reading.splits[0].samples;
  std::set<std::int32_t> seen;
  for (const Sample& first : samples) {
    if (!seen.insert(first.label).second) continue;
    const std::string start = std::string(stem(name_of(first))) + '_';
    const auto made_of_it = std::ranges::find_if(samples, [&](const Sample& other) {
      return other.label != first.label && file_name(name_of(other)).starts_with(start);
    });
    if (made_of_it != samples.end() && show_one_scene(first.entry, made_of_it->entry, catalog))
      return fmt::format("{} and {} show the same scene", name_of(first), name_of(*made_of_it));
  }
  return "";
}

std::string split_without_shared_classes(const Catalog& reading) {
  std::vector<bool> trained(reading.schema.classes.size());
  for (const Split& split : reading.splits) {
    if (!is_training_split(split.name)) continue;
    for (const Sample& sample : split.samples) {
      if (sample.label >= 0) trained[sample.label] = true;
    }
  }
  std::string apart;
  bool any_shares = false;
  for (const Split& split : reading.splits) {
    if (is_training_split(split.name) || split.samples.empty() || split.samples[0].label < 0) continue;
    const bool shares = std::ranges::any_of(
        split.samples, [&](const Sample& sample) { return sample.label >= 0 && trained[sample.label]; });
    any_shares |= shares;
    if (!shares) apart = split.name;
  }
  // In a set for few-shot learning no split shares any.
  return any_shares ? apart : "";
}

std::string doubt_of_twins(const archive::Listing& listing) {
  const std::vector<archive::Entry>& entries = listing.entries;
  for (auto entry = entries.begin(); entry != entries.end(); ++entry) {
    const std::string_view start = std::string_view(entry->name).substr(0, entry->name.rfind('.') + 1);
    for (auto next = entry + 1;
         next != entries.end() && next->name.starts_with(start) && is_picture(entry->name); ++next) {
      if (next->name.rfind('.') + 1 == start.size() && is_picture(next->name))
        return fmt::format("{} and {} may be one sample or two", entry->name, next->name);
    }
  }
  return "";
}

Unread find_unread(const Catalog& reading, Clues& clues, const Catalog& catalog) {
  std::vector<std::uint32_t> files = shallowest_first(catalog.listing, may_hold_labels);
  if (files.empty()) return {};
  std::vector<bool> used(catalog.listing.entries.size());
  // A list may come in two formats, such as "train.txt" and "train.json".
  const auto without_ending = [&](std::uint32_t entry) {
    const io::ThinString& name = catalog.listing.entries[entry].name;
    return std::string_view(name).substr(0, name.rfind('.'));
  };
  std::set<std::string_view> read;
  for (const std::uint32_t entry : reading.label_files) read.insert(without_ending(entry));
  for (const std::uint32_t entry : files) used[entry] = read.contains(without_ending(entry));
  for (const Split& split : reading.splits) {
    for (const Sample& sample : split.samples) {
      for (const Companion& companion : companions_of(sample, reading.schema)) used[companion.entry] = true;
    }
  }
  const bool has_labels =
      reading.schema.label != 0 && (clues.has_classes || !reading.schema.label_is(FieldType::class_number));
  Unread unread;
  std::size_t opened = 0;
  for (const std::uint32_t entry : files) {
    const io::ThinString& name = catalog.listing.entries[entry].name;
    const bool was_list = used[entry] && extension(name) == "txt" && is_training_split(stem(name));
    if (was_list && unread.doubt.empty() && ++opened <= max_opened_texts &&
        has_further_columns(LabelFile{name, entry}.head(catalog), has_labels, clues.pictures())) {
      unread.doubt = name + " may hold its labels";
      unread.table = name;
    }
    if (used[entry] || (clues.pictures().knows(stem(name)) && !is_split_name(stem(name)))) continue;
    const bool names_splits = is_named_for_splits(name);
    const bool is_named =
        names_splits || is_training_split(stem(name)) || is_named_as_labels(name) || is_in_mask_folder(name);
    // Beside class folders, a folder "annotations" would become a class without pictures.
    const bool is_among_classes = reading.schema.label_is(FieldType::class_number) && is_in_mask_folder(name);
    bool speaks = is_named && (!has_labels || is_among_classes) && extension(name) != "txt";
    if (is_binary_table(name)) speaks = is_named || !has_labels;
    if (is_text_table(name) && (names_splits || ++opened <= max_opened_texts)) {
      const LabelFile file{name, entry};
      const std::string head = file.head(catalog);
      const bool is_list = extension(name) == "txt" &&
                           clues.pictures().knows(trimmed(std::string_view(head).substr(0, head.find('\n'))));
      if (is_list && unread.list.empty()) unread.list = name;
      const bool may_split =
          names_splits && !is_one_of(extension(name), {"json", "jsonl", "xml"}) && unread.splits.empty();
      if (may_split)
        unread.splits = splits_by_last_column(name, io::as_text(file.read(catalog, max_list_bytes)));
      speaks = speaks || (may_split && !unread.splits.empty()) ||
               mentions_pictures(head, is_named, clues.pictures());
    }
    if (speaks && (unread.doubt.empty() || (names_splits && !unread.names_splits))) {
      unread.doubt = fmt::format("{} may hold its {}", name, names_splits ? "splits or labels" : "labels");
      unread.names_splits = names_splits;
      unread.table = is_text_table(name) ? name : "";
    }
    if (unread.names_splits && (!unread.splits.empty() || ++opened > max_opened_texts)) break;
  }
  return unread;
}

}  // namespace lumi_pack::layout
