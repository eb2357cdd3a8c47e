// Decides how a source is read. YOLO, ImageNet, IDX and HDF5 show themselves by their names. Any other source
// is read as class folders, and then on trial by each layout that finds files of its kind. One that labels
// most of the pictures wins where the folders are no classes, and is a question for the user where they are.
// One that labels few has read a stray file if there are class folders, and is an error if there are none.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <exception>
#include <utility>

#include "io/messages/text.hpp"
#include "layout/annotated.hpp"
#include "layout/read/class_folders/class_folders.hpp"
#include "layout/read/yolo/settings.hpp"

namespace lumi_pack::layout {
namespace {

using enum Finding::Weight;

constexpr std::array named_layouts{&folders_layout, &imagenet_layout, &yolo_layout, &idx_layout,
                                   &hdf5_layout};
constexpr std::array annotated_layouts{&coco_layout,         &voc_layout,      &labelme_layout, &cvat_layout,
                                       &label_studio_layout, &captions_layout, &kitti_layout,   &masks_layout,
                                       &webdataset_layout,   &table_layout};

struct Trial {
  std::string_view layout;
  Finding finding;
  Catalog reading;
};

[[noreturn]] void ask(const Request& request, std::string_view one, std::string_view one_sign,
                      std::string_view other, std::string_view other_sign = "its folders of pictures") {
  throw UsageError(
      fmt::format("{0}: can be read as {1}, because of {2}, or as {3}, because of {4}; "
                  "--layout {1} or --layout {3} decides",
                  request.source.string(), one, one_sign, other, other_sign));
}

// Exchanges all but the tree and the listing.
void swap_readings(Catalog& a, Catalog& b) {
  std::swap(a, b);
  std::swap(a.tree, b.tree);
  std::swap(a.listing, b.listing);
}

// What `read` makes of the source, with `catalog` left as it was.
template <class Read>
Catalog on_trial(std::string_view layout, Catalog& catalog, Read read) {
  Catalog other{.schema = {std::string(layout)}, .warnings = catalog.warnings};
  swap_readings(catalog, other);
  try {
    read();
  } catch (...) {
    swap_readings(catalog, other);
    throw;
  }
  swap_readings(catalog, other);
  return other;
}

std::string shortfall(const Finding& finding) {
  return fmt::format("{} labels {} of the {}", finding.sign, io::count_text(finding.labelled),
                     io::count_text(finding.pictures, "picture"));
}

[[noreturn]] void refuse_unlabelled(const Request& request, const Trial& trial) {
  const std::vector<Problem>& problems = trial.reading.problems;
  throw UsageError(
      fmt::format("{}: when read as {}, {}{}; mend that, or pack without these labels by --layout folders",
                  request.source.string(), trial.layout, shortfall(trial.finding),
                  problems.empty() ? "" : fmt::format(" ({}: {})", problems[0].file, problems[0].cause)));
}

const Layout* detect(const Request& request, const Catalog& catalog) {
  if (is_yolo_settings(request.source)) return &yolo_layout;
  const Layout* found = nullptr;
  Evidence first;
  for (const Layout* layout : named_layouts) {
    const std::optional<Evidence> evidence = layout->detect(request, catalog);
    if (!evidence) continue;
    if (found != nullptr) ask(request, found->name, first.sign, layout->name, evidence->sign);
    found = layout;
    first = *evidence;
  }
  if (first.or_folders) ask(request, found->name, first.sign, folders_layout.name);
  return found;
}

class Chooser {
 public:
  Chooser(const Request& request, Catalog& catalog)
      : request_(request), catalog_(catalog), clues_(catalog.listing) {
    try {
      const bool names_folders = request.options.layout == "auto";
      const Request own{request.source, request.options,
                        names_folders ? request.classes : std::vector<std::string>()};
      clues_.folders = on_trial(folders_layout.name, catalog, [&] { read_folders_with_care(own, catalog); });
      clues_.has_classes = has_real_classes(clues_.folders);
    } catch (const Error&) {
      folders_error_ = std::current_exception();
    }
  }

  // With --layout, --labels or --label-field, the folders are no rival.
  void read_as_told() {
    const LayoutOptions& options = request_.options;
    for (const AnnotatedLayout* layout : annotated_layouts) {
      if (options.layout == "auto" || options.layout == layout->name) attempt(*layout);
    }
    if (trials_.empty()) {
      throw UsageError(fmt::format(
          "{}: has no {} for{} to read", request_.source.string(),
          options.labels.empty() ? "annotations" : "picture that " + options.labels.string() + " labels,",
          options.flags()));
    }
    Trial& trial = best();
    const Finding& found = trial.finding;
    if (found.labelled == 0 ||
        10 * found.labelled < std::min(found.pictures, found.labelled + found.unmatched))
      refuse_unlabelled(request_, trial);
    adopt(trial.reading);
  }

