// Pictures with a text file of objects each, as Ultralytics, Roboflow and Darknet keep them.
#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "io/messages/text.hpp"
#include "io/threads/parallel.hpp"
#include "layout/common/values.hpp"
#include "layout/layouts.hpp"
#include "layout/read/yolo/paths.hpp"
#include "layout/read/yolo/rows.hpp"
#include "layout/read/yolo/search.hpp"
#include "layout/read/yolo/splits.hpp"

namespace lumi_pack::layout {
namespace {

constexpr std::size_t pictures_per_job = 256;
constexpr std::int32_t unreadable = -2;  // Marks a sample until it is removed.

// What the label files of some pictures add up to.
struct Totals {
  Labels labels;  // Without rows.
  std::uint64_t pictures = 0;
  std::uint64_t backgrounds = 0;
  std::vector<Problem> problems;

  void add(const Labels& more) {
    labels.objects += more.objects;
    labels.highest_class = std::max(labels.highest_class, more.highest_class);
    labels.polygons |= more.polygons;
    labels.like_poses.add(more.like_poses.first, more.like_poses.count);
    labels.outside.add(more.outside.first, more.outside.count);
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

// `counted` has the pictures of earlier splits, which the totals hold already.
void read_rows(Split& split, const std::vector<bool>& counted, const Request& request, const Catalog& catalog,
               Totals& totals) {
  std::vector<Totals> jobs((split.samples.size() + pictures_per_job - 1) / pictures_per_job);
  const auto work = [&](std::size_t job) {
    const std::span<Sample> rest = std::span(split.samples).subspan(job * pictures_per_job);
    for (Sample& sample : rest.first(std::min(rest.size(), pictures_per_job))) {
      const std::string& picture = catalog.listing.entries[sample.entry].name;
      try {
        Labels labels = labels_of(picture, catalog);
        sample.set(catalog.schema.label, encode_rows(labels.rows));
        if (counted[sample.entry]) continue;
        jobs[job].add(labels);
        ++jobs[job].pictures;
        jobs[job].backgrounds += labels.rows.empty();
      } catch (const TextError& error) {
        sample.label = unreadable;
        jobs[job].problems.push_back(
            {error.problem().file, fmt::format("{}; so {} is no sample", error.problem().cause, picture)});
      }
    }
  };
  const archive::TreeOptions& options = request.options.tree;
  io::parallel_for(jobs.size(), options.threads, work, [&] {
    if (options.tick) options.tick(catalog.listing.entries.size());
  });
  for (const Totals& job : jobs) {
    totals.add(job.labels);
    totals.pictures += job.pictures;
    totals.backgrounds += job.backgrounds;
    totals.problems.insert(totals.problems.end(), job.problems.begin(), job.problems.end());
  }
}

// The text files among labels that no picture claims. The others are added to `read`.
Tally labels_without_picture(const FolderView& top, std::vector<std::uint32_t>& read) {
  std::vector<bool> claimed(top.last());
  std::set<std::string_view> label_folders;
  for (const std::uint32_t picture : top.pictures()) {
    const std::optional<std::uint32_t> label = find_label(top, top.path(picture));
    if (!label) continue;
    claimed[*label] = true;
    read.push_back(*label);
    label_folders.insert(folder_prefix(top.path(*label)));
  }
  Tally orphans;
  for (std::uint32_t entry = 0; entry < top.last(); ++entry) {
    const std::string& path = top.path(entry);
    if (claimed[entry] || !may_be_label(path)) continue;
    if (label_folders.empty() || is_under(path, "labels") || label_folders.contains(folder_prefix(path)))
      orphans.add(path);
  }
  return orphans;
}

// Both faults would give a pack that trains, and learns nothing.
void require_sense(const Totals& totals, const Tally& orphans, const Request& request) {
  const Tally& poses = totals.labels.like_poses;
  if (poses.count > 2 && poses.count == totals.labels.objects) {
    throw DataError(poses.first +
                    ": seems to have keypoints, as all rows do, which need kpt_shape in the YAML file");
  }
  const std::uint64_t labelled = totals.pictures - totals.backgrounds + totals.problems.size();
  if (10 * labelled >= totals.pictures || 2 * orphans.count < totals.pictures) return;
  throw DataError(fmt::format(
      "{}: only {} of its {} have objects, and {} belong to none, such as {}; the labels of "
      "images/x.jpg are in labels/x.txt or beside it",
      request.source.string(), io::count_text(labelled), io::count_text(totals.pictures, "picture"),
      io::count_text(orphans.count, "label file"), orphans.first));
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
  add_yolo_splits(settings, request, catalog);
  warn_of_other_pictures(catalog);

  Totals totals;
  std::vector<bool> counted(catalog.listing.entries.size());
  for (Split& split : catalog.splits) {
    read_rows(split, counted, request, catalog, totals);
    for (const Sample& sample : split.samples) counted[sample.entry] = true;
    split.unusable =
        std::erase_if(split.samples, [](const Sample& sample) { return sample.label == unreadable; });
  }
  catalog.problems.insert(catalog.problems.end(), totals.problems.begin(), totals.problems.end());
  schema.own().objects.polygons = totals.labels.polygons;
  if (schema.classes.empty()) {
    schema.classes = numbered_yolo_classes(totals.labels.highest_class + 1);
    catalog.warnings.emplace_back(
        "nothing names the classes, so they are class_0 and so on; --classes FILE does");
  }

  const Tally orphans = labels_without_picture(FolderView(catalog.listing), catalog.label_files);
  if (const auto file = FolderView(catalog.listing).file(settings.file)) catalog.label_files.push_back(*file);
  try {
    require_sense(totals, orphans, request);
  } catch (const DataError& error) {
    if (!request.options.in_place) throw;
    catalog.doubt = error.what();
  }
  orphans.warn("without an image", "label file", catalog);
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
                  io::count_text(totals.backgrounds, "background"), io::count_text(orphans.count, "label"));
}

}  // namespace

const Layout yolo_layout{"yolo", detect_yolo, read_yolo};

}  // namespace lumi_pack::layout
