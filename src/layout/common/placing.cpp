// The one rule for splits. The first of these that speaks of a picture decides:
//
//   1. --split
//   2. its annotation or its folder, if that holds it out
//   3. a list, such as "val.txt"
//   4. its annotation or its folder, if that says "train"
//   5. its own name, such as "test_7.jpg", if most names speak of splits, and some of training
//
// A picture of which nothing speaks is for training. But where a list, an annotation or --split has said what
// the training pictures are, it is left out and counted.
#include "layout/common/placing.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <map>
#include <set>
#include <unordered_map>

#include "io/messages/text.hpp"
#include "layout/common/name_words.hpp"
#include "layout/common/split_folders.hpp"
#include "layout/common/stated_splits.hpp"
#include "layout/training_split.hpp"

namespace lumi_pack::layout {
namespace {

constexpr std::size_t max_splits = 1000;

class Placer {
 public:
  Placer(Labelled labelled, Clues& clues, Catalog& catalog)
      : labelled_(std::move(labelled)),
        items_(labelled_.items),
        clues_(clues),
        catalog_(catalog),
        uses_(catalog.listing.entries.size()),
        claims_(uses_.size()) {}

  Finding run() {
    Finding finding;
    mark_uses();
    finding.labelled = std::ranges::count(uses_, Use::sample);
    const bool annotation_says_train =
        !labelled_.is_described &&
        std::ranges::any_of(items_, [](const auto& item) { return item.split == "train"; });
    if (!labelled_.is_declared) follow_folders();
    follow_stated();
    if (!labelled_.is_declared) follow_lists();
    if (!labelled_.is_declared && listed_splits_.empty()) follow_names();
    place_rest(annotation_says_train || labelled_.is_declared);
    drop_unusable();
    finding.pictures = finding.labelled + std::ranges::count(uses_, Use::unusable) + place_unlabelled();
    judge_orphans(std::move(labelled_.orphans), clues_.request, catalog_);

    // VOC's own lists leave out a third of its annotated pictures.
    const bool lists_explain =
        has_objects() && 2 * unplaced_.count <= finding.labelled && !listed_splits_.empty();
    finding.unexplained = unexplained_;
    if (!lists_explain) finding.unexplained.add(unplaced_.first, unplaced_.count);
    unplaced_.warn("stored, but in no split", "picture", catalog_);
    return finding;
  }

 private:
  enum class Use : std::uint8_t { none, sample, unusable, other };
  enum class Claimant : std::uint8_t { none, list, statement };
  static constexpr std::uint32_t no_item = UINT32_MAX;

  [[nodiscard]] const io::ThinString& name_of(std::uint32_t entry) const {
    return catalog_.listing.entries[entry].name;
  }
  [[nodiscard]] bool has_objects() const { return catalog_.schema.own().type == FieldType::objects; }
  [[nodiscard]] static bool holds_out(const Labelled::Item& item) {
    return !item.split.empty() && !is_training_split(item.split);
  }

  void add(std::string_view split, Sample sample) {
    if (last_split_ >= catalog_.splits.size() || catalog_.splits[last_split_].name != split) {
      if (!can_name_split(split)) throw DataError(fmt::format("\"{}\" cannot be the name of a split", split));
      Split& found = split_named(split, catalog_);
      if (catalog_.splits.size() > max_splits) {
        throw DataError(fmt::format("{}: is past the limit of {}, with \"{}\"",
                                    clues_.request.source.string(), io::count_text(max_splits, "split"),
                                    split));
      }
      last_split_ = &found - catalog_.splits.data();
      if (const auto room = rooms_.extract(split))
        found.samples.reserve(found.samples.size() + room.mapped());
    }
    catalog_.splits[last_split_].samples.push_back(std::move(sample));
  }

  void mark_uses() {
    for (const std::uint32_t entry : labelled_.no_samples) uses_[entry] = Use::other;
    for (const Labelled::Item& item : items_) uses_[item.sample.entry] = Use::sample;
    mark_companions();
    // They go through the rule like the others, to be counted in their splits.
    for (const std::uint32_t entry : labelled_.unusable) {
      if (uses_[entry] == Use::none) items_.push_back({{entry}});
      uses_[entry] = Use::unusable;
    }
    item_of_.assign(uses_.size(), no_item);
    for (std::uint32_t i = items_.size(); i-- > 0;) item_of_[items_[i].sample.entry] = i;
  }

