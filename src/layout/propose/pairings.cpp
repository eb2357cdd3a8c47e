// Which kin are really one sample, and what their roles are. Names pair by chance where they are plain
// numbering, as in "cat/1.jpg" and "dog/1.jpg". There the roles must be named as those of pairs are, or the
// content must show it: one is a mask, or both show the same scene.
#include "layout/propose/pairings.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>

#include "io/messages/text.hpp"
#include "layout/common/name_words.hpp"
#include "layout/common/orphans.hpp"
#include "layout/common/picture_finder.hpp"
#include "layout/propose/likeness.hpp"
#include "layout/propose/shape.hpp"
#include "layout/read/description/pattern.hpp"
#include "layout/read/masks/meaning.hpp"

namespace lumi_pack::layout {
namespace {

constexpr std::size_t max_joined_shapes = 10;
constexpr std::size_t max_looked_at_roles = 6;  // With more, numbered pictures are not opened.
constexpr std::size_t max_unevident_roles = 3;
constexpr std::size_t max_mask_kinds = 3;
constexpr std::size_t files_of_a_large_source = 5000;  // There, a shape that one probe alone has is chance.

bool is_pair_word(const std::string& word) {
  return is_one_of(word, {"low", "high", "lr", "hr", "lq", "hq", "input", "target", "rgb", "depth", "before",
                          "after", "blur", "sharp", "noisy", "clean"});
}

bool is_photo_word(const std::string& word) {
  return is_image_word(word) || is_one_of(word, {"rgb", "color", "colour"});
}

// Such a picture has flat areas, as a mask has.
bool is_measure_word(const std::string& word) {
  return is_one_of(word, {"depth", "depths", "disparity", "disp", "dem", "dsm", "height", "elevation"});
}

bool is_by_product_word(const std::string& word) {
  return is_one_of(word, {"vis", "viz", "visualization", "visualisation", "overlay", "preview", "color",
                          "colour", "colored", "rgb", "instance", "instances", "inst", "object", "panoptic"});
}

bool is_plain_numbering(std::string_view key) {
  const Words words = name_words(key);
  const auto numbers = std::ranges::count_if(words, is_digits);
  return key.size() == 1 || (numbers > 0 && std::ssize(words) - numbers <= 1);
}

struct KinRole {
  std::uint32_t entry = 0;
  std::string name;  // As that of a field.
  Words words;
  bool is_picture = false;
  bool is_named_mask = false;
  bool looks_like_mask = false;
  bool is_mask = false;
};

class Pairer {
 public:
  Pairer(KinShape shape, const PairingWishes& wishes, const Catalog& catalog)
      : shape_(std::move(shape)), wishes_(wishes), catalog_(catalog) {
    for (const Kin::File& file : shape_.kin().files) add_role(file.entry);
  }

  // It opens a few files, and joins none.
  bool seems_evident() {
    const std::vector<std::size_t> pictures = roles_that(&KinRole::is_picture);
    const std::vector<Kin::File>& files = shape_.kin().files;
    const auto all_pictures = [&](auto test) {
      return std::ranges::all_of(pictures, [&](std::size_t role) { return test(role); });
    };
    const bool differ_by_suffix = all_pictures([&](std::size_t role) {
      return folder_prefix(path(role)) == folder_prefix(path(0)) &&
             files[role].key.data() <= file_name(path(role)).data();
    });
    const bool have_pair_words =
        all_pictures([&](std::size_t role) { return std::ranges::any_of(roles_[role].words, is_pair_word); });
    const bool has_mask_folder = !all_pictures([&](std::size_t role) {
      return !roles_[role].is_named_mask || !std::ranges::all_of(roles_[role].words, is_mask_word);
    });
    const bool is_shown_by_names = pictures.size() == 1 || differ_by_suffix || have_pair_words ||
                                   has_mask_folder || !is_plain_numbering(files[0].key);
    find_masks(pictures, is_shown_by_names || pictures.size() <= max_looked_at_roles);
    if (is_shown_by_names || !roles_that(&KinRole::is_mask).empty()) return true;
    return pictures.size() <= max_looked_at_roles &&
           show_one_scene(roles_[pictures[0]].entry, roles_[pictures[1]].entry, catalog_);
  }

