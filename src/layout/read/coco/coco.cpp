// JSON files with images, annotations and categories, as COCO, Roboflow and CVAT write them.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "io/messages/naming.hpp"
#include "io/messages/text.hpp"
#include "layout/common/label_files.hpp"
#include "layout/common/name_words.hpp"
#include "layout/common/placing.hpp"
#include "layout/common/text_file.hpp"
#include "layout/common/values.hpp"
#include "layout/read/coco/objects.hpp"
#include "layout/read/drawings/drawings.hpp"
#include "layout/read/table/json_cells.hpp"

namespace lumi_pack::layout {
namespace {

constexpr std::uint32_t no_entry = UINT32_MAX;
constexpr std::size_t id_field = 1;

struct Parsed {
  LabelFile file;
  CocoFile coco;
  std::vector<std::uint32_t> entries;  // Of each of its pictures.
  std::vector<Problem> problems;
  std::vector<Labelled::Orphan> orphans;

  [[nodiscard]] bool has_only_captions() const { return coco.annotations.empty() && !coco.captions.empty(); }
};

bool is_json(std::string_view path) { return extension(path) == "json"; }

// COCO's download has several files for each split. Those of the other tasks are read only if there are no
// instances.
bool is_of_other_task(const LabelFile& file) {
  return std::ranges::any_of(name_words(stem(file.name)), [](const std::string& word) {
    return is_one_of(word, {"keypoints", "panoptic", "stuff", "densepose"});
  });
}

// Its lists may come in any order, and the first may be long.
bool seems_coco(const LabelFile& file, const Catalog& catalog) {
  const std::string head = file.head(catalog);
  const auto has = [&](std::string_view key) { return head.find(key) != std::string::npos; };
  if (head.find('{') >= head.find('[')) return false;
  const bool is_whole = file.entry && head.size() == catalog.listing.entries[*file.entry].size;
  if (is_whole) return has("\"images\"") && (has("\"file_name\"") || has("\"coco_url\""));
  return has("\"images\"") || has("\"annotations\"") || has("\"categories\"") || has("\"licenses\"");
}

std::optional<Parsed> parse(const LabelFile& file, const Request& request, Clues& clues,
                            const Catalog& catalog) {
  const auto stream = [&](const io::Sink& sink) {
    file.stream(catalog, max_coco_bytes, [&](io::ByteSpan piece) {
      if (const archive::Tick& tick = request.options.tree.tick) tick(catalog.listing.entries.size());
      sink(piece);
    });
  };
  std::optional<CocoFile> coco;
  try {
    coco = parse_coco(stream);
  } catch (const DataError& error) {
    throw DataError(fmt::format("{}: {}", file.name, io::cause_of(error, file.name)));
  }
  if (!coco) return std::nullopt;
  Parsed parsed{file, std::move(*coco)};
  // An id that is no number has a negative hash.
  std::ranges::stable_sort(parsed.coco.pictures, {}, [](const CocoFile::Picture& picture) {
    return std::pair(picture.text_id.empty() ? picture.id : std::max<std::int64_t>(picture.id, -1),
                     std::string_view(picture.text_id));
  });
  for (const CocoFile::Picture& picture : parsed.coco.pictures) {
    const PictureFinder::Match match = clues.pictures().find(picture.name, file.home(), file.split());
    parsed.entries.push_back(match.entry.value_or(no_entry));
    if (match.entry) continue;
    const Problem problem{file.name, fmt::format("{} {}", excerpt(picture.name), match.fault)};
    is_absent(match) ? parsed.orphans.push_back({problem, std::string(file.split())})
                     : parsed.problems.push_back(problem);
  }
  return parsed;
}

std::vector<Parsed> parse_all(const Request& request, Clues& clues, Catalog& catalog) {
  std::vector<LabelFile> files = find_label_files(request, clues, catalog, is_json);
  std::erase_if(files, [&](const LabelFile& file) { return !seems_coco(file, catalog); });
  const bool has_instances = std::ranges::any_of(
      files, [](const LabelFile& file) { return file_name(file.name).starts_with("instances"); });
  std::vector<Parsed> all;
  Tally passed;
  for (const LabelFile& file : files) {
    if (has_instances && is_of_other_task(file)) {
      passed.add(file.name);
    } else if (std::optional<Parsed> parsed = parse(file, request, clues, catalog)) {
      all.push_back(std::move(*parsed));
    }
  }
  // Panoptic labels lie in pictures of their own.
  const auto is_panoptic = [](const Parsed& parsed) { return parsed.coco.is_panoptic; };
  if (!all.empty() && std::ranges::all_of(all, is_panoptic)) {
    throw DataError(
        all[0].file.name +
        ": has COCO's panoptic segments, which are not read; convert them to its detection format");
  }
  for (const Parsed& parsed : all) {
    if (is_panoptic(parsed)) passed.add(parsed.file.name);
  }
  std::erase_if(all, is_panoptic);
  passed.warn("stored but not read, as it is for another task", "file", catalog);
  return all;
}

// The captions of each picture that has any, as JSON lists.
std::unordered_map<std::uint32_t, std::string> gather_captions(const std::vector<Parsed>& all,
                                                               Catalog& catalog) {
  std::unordered_map<std::uint32_t, std::string> lists;
  for (const Parsed& parsed : all) {
    std::unordered_map<std::int64_t, std::vector<Cell>> by_id;
    for (const auto& [id, caption] : parsed.coco.captions) by_id[id].push_back({caption, Cell::Kind::string});
    for (std::size_t i = 0; i < parsed.entries.size() && !by_id.empty(); ++i) {
      const auto found = by_id.find(parsed.coco.pictures[i].id);
      if (found != by_id.end()) lists.try_emplace(parsed.entries[i], list_of(found->second).text);
    }
    if (!by_id.empty() && parsed.file.entry) catalog.label_files.push_back(*parsed.file.entry);
  }
  return lists;
}

void keep_chosen(std::vector<Parsed>& all, const Request& request, Catalog& catalog) {
  if (!std::ranges::all_of(all, &Parsed::has_only_captions))
    std::erase_if(all, std::mem_fn(&Parsed::has_only_captions));
  std::vector<Claim> claims;
  for (const Parsed& parsed : all) {
    claims.push_back({&parsed.file, !parsed.coco.annotations.empty(), parsed.entries});
    std::erase(claims.back().pictures, no_entry);
  }
  const std::vector<bool> chosen = settle_claims(claims, request, catalog);
  for (std::size_t i = all.size(); i-- > 0;) {
    if (!chosen[i]) all.erase(all.begin() + i);
  }
}

// What the files have added so far.
struct CocoTotals {
  std::uint64_t objects = 0;
  Tally without_area;
  bool may_be_shares = true;
  bool has_fractions = false;