  // A file is stored once, after the picture that it belongs to.
  void mark_companions() {
    std::vector<std::uint32_t> owners(uses_.size(), no_item);
    for (const Labelled::Item& item : items_) {
      const std::uint32_t picture = item.sample.entry;
      for (const Companion& companion : companions_of(item.sample, catalog_.schema)) {
        std::uint32_t& owner = owners[companion.entry];
        if (uses_[companion.entry] != Use::sample && (owner == no_item || owner == picture)) {
          owner = picture;
          uses_[companion.entry] = Use::other;
          continue;
        }
        catalog_.problems.push_back(
            {name_of(picture),
             fmt::format("needs {}, which belongs to another sample", name_of(companion.entry))});
        labelled_.unusable.push_back(picture);
      }
    }
  }

  // The folder of a sample, less the parts that are its class, since a class may be called "test".
  std::string_view telling_folder(const Sample& sample) {
    const std::string_view folder = folder_prefix(name_of(sample.entry));
    if (!labelled_.is_described || sample.label < 0) return folder;
    std::string rest = '/' + std::string(folder);
    for (const std::string_view part : path_parts(catalog_.schema.classes[sample.label])) {
      const std::size_t at = rest.rfind(fmt::format("/{}/", part));
      if (at != std::string::npos) rest.erase(at, part.size() + 1);
    }
    return shortened_folders_.emplace_back(rest.substr(1));
  }

  void follow_folders() {
    std::unordered_map<std::string_view, std::uint32_t> numbers;
    std::vector<std::string_view> folders;
    std::vector<std::uint32_t> folder_of;
    const Sample* previous = nullptr;
    for (const Labelled::Item& item : items_) {
      const Sample& sample = item.sample;
      if (previous != nullptr && previous->label == sample.label &&
          folder_prefix(name_of(previous->entry)) == folder_prefix(name_of(sample.entry))) {
        folder_of.push_back(folder_of.back());
        continue;
      }
      const auto [known, is_new] = numbers.try_emplace(telling_folder(sample), folders.size());
      if (is_new) folders.push_back(known->first);
      folder_of.push_back(known->second);
      previous = &sample;
    }
    const std::size_t own_folders = folders.size();
    for (const std::string& name : clues_.request.options.other_archives)
      folders.push_back(shortened_folders_.emplace_back(archive::archive_stem(name)) += '/');
    const std::vector<FolderSplit> splits = splits_of_folders(folders);
    for (const FolderSplit& other : std::span(splits).subspan(own_folders))
      others_hold_out_ |= !other.split.empty() && !is_training_split(other.split);
    for (std::size_t i = 0; i < items_.size(); ++i) {
      const std::string& of_folder = splits[folder_of[i]].split;
      io::ThinString& own = items_[i].split;
      // "test.csv" in the folder "test_a" means that one.
      const bool is_vaguer = !labelled_.is_described && own != of_folder && holds_out(items_[i]) &&
                             own == split_of_name(of_folder);
      if (own.empty() || is_vaguer) own = of_folder;
    }
  }

  void follow_names() {
    const auto may_say_train = [&](const Labelled::Item& item) {
      const std::string_view name = file_name(name_of(item.sample.entry));
      return name.find("rain") != std::string_view::npos || name.find("RAIN") != std::string_view::npos;
    };
    if (others_hold_out_ || std::ranges::any_of(items_, holds_out)) return;
    // Where only some archives are read, the names that say "train" may all be in the others.
    const auto says_split = [&](std::size_t i) {
      return !split_of_name(stem(name_of(items_[i].sample.entry))).empty();
    };
    const bool is_share = !clues_.request.options.other_archives.empty() && !items_.empty() &&
                          (says_split(0) || says_split(items_.size() / 2) || says_split(items_.size() - 1));
    if (!is_share && std::ranges::none_of(items_, may_say_train)) return;
    std::vector<std::string_view> words;
    for (const Labelled::Item& item : items_) {
      const std::string_view name = stem(name_of(item.sample.entry));
      const std::string_view first = name.substr(0, name.find_first_of("_-. 0123456789"));
      const bool is_class =
          item.sample.label >= 0 && !split_of_name(catalog_.schema.classes[item.sample.label]).empty();
      words.push_back(is_class ? "" : split_of_name(first).empty() ? split_of_name(name) : first);
    }
    const std::vector<std::string> splits = splits_of_names(words);
    if (2 * std::ranges::count(splits, "") > std::ssize(splits)) return;
    if (!is_share && std::ranges::count(splits, "train") == 0) return;
    for (std::size_t i = 0; i < items_.size(); ++i) {
      if (items_[i].split.empty()) items_[i].split = splits[i];
    }
  }