  [[nodiscard]] bool has_named_mask() const {
    return std::ranges::any_of(roles_,
                               [](const KinRole& role) { return role.is_mask && role.is_named_mask; });
  }
  [[nodiscard]] std::size_t role_count() const { return roles_.size(); }

  void add_pairings(bool is_evident, std::uint64_t all_pictures, std::vector<Pairing>& pairings) {
    const std::vector<std::size_t> masks = kinds_of_mask();
    std::vector<std::size_t> others = roles_that(
        [&](const KinRole& role) { return !role.is_mask && !(role.is_named_mask && has_named_mask()); });
    std::ranges::stable_sort(others, std::greater(), [&](std::size_t role) {
      return std::pair(roles_[role].is_picture, std::ranges::any_of(roles_[role].words, is_photo_word));
    });
    if (others.empty() || !roles_[others[0]].is_picture) return;
    reach_ = shape_.reach(others[0]);
    if (std::ranges::count(reach_.files, 0) > 0) return;

    Pairing common{.sign =
                       fmt::format("{} and {}", path(others[0]), path(masks.empty() ? others[1] : masks[0]))};
    std::uint64_t paired_pictures = 0;
    std::uint64_t most_partners = 0;
    for (std::size_t role = 0; role < roles_.size(); ++role) {
      const bool is_read = std::ranges::count(others, role) + std::ranges::count(masks, role) > 0;
      (is_read ? common.files : common.passed_over) += reach_.files[role];
      if (role == others[0]) continue;
      most_partners = std::max(most_partners, reach_.files[role]);
      paired_pictures += roles_[role].is_picture ? reach_.files[role] : 0;
    }
    const bool shares_name = shape_.kin().files[0].key.data() >= file_name(path(0)).data();
    const bool is_no_chance = most_partners > 1 || (shares_name && all_pictures <= roles_.size());
    const bool is_usual = is_no_chance && 2 * (paired_pictures + most_partners) >= all_pictures;
    common.is_evident = is_evident && (has_named_mask() || is_usual);
    if (most_partners < 2 && !common.is_evident) return;

    for (const std::size_t mask : masks) {
      Pairing with_mask = common;
      with_mask.masks = reach_.files[mask];
      const auto pictures =
          std::ranges::count_if(others, [&](std::size_t role) { return roles_[role].is_picture; });
      const bool hides_classes =
          reach_.folders_may_be_classes && (reach_.classes_lie_above || reach_.is_lacked[mask]);
      with_mask.is_plain_masks = masks.size() == 1 && has_named_mask() && pictures == 1 && !hides_classes;
      add_variants(with_mask, others, mask, pairings);
    }
    if (has_named_mask()) return;
    common.is_variant = !masks.empty();
    others.insert(others.end(), masks.begin(), masks.end());
    add_variants(common, others, std::nullopt, pairings);
  }

 private:
  [[nodiscard]] const io::ThinString& path(std::size_t role) const {
    return catalog_.listing.entries[roles_[role].entry].name;
  }

  template <class Test>
  [[nodiscard]] std::vector<std::size_t> roles_that(Test test) const {
    std::vector<std::size_t> found;
    for (std::size_t role = 0; role < roles_.size(); ++role) {
      if (std::invoke(test, roles_[role])) found.push_back(role);
    }
    return found;
  }

  void add_role(std::uint32_t entry) {
    const io::ThinString& file = catalog_.listing.entries[entry].name;
    const std::vector<std::string> pieces = shape_.role(roles_.size());
    KinRole role{entry, fmt::to_string(fmt::join(pieces, "_"))};
    // The pieces have lost the letter case that parts "SegmentationClass".
    for (const std::string& piece : pieces) {
      const std::size_t at = io::lower(file).find(piece);
      for (const std::string& word :
           name_words(at == std::string::npos ? piece : file.substr(at, piece.size()))) {
        if (!is_digits(word) && split_of_word(word).empty()) role.words.push_back(word);
      }
    }
    role.is_picture = may_be_picture(file);
    const bool is_wished =
        wishes_.masks.ends_with('/') ? file.starts_with(wishes_.masks) : file == wishes_.masks;
    role.is_named_mask = role.is_picture &&
                         (wishes_.masks.empty() ? std::ranges::any_of(role.words, is_mask_word) : is_wished);
    if (!role.is_picture && !role.name.empty() && extension(file) != "txt")
      role.name += '_' + extension(file);
    if (role.name.empty()) role.name = extension(file);
    if (!is_field_name(role.name)) role.name = "file_" + squeezed(role.name);
    const auto has_name = [&](const KinRole& other) { return other.name == role.name; };
    const bool is_reserved = is_one_of(role.name, {"id", "split", "label", "mask", "band"}) ||
                             role.name.starts_with("folder") || role.name.ends_with("_mask");
    if (is_reserved || std::ranges::any_of(roles_, has_name)) role.name += std::to_string(roles_.size() + 1);
    roles_.push_back(std::move(role));
  }

