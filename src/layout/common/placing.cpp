#include "layout/common/placing.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "io/messages/text.hpp"
#include "layout/common/name_words.hpp"
#include "layout/common/split_lists.hpp"
#include "layout/common/values.hpp"

namespace lumi_pack::layout {
namespace {

enum class Use : std::uint8_t { none, sample, unusable, other };

// A file is stored once, after the picture that it belongs to.
void drop_shared_companions(Labelled& labelled, std::vector<Use>& uses, Catalog& catalog) {
  std::map<std::uint32_t, std::uint32_t> owners;
  std::erase_if(labelled.items, [&](const Labelled::Item& item) {
    const std::uint32_t picture = item.sample.entry;
    for (const Companion& companion : companions_of(item.sample, catalog.schema)) {
      if (uses[companion.entry] != Use::sample &&
          owners.try_emplace(companion.entry, picture).first->second == picture) {
        uses[companion.entry] = Use::other;
        continue;
      }
      catalog.problems.push_back({catalog.listing.entries[picture].name,
                                  fmt::format("needs {}, which belongs to another sample",
                                              catalog.listing.entries[companion.entry].name)});
      labelled.unusable.push_back(picture);
      return true;
    }
    return false;
  });
}

// Returns false if there are no lists, or the annotations or folders give the splits already.
bool place_by_lists(const Labelled& labelled, std::vector<Use>& uses, Clues& clues, Catalog& catalog) {
  std::set<std::string_view> folder_splits;
  std::map<std::uint32_t, const Sample*> samples;
  for (const Labelled::Item& item : labelled.items) {
    if (!item.split.empty()) return false;
    folder_splits.insert(clues.pictures().split_of(item.sample.entry));
    samples[item.sample.entry] = &item.sample;
  }
  if (folder_splits.size() > 1 && !folder_splits.contains("")) return false;
  const std::vector<SplitList> lists = find_split_lists(catalog, clues, labelled.list_folder);
  if (lists.empty()) return false;

  std::set<std::uint32_t> listed;
  for (const SplitList& list : lists) {
    catalog.label_files.push_back(list.file);
    std::ranges::copy(list.problems, std::back_inserter(catalog.problems));
    Split& split = split_named(list.split, catalog);
    for (const std::uint32_t picture : list.pictures) {
      listed.insert(picture);
      if (const auto found = samples.find(picture); found != samples.end()) {
        split.samples.push_back(*found->second);
      } else if (uses[picture] == Use::none && list.split == "test") {
        split.samples.push_back({picture});
      } else if (uses[picture] != Use::other) {
        if (uses[picture] == Use::none)
          catalog.problems.push_back(
              {catalog.listing.entries[picture].name, "is listed, but has no annotation"});
        ++split.unusable;
      }
    }
  }
  // Lists of the other splits alone leave the rest for training.
  const bool has_train = std::ranges::count(lists, "train", &SplitList::split) > 0;
  Tally unlisted;
  for (const Labelled::Item& item : labelled.items) {
    if (listed.contains(item.sample.entry)) continue;
    has_train ? unlisted.add(catalog.listing.entries[item.sample.entry].name)
              : split_named("train", catalog).samples.push_back(item.sample);
  }
  unlisted.warn("stored, but in no list of a split", "picture", catalog);
  for (const std::uint32_t picture : listed)
    uses[picture] = uses[picture] == Use::none ? Use::other : uses[picture];
  return true;
}

std::string_view split_or_train(std::string_view split) { return split.empty() ? "train" : split; }

// Returns how many of the pictures without a label should have one.
std::uint64_t place_unlabelled(const std::vector<Use>& uses, const PictureFinder& finder, Catalog& catalog) {
  std::set<std::string, std::less<>> labelled_splits;
  for (const Split& split : catalog.splits) labelled_splits.insert(split.name);
  Tally left_out;
  Tally kept;
  std::uint64_t missed = 0;
  for (std::uint32_t entry = 0; entry < uses.size(); ++entry) {
    const std::string& name = catalog.listing.entries[entry].name;
    if (uses[entry] != Use::none || !is_picture(name)) continue;
    const std::string_view split = finder.split_of(entry);
    missed += split != "test" && !(is_in_mask_folder(name) && extension(name) == "png");
    // Without objects a picture would pass for a background.
    const bool may_lack_labels =
        catalog.schema.label_is(FieldType::objects) ? split == "test" : !split.empty();
    if (may_lack_labels && !labelled_splits.contains(split) && !is_in_mask_folder(name)) {
      split_named(split, catalog).samples.push_back({entry});
      kept.add(name);
    } else {
      left_out.add(name);
    }
  }
  kept.warn("in a split without labels", "picture", catalog);
  left_out.warn("stored, but no sample, as nothing labels it", "picture", catalog);
  return missed;
}

}  // namespace

Finding place_samples(Labelled labelled, Clues& clues, Catalog& catalog) {
  for (Labelled::Orphan& orphan : labelled.orphans) catalog.problems.push_back(std::move(orphan.problem));
  std::vector<Use> uses(catalog.listing.entries.size());
  for (const std::uint32_t entry : labelled.no_samples) uses[entry] = Use::other;
  for (const Labelled::Item& item : labelled.items) uses[item.sample.entry] = Use::sample;
  drop_shared_companions(labelled, uses, catalog);
  for (const std::uint32_t entry : labelled.unusable) uses[entry] = Use::unusable;
  std::erase_if(labelled.items,
                [&](const Labelled::Item& item) { return uses[item.sample.entry] == Use::unusable; });

  Finding finding{.labelled = static_cast<std::uint64_t>(std::ranges::count(uses, Use::sample)),
                  .unmatched = catalog.problems.size()};
  const PictureFinder& finder = clues.pictures();
  if (!place_by_lists(labelled, uses, clues, catalog)) {
    for (Labelled::Item& item : labelled.items) {
      const std::string_view split =
          item.split.empty() ? split_or_train(finder.split_of(item.sample.entry)) : item.split;
      split_named(split, catalog).samples.push_back(std::move(item.sample));
    }
    for (std::uint32_t entry = 0; entry < uses.size() && !catalog.splits.empty(); ++entry) {
      if (uses[entry] != Use::unusable) continue;
      const auto split =
          std::ranges::find(catalog.splits, split_or_train(finder.split_of(entry)), &Split::name);
      ++(split == catalog.splits.end() ? catalog.splits.front() : *split).unusable;
    }
  }
  finding.pictures =
      finding.labelled + std::ranges::count(uses, Use::unusable) + place_unlabelled(uses, finder, catalog);
  return finding;
}

std::string in_splits(const Catalog& catalog) {
  const auto count =
      std::ranges::count_if(catalog.splits, [](const Split& split) { return !split.samples.empty(); });
  return count > 1 ? " in " + io::count_text(count, "split") : "";
}

}  // namespace lumi_pack::layout