  const PictureFinder& finder() {
    if (!labelled_.is_described) return clues_.pictures();
    if (!own_finder_)
      own_finder_.emplace(catalog_.listing, [&](std::uint32_t entry) { return item_of_[entry] != no_item; });
    return *own_finder_;
  }

  void follow_stated() {
    for (SplitList& list :
         read_stated_splits(clues_.request, [&]() -> auto& { return finder(); }, catalog_)) {
      stated_splits_.insert(list.split);
      if (place_listed(list, Claimant::statement) == 0) {
        throw UsageError(fmt::format("--split {}: has no picture that can be a sample{}", list.split,
                                     list.problems.empty() ? "" : "; " + list.problems[0].cause));
      }
    }
  }

  void follow_lists() {
    std::vector<SplitList> lists = find_split_lists(
        clues_.request, labelled_.list_folder, [&]() -> auto& { return finder(); }, catalog_);
    const bool has_held_out = std::ranges::any_of(items_, holds_out);
    std::vector<bool> for_training(lists.empty() ? 0 : uses_.size());
    for (const SplitList& list : lists) {
      for (const std::uint32_t picture : list.pictures)
        for_training[picture] = for_training[picture] || list.split == "train";
    }
    const auto is_in_training_folder = [&](std::uint32_t picture) {
      return for_training[picture] && item_of_[picture] != no_item &&
             items_[item_of_[picture]].split == "train";
    };
    const auto is_taken = [&](std::uint32_t picture) {
      return claims_[picture] == Claimant::statement ||
             (item_of_[picture] != no_item && holds_out(items_[item_of_[picture]]));
    };
    for (SplitList& list : lists) {
      // KITTI numbers its test pictures anew, so without them their list names those for training.
      const bool is_absent =
          list.split == "test" && std::ranges::any_of(list.pictures, is_in_training_folder);
      const bool is_repeated = has_held_out && is_training_split(list.split);
      if (is_absent || is_repeated || stated_splits_.contains(list.split)) continue;
      if (has_held_out) list.problems.clear();
      std::erase_if(list.pictures, is_taken);
      listed_splits_.insert(list.split);
      place_listed(list, Claimant::list);
    }
  }

  // Returns how many pictures it has placed. A list without a file stands for a folder.
  std::size_t place_listed(SplitList& list, Claimant claimant) {
    const auto has_item = [&](std::uint32_t picture) { return item_of_[picture] != no_item; };
    const bool takes_bare = may_lack_labels(list.split) && std::ranges::none_of(list.pictures, has_item);
    if (labelled_.list_folder.empty())
      std::ranges::stable_sort(list.pictures, {}, [&](std::uint32_t picture) { return item_of_[picture]; });
    std::size_t placed = 0;
    for (const std::uint32_t picture : list.pictures) {
      const bool is_bare = !has_item(picture) && uses_[picture] == Use::none && is_picture(name_of(picture));
      if (has_item(picture) || (is_bare && takes_bare)) {
        add(list.split, is_bare ? Sample{picture} : items_[item_of_[picture]].sample);
        claims_[picture] = claimant;
        ++placed;
      } else if (is_bare && !list.file.empty()) {
        catalog_.problems.push_back({name_of(picture), "is listed, but has no annotation"});
        claims_[picture] = claimant;
        ++split_named(list.split, catalog_).unusable;
      }
    }
    for (const Problem& problem : list.problems) labelled_.orphans.push_back({problem, list.split});
    return placed;
  }

  void place_rest(bool needs_own_split) {
    // A list that doubles as it grows would be the peak of packing a folder.
    for (const Labelled::Item& item : items_)
      ++rooms_[item.split.empty() ? default_split : item.split.view()];
    for (Labelled::Item& item : items_) {
      const std::uint32_t entry = item.sample.entry;
      if (claims_[entry] == Claimant::statement || (claims_[entry] == Claimant::list && !holds_out(item)))
        continue;
      const std::string_view split = item.split.empty() ? default_split : item.split.view();
      const bool is_replaced =
          stated_splits_.contains(split) || (!holds_out(item) && listed_splits_.contains("train"));
      if (!is_replaced && !(needs_own_split && item.split.empty())) {
        add(split, std::move(item.sample));
      } else if (uses_[entry] == Use::sample) {
        unplaced_.add(name_of(entry));
      } else {
        ++unplaced_unusable_;
      }
    }
  }