  // A name needs content that fits it. Content alone counts beside a picture that looks otherwise.
  void find_masks(const std::vector<std::size_t>& pictures, bool opens_unnamed) {
    if (pictures.size() < 2) return;
    for (KinRole& role : roles_) {
      if (role.is_named_mask) role.is_mask = looks_like_mask(catalog_, role.entry).value_or(true);
    }
    for (KinRole& role : roles_) role.is_mask |= role.is_named_mask && !wishes_.masks.empty();
    if (wishes_.wants_masks && !has_named_mask()) {
      for (KinRole& role : roles_) role.is_mask = role.is_named_mask;
    }
    if (has_named_mask() || !opens_unnamed || !wishes_.masks.empty()) return;
    for (const std::size_t role : pictures) {
      roles_[role].looks_like_mask = std::ranges::none_of(roles_[role].words, is_measure_word) &&
                                     looks_like_mask(catalog_, roles_[role].entry).value_or(false);
    }
    if (roles_that(&KinRole::looks_like_mask).size() == pictures.size()) return;
    for (KinRole& role : roles_) role.is_mask = role.looks_like_mask;
  }

  [[nodiscard]] std::vector<std::size_t> kinds_of_mask() const {
    std::vector<std::size_t> masks = roles_that(&KinRole::is_mask);
    const auto is_by_product = [&](std::size_t role) {
      return std::ranges::any_of(roles_[role].words, is_by_product_word);
    };
    if (has_named_mask() && !std::ranges::all_of(masks, is_by_product)) std::erase_if(masks, is_by_product);
    if (has_named_mask()) masks.resize(std::min(masks.size(), max_mask_kinds));
    return masks;
  }

  // The variants take a folder for the class, and let a sample lack a mask or a sidecar.
  void add_variants(Pairing pairing, std::vector<std::size_t> roles, std::optional<std::size_t> mask,
                    std::vector<Pairing>& pairings) const {
    const bool has_one_picture = roles.size() == 1 || !roles_[roles[1]].is_picture;
    if (mask) roles.push_back(*mask);
    const auto may_lack = [&](std::size_t role) {
      return reach_.files[role] < reach_.samples && (role == mask || !roles_[role].is_picture);
    };
    const auto add = [&](bool folder_as_label, bool is_lenient) {
      const std::vector<std::string> stems = shape_.stems(folder_as_label);
      // A second {label} would be joined to the first.
      if (stems[roles[0]].find("{label}") != stems[roles[0]].rfind("{label}")) return;
      pairing.match.clear();
      for (const std::size_t role : roles) {
        std::string field = role == mask ? "mask" : roles_[role].name;
        if (role == roles[0] && has_one_picture) field = "image";
        const bool is_optional = may_lack(role) && (is_lenient || (mask && role != mask));
        pairing.match.push_back(
            fmt::format("{}{}={}{}", field, is_optional ? "?" : "", stems[role], reach_.endings[role]));
      }
      const bool has_numbers = is_digits(shape_.kin().files[0].key);
      if (has_one_picture)
        add_unlabelled_tests(pairing.match, has_numbers ? "{0-9}.*" : "*", catalog_.listing);
      pairings.push_back(pairing);
      pairing.is_variant = true;
      pairing.is_plain_masks = false;
    };
    if (!mask && reach_.folders_may_be_classes) add(true, true);
    add(false, false);
    if (mask && reach_.folders_may_be_classes)
      add(true, !are_few(reach_.samples - reach_.files[*mask], reach_.files[*mask]));
    if (std::ranges::any_of(roles, may_lack)) add(false, true);
    // Folders that hold all roles may also be splits with names of their own, as "DUTS-TR" and "DUTS-TE" are.
    if (!reach_.folders_may_be_classes || !reach_.classes_lie_above) return;
    add(false, false);
    constexpr std::string_view hole = "{folder}";
    const bool has_split = pairing.match[0].find("{split}") != std::string::npos;
    for (std::string& pattern : pairings.back().match) {
      for (std::size_t at = 0; !has_split && (at = pattern.find(hole)) != std::string::npos;)
        pattern.replace(at, hole.size(), "{split}");
    }
  }

