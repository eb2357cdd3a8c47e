// Pictures with a text file of objects each, as Ultralytics, Roboflow and Darknet keep them.
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "io/messages/text.hpp"
#include "io/threads/parallel.hpp"
#include "layout/common/split_lists.hpp"
#include "layout/common/values.hpp"
#include "layout/layouts.hpp"
#include "layout/read/yolo/paths.hpp"
#include "layout/read/yolo/rows.hpp"
#include "layout/read/yolo/search.hpp"
#include "layout/read/yolo/splits.hpp"

namespace lumi_pack::layout {
namespace {

constexpr std::size_t pictures_per_job = 256;

// What the label files of some pictures add up to.
struct Totals {
  Labels labels;  // Without rows.
  std::uint64_t pictures = 0;
  std::uint64_t backgrounds = 0;
  std::vector<Problem> problems;
  std::vector<std::uint32_t> unusable;

  void add(const Labels& more) {
    labels.objects += more.objects;
    labels.highest_class = std::max(labels.highest_class, more.highest_class);
    labels.polygons |= more.polygons;
    labels.like_poses.add(more.like_poses.first, more.like_poses.count);
    labels.outside.add(more.outside.first, more.outside.count);
    labels.flat.add(more.flat.first, more.flat.count);
    labels.repeats.add(more.repeats.first, more.repeats.count);
  }
};

// Throws TextError, also for a label file that the tree could not list, lest its picture become a background.
Labels labels_of(const std::string& picture, const Catalog& catalog) {
  const std::vector<Problem>& unlisted = catalog.listing.problems;
  const std::optional<std::uint32_t> entry = find_label(FolderView(catalog.listing), picture);
  if (entry) {
    try {
      return read_labels({catalog, *entry, max_label_bytes}, catalog.schema);
    } catch (const TextError&) {
      throw;
    } catch (const Error& error) {
      throw TextError({catalog.listing.entries[*entry].name, error.what()});
    }
  }
  if (unlisted.empty()) return {};
  for (const std::string& label : label_stems(picture)) {
    // The file itself, or a folder above it.
    for (std::string path = label + ".txt"; !path.empty();
         path.resize(std::max<std::size_t>(folder_prefix(path).size(), 1) - 1)) {
      const auto found = std::ranges::lower_bound(unlisted, path, {}, &Problem::file);
      if (found != unlisted.end() && found->file == path) throw TextError(*found);
    }
  }
  return {};
}

// A picture that several splits have is counted once.
Totals read_rows(std::vector<Labelled::Item>& items, const Request& request, const Catalog& catalog) {
  std::vector<const Labelled::Item*> first_of(catalog.listing.entries.size());
  for (const Labelled::Item& item : items) first_of[item.sample.entry] = &item;
  std::vector<Totals> jobs((items.size() + pictures_per_job - 1) / pictures_per_job);
  const auto work = [&](std::size_t job) {
    const std::span<Labelled::Item> rest = std::span(items).subspan(job * pictures_per_job);
    for (Labelled::Item& item : rest.first(std::min(rest.size(), pictures_per_job))) {
      const io::ThinString& picture = catalog.listing.entries[item.sample.entry].name;
      try {
        const Labels labels = labels_of(picture, catalog);
        item.sample.set(catalog.schema.label, encode_rows(labels.rows));
        if (first_of[item.sample.entry] != &item) continue;
        jobs[job].add(labels);
        ++jobs[job].pictures;
        jobs[job].backgrounds += labels.rows.empty();
      } catch (const TextError& error) {
        jobs[job].unusable.push_back(item.sample.entry);
        jobs[job].problems.push_back(
            {error.problem().file, fmt::format("{}; so {} is no sample", error.problem().cause, picture)});
      }
    }
  };
  const archive::TreeOptions& options = request.options.tree;
  io::parallel_for(jobs.size(), options.threads, work, [&] {
    if (options.tick) options.tick(catalog.listing.entries.size());
  });
  Totals totals;
  for (const Totals& job : jobs) {
    totals.add(job.labels);
    totals.pictures += job.pictures;
    totals.backgrounds += job.backgrounds;
    totals.problems.insert(totals.problems.end(), job.problems.begin(), job.problems.end());
    totals.unusable.insert(totals.unusable.end(), job.unusable.begin(), job.unusable.end());
  }
  return totals;
}

// Adds the text files among labels that no picture claims as orphans, of the split that the labels beside
// them have. Returns how many there are.
std::size_t add_orphans(Labelled& labelled, Catalog& catalog) {
  const FolderView top(catalog.listing);
  std::vector<const io::ThinString*> split_of(top.last());
  for (const Labelled::Item& item : labelled.items) split_of[item.sample.entry] = &item.split;
  std::vector<bool> claimed(top.last());
  for (const std::uint32_t entry : catalog.label_files) claimed[entry] = true;
  std::map<std::string_view, const io::ThinString*> label_folders;
  for (const std::uint32_t picture : top.pictures()) {
    const std::optional<std::uint32_t> label = find_label(top, top.path(picture));
    if (!label) continue;
    claimed[*label] = true;
    catalog.label_files.push_back(*label);
    const io::ThinString*& split = label_folders[folder_prefix(top.path(*label))];
    if (split == nullptr) split = split_of[picture];
  }
  const std::size_t before = labelled.orphans.size();
  for (std::uint32_t entry = 0; entry < top.last(); ++entry) {
    const io::ThinString& path = top.path(entry);
    if (claimed[entry] || !may_be_label(path) || is_split_list(path)) continue;
    const auto folder = label_folders.find(folder_prefix(path));
    const Problem problem{
        path, "belongs to no picture; the labels of images/x.jpg are in labels/x.txt or beside it"};
    if (folder == label_folders.end()) {
      if (label_folders.empty() || is_under(path, "labels")) labelled.orphans.push_back({problem});
    } else if (folder->second != nullptr) {
      labelled.orphans.push_back({problem, *folder->second});
    }
  }
  return labelled.orphans.size() - before;
}

// It would give a pack that trains, and learns nothing.
void refuse_poses_as_polygons(const Labels& labels) {
  if (labels.like_poses.count <= 2 || labels.like_poses.count != labels.objects) return;
  throw DataError(labels.like_poses.first +
                  ": seems to have keypoints, as all rows do, which need kpt_shape in the YAML file");
}

std::string_view kind_of(const ObjectsFormat& format) {
  if (format.keypoint_count > 0) return "keypoints";
  return format.polygons ? "polygons" : "boxes";
}

void read_yolo(const Request& request, Catalog& catalog) {
  const YoloSettings settings = choose_settings(request, catalog);
  Schema& schema = catalog.schema = settings.schema;
  schema.layout = yolo_layout.name;
  schema.upright = true;
  schema.add_own(FieldType::objects);
  schema.own().objects = settings.objects;
  schema.classes = yolo_classes(settings, request, catalog);
  Labelled labelled = yolo_pictures(settings, request, catalog);
  const Totals totals = read_rows(labelled.items, request, catalog);
  refuse_poses_as_polygons(totals.labels);
  labelled.unusable = totals.unusable;
  catalog.problems.insert(catalog.problems.end(), totals.problems.begin(), totals.problems.end());
  schema.own().objects.polygons = totals.labels.polygons;
  if (schema.classes.empty()) {
    schema.classes = numbered_yolo_classes(totals.labels.highest_class + 1);
    catalog.warnings.emplace_back(
        "nothing names the classes, so they are class_0 and so on; --classes FILE does");
  }

  if (const auto file = FolderView(catalog.listing).file(settings.file)) catalog.label_files.push_back(*file);
  const std::size_t orphans = add_orphans(labelled, catalog);
  Clues clues(request, catalog.listing);
  (void)place_samples(std::move(labelled), clues, catalog);
  totals.labels.flat.warn("left out, as it has no area", "object", catalog);
  totals.labels.outside.warn("a little outside the picture, and kept", "row", catalog);
  totals.labels.repeats.warn("dropped as the repeat of an earlier row", "row", catalog);
  if (totals.labels.objects == 0) {
    catalog.warnings.emplace_back(
        "no picture has an object; the labels of images/x.jpg are in labels/x.txt or beside it");
  }
  const std::filesystem::path root = source_root(request.source);
  const bool elsewhere =
      is_yolo_settings(request.source) && root != request.source.parent_path() && root != ".";
  catalog.description =
      fmt::format("YOLO {}{}{}: {}, {}, {}, {} without an image", kind_of(schema.own().objects),
                  settings.file.empty() ? "" : fmt::format(" by {}", file_name(settings.file)),
                  elsewhere ? " in " + root.string() : "", io::count_text(totals.pictures, "image"),
                  io::count_text(totals.labels.objects, "object"),
                  io::count_text(totals.backgrounds, "background"), io::count_text(orphans, "label"));
}

}  // namespace

const Layout yolo_layout{"yolo", detect_yolo, read_yolo};

}  // namespace lumi_pack::layout
