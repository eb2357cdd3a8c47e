// A mask has its picture's name, or that name with a suffix, or that name with one role for another, as
// "a_gtFine_labelIds" is to "a_leftImg8bit". Of the pictures with such a name it belongs to the one whose
// folders differ least from its own. That difference and the suffix are its kind. So the masks for classes,
// those for instances and their visualisations come apart, and a mask that found the wrong picture is a kind
// of its own.
#include "layout/read/masks/pairs.hpp"

#include <algorithm>
#include <iterator>
#include <set>
#include <unordered_map>

#include "io/messages/text.hpp"
#include "layout/common/picture_finder.hpp"

namespace lumi_pack::layout {
namespace {

constexpr int max_suffix_parts = 3;
constexpr std::size_t max_namesakes = 4096;

using Index = std::unordered_map<std::string, std::vector<std::uint32_t>>;

bool speaks_of_masks(std::string_view name) { return std::ranges::any_of(name_words(name), is_mask_word); }

bool is_role(const std::string& word) {
  return is_mask_word(word) || is_image_word(word) || !split_of_word(word).empty() ||
         is_one_of(word, {"fine", "coarse", "ids", "color", "instance", "class", "sat", "rgb"});
}

// What is left of a name without the words for roles, which go to `roles`.
std::string bare_name(std::string_view name, Words& roles) {
  std::string bare;
  bool after_role = false;
  for (const std::string& word : name_words(name.substr(0, name.rfind("leftImg8bit")))) {
    // The 1 of "21_manual1" numbers the annotator.
    after_role = is_role(word) ||
                 (after_role && !bare.empty() && word.size() == 1 && name.ends_with(roles.back() + word));
    after_role ? roles.push_back(word) : void(bare += word + ' ');
  }
  return bare;
}

class Pairer {
 public:
  Pairer(const archive::Listing& listing, std::string_view also_in) : listing_(listing) {
    std::vector<std::uint32_t> pictures;
    std::optional<std::string_view> prefix;
    bool in_folder = false;
    for (std::uint32_t entry = 0; entry < listing.entries.size(); ++entry) {
      const std::string& name = path(entry);
      if (!may_be_picture(name)) continue;
      if (prefix != folder_prefix(name)) {
        prefix = folder_prefix(name);
        in_folder = is_in_mask_folder(*prefix) || std::ranges::count(path_parts(*prefix), also_in) > 0;
      }
      if (in_folder || speaks_of_masks(stem(name))) candidates_.emplace_back(entry, in_folder);
      // The folder may only wrap a dataset whose masks have a suffix.
      if (!in_folder || !speaks_of_masks(stem(name))) pictures.push_back(entry);
    }
    if (candidates_.empty()) return;
    in_mask_folder_.resize(listing.entries.size());
    for (const auto& [entry, inside] : candidates_) in_mask_folder_[entry] = inside;
    for (const std::uint32_t entry : pictures) {
      by_stem_[io::lower(io::composed(stem(path(entry))))].push_back(entry);
      if (Words roles; !speaks_of_masks(stem(path(entry))))
        by_bare_name_[bare_name(stem(path(entry)), roles)].push_back(entry);
    }
  }

  std::vector<MaskKind> run() {
    for (const auto& [mask, in_folder] : candidates_) {
      const std::string name = io::lower(io::composed(stem(path(mask))));
      bool paired = in_folder && pair(mask, by_stem_, name, {});
      std::size_t end = name.size();
      for (int i = 0; !paired && i < max_suffix_parts && end > 0 &&
                      (end = name.find_last_of("_-. ", end - 1)) != std::string::npos;
           ++i) {
        const std::string_view suffix = std::string_view(name).substr(end);
        if (in_folder || speaks_of_masks(suffix))
          paired = pair(mask, by_stem_, name.substr(0, end), name_words(suffix));
      }
      if (paired) continue;
      Words roles;
      const std::string bare = bare_name(stem(path(mask)), roles);
      pair(mask, by_bare_name_, bare, roles);
    }
    std::vector<MaskKind> kinds;
    kinds.reserve(kinds_.size());
    for (auto& [words, masks] : kinds_) kinds.push_back({words, std::move(masks)});
    std::ranges::stable_sort(kinds, std::greater(), [](const MaskKind& kind) { return kind.masks.size(); });
    return kinds;
  }

 private:
  [[nodiscard]] const std::string& path(std::uint32_t entry) const { return listing_.entries[entry].name; }

  const Words& folder_words(std::uint32_t entry) {
    const auto [known, is_new] = folder_words_.try_emplace(folder_prefix(path(entry)));
    if (!is_new) return known->second;
    for (const std::string& word : name_words(known->first))
      known->second.emplace_back(split_of_word(word).empty() ? word : split_of_word(word));
    std::ranges::sort(known->second);
    return known->second;
  }

  bool pair(std::uint32_t mask, const Index& index, const std::string& key, Words suffix) {
    const auto named = index.find(key);
    if (named == index.end()) return false;
    std::span<const std::uint32_t> namesakes = named->second;
    if (namesakes.size() > max_namesakes)
      namesakes = nearest_entries(namesakes, folder_prefix(path(mask)), listing_);
    const bool has_suffix = std::ranges::any_of(suffix, is_mask_word);
    std::optional<std::uint32_t> best;
    std::size_t least = SIZE_MAX;
    for (const std::uint32_t picture : namesakes.first(std::min(namesakes.size(), max_namesakes))) {
      const bool beside = folder_prefix(path(picture)) == folder_prefix(path(mask));
      if (picture == mask || (in_mask_folder_[picture] && !(beside && has_suffix))) continue;
      Words differing;
      std::ranges::set_symmetric_difference(folder_words(mask), folder_words(picture),
                                            std::back_inserter(differing));
      const auto splits = std::ranges::count_if(
          differing, [](const std::string& word) { return !split_of_word(word).empty(); });
      if (splits > 1) continue;
      const std::size_t distance = differing.size() - std::ranges::count_if(differing, is_image_word);
      if (distance <= least) best = distance < least ? std::optional(picture) : std::nullopt;
      least = std::min(least, distance);
    }
    if (!best) return false;
    std::ranges::set_difference(folder_words(mask), folder_words(*best), std::back_inserter(suffix));
    kinds_[suffix].try_emplace(*best, mask);
    return true;
  }

  const archive::Listing& listing_;
  std::vector<std::pair<std::uint32_t, bool>>
      candidates_;  // Each with whether its folder is what speaks for it.
  std::vector<bool> in_mask_folder_;
  Index by_stem_;
  Index by_bare_name_;
  std::unordered_map<std::string_view, Words> folder_words_;
  std::map<Words, std::map<std::uint32_t, std::uint32_t>> kinds_;
};

}  // namespace

std::vector<MaskKind> find_mask_kinds(const archive::Listing& listing, std::string_view also_in) {
  return Pairer(listing, also_in).run();
}

}  // namespace lumi_pack::layout