  KinShape shape_;
  const PairingWishes& wishes_;
  const Catalog& catalog_;
  std::vector<KinRole> roles_;
  KinShape::Reach reach_;
};

// As "cells/cells/1.jpg" is of "cells/1.jpg": no word tells the two apart.
bool is_copy_within(const KinShape& shape, const archive::Listing& listing) {
  const std::vector<Kin::File>& files = shape.kin().files;
  return files.size() == 2 && shape.role(0).empty() && shape.role(1).empty() &&
         file_name(listing.entries[files[0].entry].name) == file_name(listing.entries[files[1].entry].name);
}

// Each shape once, with the number of probes that have it.
std::vector<std::pair<KinShape, int>> shapes_of_kin(const PairingWishes& wishes,
                                                    const archive::Listing& listing) {
  std::optional<std::uint32_t> only;
  if (wishes.masks.ends_with('/')) {
    only = FolderView(listing, wishes.masks).pictures().at(0);
  } else if (!wishes.masks.empty()) {
    only = FolderView(listing).file(wishes.masks);
  }
  std::vector<std::pair<KinShape, int>> shapes;
  std::map<std::vector<std::string>, std::size_t> places;
  for (Kin& kin : find_kin(listing, only)) {
    std::erase_if(kin.files, [&](const Kin::File& file) {
      const io::ThinString& name = listing.entries[file.entry].name;
      const bool is_annotation = std::ranges::binary_search(wishes.read_files, file.entry) ||
                                 (wishes.wants_masks && extension(name) == "xml");
      return is_annotation && !may_be_picture(name);
    });
    if (kin.files.size() < 2) continue;
    KinShape shape(std::move(kin), listing);
    if (is_copy_within(shape, listing)) continue;
    const auto [place, is_new] = places.try_emplace(shape.stems(), shapes.size());
    if (is_new) shapes.emplace_back(std::move(shape), 0);
    ++shapes[place->second].second;
  }
  std::ranges::stable_sort(shapes, std::greater(), [](const auto& item) { return item.second; });
  return shapes;
}

}  // namespace

std::vector<Pairing> find_pairings(const PairingWishes& wishes, const Catalog& catalog) {
  const std::uint64_t all_pictures = FolderView(catalog.listing).pictures().size();
  const bool is_large = catalog.listing.entries.size() > files_of_a_large_source;
  std::vector<Pairing> pairings;
  std::size_t joined = 0;
  for (auto& [shape, probes] : shapes_of_kin(wishes, catalog.listing)) {
    const auto is_named = [&](const Kin::File& file) {
      return is_in_mask_folder(catalog.listing.entries[file.entry].name);
    };
    const bool is_rare = joined >= max_joined_shapes || (is_large && probes < 2 && wishes.masks.empty());
    if (is_rare && (joined >= 2 * max_joined_shapes || std::ranges::none_of(shape.kin().files, is_named)))
      continue;
    Pairer pairer(std::move(shape), wishes, catalog);
    const bool is_evident = pairer.seems_evident();
    if (!is_evident && (wishes.only_evident || pairer.role_count() > max_unevident_roles)) continue;
    ++joined;
    try {
      pairer.add_pairings(is_evident, all_pictures, pairings);
    } catch (const UsageError&) {
      continue;  // Its paths make no pattern within the limits.
    }
  }
  std::ranges::stable_sort(pairings, std::greater(), [](const Pairing& pairing) {
    return std::tuple(pairing.is_evident, pairing.files + pairing.passed_over, pairing.masks);
  });
  return pairings;
}

}  // namespace lumi_pack::layout