  void add(const Objects& added) {
    objects += added.labels.size();
    for (const Corners& box : added.boxes) {
      may_be_shares &= layout::may_be_shares(box);
      has_fractions |= box[2] != std::floor(box[2]);
    }
  }
};

using ByPicture = std::unordered_map<std::int64_t, std::vector<const CocoFile::Annotation*>>;

ByPicture annotations_by_picture(const Parsed& parsed, Catalog& catalog) {
  ByPicture by_id;
  for (const CocoFile::Picture& picture : parsed.coco.pictures) by_id.try_emplace(picture.id);
  Tally unlisted;

  for (const CocoFile::Annotation& annotation : parsed.coco.annotations) {
    const auto name = [&] { return fmt::format("{} in {}", annotation.id, parsed.file.name); };
    const auto found = by_id.find(annotation.image_id);
    found == by_id.end() ? unlisted.add(name()) : found->second.push_back(&annotation);
  }
  if (unlisted.count > 0) {
    catalog.problems.push_back(
        {parsed.file.name, fmt::format("lists no image for {}, such as {}",
                                       io::count_text(unlisted.count, "annotation"), unlisted.first)});
  }
  return by_id;
}

void add_pictures(const Parsed& parsed, const CocoClasses& classes, CocoTotals& totals, Labelled& labelled,
                  Catalog& catalog) {
  const CocoFile& coco = parsed.coco;
  const Schema& schema = catalog.schema;
  const bool has_objects = schema.label_is(FieldType::objects);
  const ByPicture by_id = annotations_by_picture(parsed, catalog);
  std::unordered_map<std::int64_t, int> id_counts;
  std::unordered_map<std::uint32_t, int> entry_counts;
  for (std::size_t i = 0; i < coco.pictures.size(); ++i) {
    ++id_counts[coco.pictures[i].id];
    ++entry_counts[parsed.entries[i]];
  }

  for (std::size_t i = 0; i < coco.pictures.size(); ++i) {
    const CocoFile::Picture& picture = coco.pictures[i];
    if (parsed.entries[i] == no_entry) continue;
    const std::string id = picture.text_id.empty() ? std::to_string(picture.id) : picture.text_id;
    Objects objects{.image_id = std::max<std::int64_t>(picture.id, -1)};
    if (schema.fields[id_field].type == FieldType::text) objects.text_id = id;
    std::vector<sample::RunLengths> masks;
    const CocoFile::Annotation* current = nullptr;
    try {
      if (id_counts[picture.id] > 1 || entry_counts[parsed.entries[i]] > 1)
        throw DataError("shares its id or its file with another");
      for (const CocoFile::Annotation* annotation : by_id.at(picture.id)) {
        current = annotation;
        if (!has_objects) continue;
        if (add_coco_object(*annotation, picture, classes, objects)) {
          masks.push_back(annotation->mask);
        } else {
          totals.without_area.add(fmt::format("{} in {}", annotation->id, parsed.file.name));
        }
      }
    } catch (const DataError& error) {
      const std::string place =
          current != nullptr ? fmt::format("the annotation {}", current->id) : "the image " + id;
      catalog.problems.push_back(
          {parsed.file.name, fmt::format("{} {}; so {} is no sample", place, error.what(), picture.name)});
      labelled.unusable.push_back(parsed.entries[i]);
      continue;
    }
    Sample sample{parsed.entries[i]};
    sample.set(id_field,
               schema.fields[id_field].type == FieldType::text ? id : number_value(objects.image_id));
    if (has_objects)
      sample.set(schema.label,
                 encode_objects(objects, {picture.width, picture.height}, schema.own().objects, masks));
    labelled.items.push_back({std::move(sample), std::string(parsed.file.split())});
    totals.add(objects);
  }
}

bool has_text_ids(const Parsed& parsed) {
  return !std::ranges::all_of(parsed.coco.pictures, &std::string::empty, &CocoFile::Picture::text_id);
}

std::optional<Finding> read_coco(const Request& request, Clues& clues, Catalog& catalog) {
  std::vector<Parsed> all = parse_all(request, clues, catalog);
  if (all.empty()) return std::nullopt;
  const auto captions = gather_captions(all, catalog);
  keep_chosen(all, request, catalog);

  Schema& schema = catalog.schema;
  schema.add({"image_id", std::ranges::any_of(all, has_text_ids) ? FieldType::text : FieldType::int64});
  const std::size_t captions_field = captions.empty() ? 0 : schema.add({"captions", FieldType::json});
  if (std::ranges::all_of(all, &Parsed::has_only_captions)) schema.label = captions_field;
  if (!request.options.label_field.empty()) schema.label = schema.place(request.options.label_field);
  std::vector<const CocoFile*> files;
  std::ranges::transform(all, std::back_inserter(files), [](const Parsed& parsed) { return &parsed.coco; });
  const std::vector<CocoClasses> classes =
      schema.label == 0 ? describe_coco(files, request, catalog) : std::vector<CocoClasses>(1);

  Labelled labelled;
  CocoTotals totals;
  for (std::size_t i = 0; i < all.size(); ++i) {
    std::ranges::move(all[i].problems, std::back_inserter(catalog.problems));
    if (all[i].file.entry) catalog.label_files.push_back(*all[i].file.entry);
    std::ranges::move(all[i].orphans, std::back_inserter(labelled.orphans));
    add_pictures(all[i], classes[classes.size() == 1 ? 0 : i], totals, labelled, catalog);
    all[i].coco = {};
  }
  totals.without_area.warn("left out, as it has no area", "annotation", catalog);
  if (totals.may_be_shares && totals.has_fractions)
    throw DataError(all[0].file.name +
                    ": has boxes in shares of the picture's size, but COCO's are in pixels");
  for (Labelled::Item& item : labelled.items) {
    if (const auto found = captions.find(item.sample.entry); found != captions.end())
      item.sample.set(captions_field, found->second);
  }
  Finding finding = place_samples(std::move(labelled), clues, catalog);
  finding.sign = all[0].file.name;
  if (totals.objects == 0 && clues.has_classes) finding.weight = Finding::Weight::adds_fields;
  catalog.description =
      fmt::format("COCO {} by {}{}: {}, {}; EXIF rotation is {}", schema.fields[schema.label].name,
                  file_name(finding.sign), in_splits(catalog), io::count_text(finding.labelled, "image"),
                  io::count_text(totals.objects, "object"),
                  schema.upright ? "applied, as by CVAT" : "ignored, as by pycocotools");
  return finding;
}

}  // namespace

const AnnotatedLayout coco_layout{"coco", read_coco};

}  // namespace lumi_pack::layout