  void drop_unusable() {
    for (Split& split : catalog_.splits) {
      split.unusable += std::erase_if(
          split.samples, [&](const Sample& sample) { return uses_[sample.entry] == Use::unusable; });
    }
    if (!catalog_.splits.empty()) catalog_.splits[0].unusable += unplaced_unusable_;
  }

  // Without objects a picture would pass for a background, which only a test split can bear.
  [[nodiscard]] bool may_lack_labels(std::string_view split) const {
    if (labelled_.is_described || labelled_.is_declared || is_training_split(split)) return false;
    return !has_objects() || split_of_name(split) == "test";
  }

  // A held-out folder in which no picture has a label is a split all the same. Returns how many of the
  // pictures without a label should have one.
  std::uint64_t place_unlabelled() {
    std::set<std::string_view> labelled_roles;
    for (const Split& split : catalog_.splits) labelled_roles.insert(split_of_name(split.name));
    std::vector<std::uint32_t> bare;
    std::vector<std::string_view> folders;
    Tally odd_ending;
    for (std::uint32_t entry = 0; entry < uses_.size(); ++entry) {
      const io::ThinString& name = name_of(entry);
      if (uses_[entry] != Use::none || claims_[entry] != Claimant::none || !clues_.may_be_sample(entry))
        continue;
      if (may_be_picture(name) && !is_picture(name)) odd_ending.add(name);
      if (!is_picture(name)) continue;
      bare.push_back(entry);
      if (folders.empty() || folders.back() != folder_prefix(name)) folders.push_back(folder_prefix(name));
    }
    const std::vector<FolderSplit> splits = splits_of_folders(folders);
    Tally kept;
    std::uint64_t missed = 0;
    std::size_t folder = 0;
    for (const std::uint32_t entry : bare) {
      const io::ThinString& name = name_of(entry);
      if (folders[folder] != folder_prefix(name)) ++folder;
      const std::string& split = splits[folder].split;
      const std::string_view role = split_of_name(split);
      const bool is_mask = is_in_mask_folder(name);
      if (!role.empty() && may_lack_labels(split) && !labelled_roles.contains(role) && !is_mask) {
        add(split, {entry});
        kept.add(name);
      } else {
        unexplained_.add(name);
        missed += role != "test" && !(is_mask && extension(name) == "png");
      }
    }
    kept.warn("in a split without labels", "picture", catalog_);
    std::string_view cause = labelled_.is_described ? "no pattern matches it" : "nothing labels it";
    if (labelled_.is_declared) cause = "it is in no split";
    unexplained_.warn(fmt::format("stored, but no sample, as {}", cause), "picture", catalog_);
    odd_ending.warn("stored, but no sample, as ImageFolder and Ultralytics skip this ending", "file",
                    catalog_);
    return missed;
  }

  Labelled labelled_;
  std::vector<Labelled::Item>& items_;
  Clues& clues_;
  Catalog& catalog_;
  std::vector<Use> uses_;  // This and the next two are by entry.
  std::vector<Claimant> claims_;
  std::vector<std::uint32_t> item_of_;
  std::deque<std::string> shortened_folders_;
  std::optional<PictureFinder> own_finder_;
  std::set<std::string, std::less<>> stated_splits_;
  std::set<std::string> listed_splits_;
  static constexpr std::string_view default_split = "train";
  std::map<std::string_view, std::size_t> rooms_;  // How many items each split may yet get.
  std::size_t last_split_ = 0;
  bool others_hold_out_ = false;  // Whether the name of an archive that is not read does.
  Tally unplaced_;
  Tally unexplained_;
  std::uint64_t unplaced_unusable_ = 0;
};

}  // namespace

Finding place_samples(Labelled labelled, Clues& clues, Catalog& catalog) {
  return Placer(std::move(labelled), clues, catalog).run();
}

std::string in_splits(const Catalog& catalog) {
  const auto count =
      std::ranges::count_if(catalog.splits, [](const Split& split) { return !split.samples.empty(); });
  return count > 1 ? " in " + io::count_text(count, "split") : "";
}

}  // namespace lumi_pack::layout
