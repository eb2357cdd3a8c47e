// JSON files with images, annotations and categories, as COCO, Roboflow and CVAT write them.
#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>

#include "io/messages/naming.hpp"
#include "io/messages/text.hpp"
#include "layout/common/label_files.hpp"
#include "layout/common/name_words.hpp"
#include "layout/common/placing.hpp"
#include "layout/common/text_file.hpp"
#include "layout/common/values.hpp"
#include "layout/read/coco/objects.hpp"
#include "layout/read/table/json_cells.hpp"

namespace lumi_pack::layout {
namespace {

constexpr std::uint32_t no_entry = UINT32_MAX;

struct Parsed {
  LabelFile file;
  CocoFile coco;
  std::vector<std::uint32_t> entries;  // Of each of its pictures.
  std::vector<Problem> problems;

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

bool seems_coco(const LabelFile& file, const Catalog& catalog) {
  const std::string head = file.head(catalog);
  const auto has = [&](std::string_view key) { return head.find(key) != std::string::npos; };
  return head.find('{') < head.find('[') &&
         ((has("\"images\"") && (has("\"file_name\"") || has("\"coco_url\""))) ||
          (has("\"annotations\"") && has("\"image_id\"")) ||
          (has("\"categories\"") && has("\"supercategory\"")));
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
  std::ranges::stable_sort(parsed.coco.pictures, {}, &CocoFile::Picture::id);
  for (const CocoFile::Picture& picture : parsed.coco.pictures) {
    const PictureFinder::Match match = clues.pictures().find(picture.name, file.home(), file.split());
    parsed.entries.push_back(match.entry.value_or(no_entry));
    if (!match.entry)
      parsed.problems.push_back({file.name, fmt::format("{} {}", excerpt(picture.name), match.fault)});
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
  passed.warn("stored, but read only if --labels names it", "file", catalog);
  // A file for a split that was not downloaded is no fault of its pictures'.
  const auto finds_none = [](const Parsed& parsed) {
    return parsed.problems.size() == parsed.entries.size();
  };
  if (std::ranges::all_of(all, finds_none)) return all;
  Tally idle;
  std::erase_if(
      all, [&](const Parsed& parsed) { return finds_none(parsed) && (idle.add(parsed.file.name), true); });
  idle.warn("passed over, as the source has none of its pictures", "file", catalog);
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

// Returns how many objects it has added.
std::uint64_t add_pictures(const Parsed& parsed, const CocoClasses& classes, Labelled& labelled,
                           Catalog& catalog) {
  const CocoFile& coco = parsed.coco;
  std::unordered_map<std::int64_t, std::vector<const CocoFile::Annotation*>> by_id;
  std::unordered_map<std::int64_t, int> id_counts;
  std::unordered_map<std::uint32_t, int> entry_counts;
  for (std::size_t i = 0; i < coco.pictures.size(); ++i)
    ++id_counts[coco.pictures[i].id], ++entry_counts[parsed.entries[i]];
  Tally orphans;
  Tally run_lengths;
  for (const CocoFile::Annotation& annotation : coco.annotations) {
    id_counts.contains(annotation.image_id)
        ? by_id[annotation.image_id].push_back(&annotation)
        : orphans.add(fmt::format("{} in {}", annotation.id, parsed.file.name));
    if (annotation.has_run_lengths && !annotation.is_crowd)
      run_lengths.add(fmt::format("{} in {}", annotation.id, parsed.file.name));
  }
  if (!orphans.first.empty())
    catalog.problems.push_back(
        {parsed.file.name, fmt::format("lists no image for {}, such as {}",
                                       io::count_text(orphans.count, "annotation"), orphans.first)});
  run_lengths.warn("kept as a box without an outline, as its mask is given as run lengths", "annotation",
                   catalog);

  std::uint64_t count = 0;
  for (std::size_t i = 0; i < coco.pictures.size(); ++i) {
    const CocoFile::Picture& picture = coco.pictures[i];
    if (parsed.entries[i] == no_entry) continue;
    Objects objects{.image_id = std::max<std::int64_t>(picture.id, -1)};
    std::string place = fmt::format("the image {}", picture.id);
    try {
      if (id_counts[picture.id] > 1 || entry_counts[parsed.entries[i]] > 1)
        throw DataError("shares its id or its file with another");
      for (const CocoFile::Annotation* annotation : by_id[picture.id]) {
        place = fmt::format("the annotation {}", annotation->id);
        if (catalog.schema.label_is(FieldType::objects)) add_coco_object(*annotation, classes, objects);
      }
    } catch (const DataError& error) {
      catalog.problems.push_back(
          {parsed.file.name, fmt::format("{} {}; so {} is no sample", place, error.what(), picture.name)});
      labelled.unusable.push_back(parsed.entries[i]);
      continue;
    }
    Sample sample{parsed.entries[i]};
    sample.set(1, number_value(objects.image_id));
    if (catalog.schema.label_is(FieldType::objects)) {
      sample.set(catalog.schema.label,
                 encode_objects(objects, {picture.width, picture.height}, catalog.schema.own().objects));
    }
    labelled.items.push_back({std::move(sample), std::string(parsed.file.split())});
    count += objects.labels.size();
  }
  return count;
}

std::optional<Finding> read_coco(const Request& request, Clues& clues, Catalog& catalog) {
  std::vector<Parsed> all = parse_all(request, clues, catalog);
  if (all.empty()) return std::nullopt;
  const auto captions = gather_captions(all, catalog);
  keep_chosen(all, request, catalog);

  Schema& schema = catalog.schema;
  schema.add({"image_id", FieldType::int64});
  const std::size_t captions_field = captions.empty() ? 0 : schema.add({"captions", FieldType::json});
  if (std::ranges::all_of(all, &Parsed::has_only_captions)) schema.label = captions_field;
  if (!request.options.label_field.empty()) schema.label = schema.place(request.options.label_field);
  std::vector<const CocoFile*> files;
  std::ranges::transform(all, std::back_inserter(files), [](const Parsed& parsed) { return &parsed.coco; });
  const std::vector<CocoClasses> classes =
      schema.label == 0 ? describe_coco(files, request, catalog) : std::vector<CocoClasses>(all.size());

  Labelled labelled;
  std::uint64_t objects = 0;
  for (std::size_t i = 0; i < all.size(); ++i) {
    std::ranges::move(all[i].problems, std::back_inserter(catalog.problems));
    if (all[i].file.entry) catalog.label_files.push_back(*all[i].file.entry);
    objects += add_pictures(all[i], classes[i], labelled, catalog);
    all[i].coco = {};
  }
  for (Labelled::Item& item : labelled.items) {
    if (const auto found = captions.find(item.sample.entry); found != captions.end())
      item.sample.set(captions_field, found->second);
  }
  Finding finding = place_samples(std::move(labelled), clues, catalog);
  finding.sign = all[0].file.name;
  if (objects == 0 && clues.has_classes) finding.weight = Finding::Weight::adds_fields;
  catalog.description =
      fmt::format("COCO {} by {}{}: {}, {}; EXIF rotation is {}", schema.fields[schema.label].name,
                  file_name(finding.sign), in_splits(catalog), io::count_text(finding.labelled, "image"),
                  io::count_text(objects, "object"),
                  schema.upright ? "applied, as by CVAT" : "ignored, as by pycocotools");
  return finding;
}

}  // namespace

const AnnotatedLayout coco_layout{"coco", read_coco};

}  // namespace lumi_pack::layout
