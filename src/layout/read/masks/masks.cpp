// Pictures with a mask each, which lies in another folder or has a suffix.
#include <fmt/format.h>

#include <algorithm>

#include "io/messages/text.hpp"
#include "layout/common/label_files.hpp"
#include "layout/common/placing.hpp"
#include "layout/read/masks/meaning.hpp"
#include "layout/read/masks/pairs.hpp"

namespace lumi_pack::layout {
namespace {

constexpr std::size_t sniffed_pairs = 5;
constexpr std::size_t sniffed_kinds = 20;

using Pair = std::pair<const std::uint32_t, std::uint32_t>;

// Whether most of a few pictures, or masks, look like masks.
template <class Side>
bool look_like_masks(const MaskKind& kind, Side side, const Catalog& catalog) {
  const std::size_t count = std::min(sniffed_pairs, kind.masks.size());
  std::size_t like = 0;
  for (std::size_t i = 0; i < count; ++i)
    like += looks_like_mask(catalog, (*std::next(kind.masks.begin(), i * kind.masks.size() / count)).*side);
  return 2 * like > count;
}

// Such masks come with the plain ones, and are taken only if there are no others.
bool is_by_product(const MaskKind& kind) {
  return std::ranges::any_of(kind.words, [](const std::string& word) {
    return is_one_of(word,
                     {"vis", "viz", "visualization", "visualisation", "overlay", "preview", "color", "colour",
                      "colored", "rgb", "instance", "instances", "inst", "object", "panoptic"});
  });
}

// As "a_mask_2" is beside "a_mask_1". Few pictures may have a second object, but it must not be left out.
bool is_numbered_beside(const MaskKind& kind, const MaskKind& other) {
  return std::ranges::any_of(kind.words, [&](const std::string& word) {
    return is_digits(word) && std::ranges::count(other.words, word) == 0;
  });
}

const std::string& example_of(const MaskKind& kind, const Catalog& catalog) {
  return catalog.listing.entries[kind.masks.begin()->second].name;
}

// The largest kind, with those that serve other splits.
MaskKind choose(std::vector<MaskKind> kinds, const Request& request, Clues& clues, Catalog& catalog) {
  std::ranges::stable_partition(kinds, [&, most = kinds[0].masks.size()](const MaskKind& kind) {
    return !is_by_product(kind) && 2 * kind.masks.size() >= most;
  });
  MaskKind chosen = kinds[0];
  if (is_by_product(chosen) && request.options.labels.empty())
    catalog.warnings.push_back(example_of(chosen, catalog) +
                               " is read as a mask of classes, though its name suggests another kind");
  const auto split_of = [&](const Pair& pair) { return clues.pictures().split_of(pair.first); };
  for (const MaskKind& other : std::span(kinds).subspan(1)) {
    const auto shared = std::ranges::count_if(
        other.masks, [&](const Pair& pair) { return chosen.masks.contains(pair.first); });
    if (is_by_product(other) != is_by_product(kinds[0])) continue;
    if (shared == 0 && std::ranges::count(chosen.masks, split_of(*other.masks.begin()), split_of) == 0) {
      chosen.masks.insert(other.masks.begin(), other.masks.end());
    } else if (2 * shared >= std::ssize(kinds[0].masks) ||
               (shared > 0 && is_numbered_beside(other, chosen))) {
      throw UsageError(fmt::format(
          "{}: its masks may be those like {} or those like {}; --labels with one of these files decides",
          request.source.string(), example_of(kinds[0], catalog), example_of(other, catalog)));
    }
  }
  return chosen;
}

struct Found {
  std::vector<MaskKind> paired;  // All that names speak for.
  std::vector<MaskKind> fitting;
  bool by_content = false;
};

Found find_named(const Request& request, const Catalog& catalog) {
  const std::optional<std::string> named = labels_in_source(request, catalog);
  const bool is_folder = named && FolderView(catalog.listing).folder(*named).has_files();
  if (!named || (!is_folder && !may_be_picture(*named))) return {};
  const auto is_named = [&](const Pair& pair) {
    const std::string& name = catalog.listing.entries[pair.second].name;
    return is_folder ? name.starts_with(*named + '/') : name == *named;
  };
  const std::vector<std::string_view> folders = path_parts(is_folder ? *named : folder_prefix(*named));
  Found found;
  for (const std::string_view also_in :
       {std::string_view(), folders.empty() ? "" : folders.back(), folders.empty() ? "" : folders.front()}) {
    found.paired = find_mask_kinds(catalog.listing, also_in);
    std::ranges::copy_if(found.paired, std::back_inserter(found.fitting),
                         [&](const MaskKind& kind) { return std::ranges::any_of(kind.masks, is_named); });
    if (!found.fitting.empty()) break;
  }
  return found;
}

Found find_unnamed(const Request& request, Clues& clues, const Catalog& catalog) {
  Found found{find_mask_kinds(catalog.listing)};
  const auto sniff = [&] {
    for (const MaskKind& kind : std::span(found.paired).first(std::min(sniffed_kinds, found.paired.size()))) {
      if (look_like_masks(kind, &Pair::second, catalog) &&
          !(found.by_content && look_like_masks(kind, &Pair::first, catalog)))
        found.fitting.push_back(kind);
    }
    return !found.fitting.empty();
  };
  if (sniff()) return found;
  if (request.options.layout != "auto" && !found.paired.empty()) return {found.paired, found.paired};
  // One of a few "classes" may hold the masks of another.
  found.by_content = true;
  const std::vector<std::string>& classes = clues.folders.schema.classes;
  for (std::size_t i = 0; classes.size() > 1 && classes.size() < 4 && i < classes.size(); ++i) {
    found.paired = find_mask_kinds(catalog.listing, classes[i]);
    if (sniff()) break;
  }
  return found;
}

std::optional<Finding> read_masks(const Request& request, Clues& clues, Catalog& catalog) {
  if (!request.options.label_field.empty()) return std::nullopt;
  const Found found =
      request.options.labels.empty() ? find_unnamed(request, clues, catalog) : find_named(request, catalog);
  if (found.fitting.empty()) return std::nullopt;
  const MaskKind chosen = choose(found.fitting, request, clues, catalog);

  Labelled labelled{.list_folder = "segmentation"};
  const std::size_t field = catalog.schema.add_own(FieldType::mask);
  for (const auto& [picture, mask] : chosen.masks) {
    labelled.items.push_back({{picture}});
    labelled.items.back().sample.set_file(field, mask);
  }
  Tally unread;
  for (const MaskKind& kind : found.paired) {
    for (const auto& [picture, mask] : kind.masks) {
      labelled.no_samples.push_back(mask);
      const auto own = chosen.masks.find(picture);
      if (own == chosen.masks.end() || own->second != mask) unread.add(catalog.listing.entries[mask].name);
    }
  }
  unread.warn("stored, but not read as a mask unless --labels names it", "file", catalog);
  Finding finding = place_samples(std::move(labelled), clues, catalog);
  finding.sign = example_of(chosen, catalog) + (chosen.masks.size() > 1 ? " and its like" : "");
  finding.weight = Finding::Weight::certain;
  if (clues.has_classes && look_like_masks(chosen, &Pair::first, catalog))
    finding.weight = Finding::Weight::rival;
  if (found.by_content) finding.weight = Finding::Weight::doubtful;
  catalog.description =
      fmt::format("{}{}: {}; EXIF rotation is ignored, as by torchvision", describe_masks(request, catalog),
                  in_splits(catalog), io::count_text(finding.labelled, "image"));
  return finding;
}

}  // namespace

const AnnotatedLayout masks_layout{"masks", read_masks};

}  // namespace lumi_pack::layout
