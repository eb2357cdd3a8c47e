#include "layout/common/orphans.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "io/messages/text.hpp"
#include "layout/common/name_words.hpp"
#include "layout/training_split.hpp"

namespace lumi_pack::layout {
namespace {

constexpr std::uint64_t always_few = 3;
constexpr std::uint64_t whole_for_each_lacking = 10;

bool is_split_meant(std::string_view meant, std::string_view name) {
  return meant.empty() || name == meant || split_of_name(name) == meant ||
         (meant == "trainval" && is_training_split(name));
}

// A dataset without labels has orphans only in its lists, and then every sample counts.
std::uint64_t count_labelled(std::string_view meant, const Catalog& catalog) {
  const bool has_labels = catalog.schema.label != 0;
  std::uint64_t count = 0;
  for (const Split& split : catalog.splits) {
    if (!is_split_meant(meant, split.name)) continue;
    count += split.unusable + std::ranges::count_if(split.samples, [&](const Sample& sample) {
               return !has_labels || sample.label >= 0 || !sample.values.empty();
             });
  }
  return count;
}

bool has_pictures_of(std::string_view split, const Catalog& catalog) {
  return std::ranges::any_of(catalog.listing.entries, [&](const archive::Entry& entry) {
    return is_picture(entry.name) && split_of_folders(entry.name) == split && !is_in_mask_folder(entry.name);
  });
}

}  // namespace

bool are_few(std::uint64_t lacking, std::uint64_t whole) {
  return lacking <= std::min(whole, std::max(always_few, whole / whole_for_each_lacking));
}

void judge_orphans(std::vector<Orphan> orphans, const Request& request, Catalog& catalog) {
  std::map<std::string, std::vector<Problem>> by_split;
  for (Orphan& orphan : orphans) {
    const std::string split(orphan.split.empty() ? split_of_folders(orphan.problem.file) : orphan.split);
    by_split[split].push_back(std::move(orphan.problem));
  }
  // Whoever names the labels of a held-out split wants no other.
  const bool wants_training = !is_held_out(request.options.labels.stem().string());
  for (auto& [split, problems] : by_split) {
    const std::uint64_t labelled = count_labelled(split, catalog);
    const Problem& first = problems[0];
    const Tally tally{problems.size(), fmt::format("{}: {}", first.file, first.cause)};
    if (are_few(problems.size(), labelled)) {
      tally.warn("left out, without an image", "label", catalog);
    } else if (labelled > 0 || split.empty()) {
      std::ranges::move(problems, std::back_inserter(catalog.problems));
    } else if (has_pictures_of(split, catalog) || (is_training_split(split) && wants_training)) {
      catalog.problems.push_back(
          {first.file, fmt::format("{}; no label of the split {} finds its picture, of {}", first.cause,
                                   split, io::count_text(problems.size()))});
    } else {
      tally.warn(fmt::format("left out, as the source has no picture of the split {}", split), "label",
                 catalog);
    }
  }
}

}  // namespace lumi_pack::layout