  // Returns false if no annotations explain the source.
  bool read_annotations() {
    if (std::ranges::none_of(catalog_.listing.entries, may_be_picture, &archive::Entry::name)) return false;
    for (const AnnotatedLayout* layout : annotated_layouts) {
      try {
        attempt(*layout);
      } catch (const Error& error) {
        if (!clues_.has_classes) failure_ = failure_ ? failure_ : std::current_exception();
        notes_.push_back(fmt::format("passed over {}", error.what()));
      }
    }
    std::optional<Trial> failed;
    std::erase_if(trials_, [&](Trial& trial) {
      const Finding& found = trial.finding;
      const bool has_folders = clues_.has_classes || (found.weight == adds_fields && folders_error_);
      const bool needs_most = has_folders || found.weight == adds_fields || found.weight == doubtful;
      const bool enough = found.labelled > 0 && (needs_most ? 2 : 10) * found.labelled >= found.pictures;
      if (enough && !(has_folders && found.weight == adds_fields)) return false;
      note_unread(trial);
      if (!needs_most && !failed) failed = std::move(trial);
      return true;
    });
    const auto is_weak = [](const Trial& trial) { return trial.finding.weight == adds_fields; };
    if (std::ranges::all_of(trials_, is_weak) && failure_) std::rethrow_exception(failure_);
    if (std::ranges::all_of(trials_, is_weak) && failed) refuse_unlabelled(request_, *failed);
    if (trials_.empty()) return false;
    Trial& trial = best();
    if (trial.finding.weight == doubtful || (trial.finding.weight == rival && clues_.has_classes))
      ask(request_, trial.layout, trial.finding.sign, folders_layout.name);
    adopt(trial.reading);
    return true;
  }

  void read_folders() {
    if (folders_error_) std::rethrow_exception(folders_error_);
    const bool noted = !notes_.empty();
    adopt(clues_.folders);
    if (request_.classes.empty()) require_explained(request_, noted, clues_, catalog_);
  }

 private:
  void attempt(const AnnotatedLayout& layout) {
    std::optional<Finding> finding;
    Catalog reading =
        on_trial(layout.name, catalog_, [&] { finding = layout.read(request_, clues_, catalog_); });
    if (finding && finding->weight == agrees) finding->weight = adds_fields;
    if (finding) trials_.push_back({layout.name, *finding, std::move(reading)});
  }

  void note_unread(const Trial& trial) {
    notes_.push_back(
        fmt::format("stored but not read: {}; --layout {} reads it", shortfall(trial.finding), trial.layout));
  }

  // Another that has labels of its own for half as many pictures is as good a reading.
  Trial& best() {
    const auto has_labels = [](const Trial& trial) {
      return trial.finding.weight == rival || trial.finding.weight == certain;
    };
    Trial& first = *std::ranges::max_element(trials_, {}, [&](const Trial& trial) {
      return std::pair(has_labels(trial), trial.finding.labelled);
    });
    for (const Trial& other : trials_) {
      if (&other == &first) continue;
      if (has_labels(other) && 2 * other.finding.labelled >= first.finding.labelled)
        ask(request_, first.layout, first.finding.sign, other.layout, other.finding.sign);
      note_unread(other);
    }
    return first;
  }

  void adopt(Catalog& reading) {
    swap_readings(catalog_, reading);
    std::ranges::move(notes_, std::back_inserter(catalog_.warnings));
  }

  const Request& request_;
  Catalog& catalog_;
  Clues clues_;
  std::exception_ptr folders_error_;
  std::exception_ptr failure_;  // Of the first annotations that cannot be read.
  std::vector<Trial> trials_;
  std::vector<std::string> notes_;
};

bool has_objects(const Catalog& catalog) {
  return std::ranges::any_of(catalog.splits, [](const Split& split) {
    return std::ranges::any_of(split.samples, [](const Sample& sample) { return !sample.values.empty(); });
  });
}

void read_named(const Layout& layout, const Request& request, Catalog& catalog) {
  catalog.schema.layout = layout.name;
  layout.read(request, catalog);
}

void read_unaided(const Request& request, Catalog& catalog) {
  const Layout* layout = detect(request, catalog);
  if (layout == nullptr) {
    Chooser chooser(request, catalog);
    if (!chooser.read_annotations()) chooser.read_folders();
  } else if (layout != &yolo_layout || is_yolo_settings(request.source)) {
    read_named(*layout, request, catalog);
  } else {
    // A YAML file may have been put beside annotations that nobody has converted yet.
    Catalog yolo = on_trial(layout->name, catalog, [&] { layout->read(request, catalog); });
    if (has_objects(yolo) || !Chooser(request, catalog).read_annotations()) swap_readings(catalog, yolo);
  }
}

}  // namespace

void check_layout_name(std::string_view name) {
  std::vector<std::string> choices{"auto"};
  for (const Layout* layout : named_layouts) choices.emplace_back(layout->name);
  for (const AnnotatedLayout* layout : annotated_layouts) choices.emplace_back(layout->name);
  if (std::ranges::count(choices, name) == 0) throw UsageError(io::unknown_choice("layout", name, choices));
}

void choose_and_read(const Request& request, Catalog& catalog) {
  const LayoutOptions& options = request.options;
  const bool names_labels = !options.labels.empty() || !options.label_field.empty();
  if (const auto named = std::ranges::find(named_layouts, options.layout, &Layout::name);
      named != named_layouts.end()) {
    if (names_labels)
      throw UsageError(fmt::format("--layout {} takes neither --labels nor --label-field", options.layout));
    return read_named(**named, request, catalog);
  }
  if (options.layout != "auto" || names_labels) return Chooser(request, catalog).read_as_told();
  if (!options.in_place) return read_unaided(request, catalog);
  try {
    Catalog reading = on_trial("", catalog, [&] { read_unaided(request, catalog); });
    swap_readings(catalog, reading);
  } catch (const Error& error) {
    // Programs that opened this archive before there were other readings go on as they did.
    const Layout* layout = detect(request, catalog);
    read_named(layout != nullptr ? *layout : folders_layout, request, catalog);
    catalog.doubt = fmt::format("{}. It is read as {} here, and Dataset(layout=) chooses", error.what(),
                                catalog.schema.layout);
  }
}

}  // namespace lumi_pack::layout
