#include "layout/propose/trials.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "io/messages/text.hpp"
#include "layout/common/classes.hpp"
#include "layout/common/label_files.hpp"
#include "layout/common/name_words.hpp"
#include "layout/common/placing.hpp"
#include "layout/common/text_file.hpp"
#include "layout/propose/doubts.hpp"
#include "layout/propose/pairings.hpp"
#include "layout/question.hpp"
#include "layout/read/description/read.hpp"

namespace lumi_pack::layout {
namespace {

// Exchanges all but the tree and the listing.
void swap_readings(Catalog& a, Catalog& b) {
  std::swap(a, b);
  std::swap(a.tree, b.tree);
  std::swap(a.listing, b.listing);
}

// Places365 lists a class as "/a/alley 4".
std::string class_as_path(std::string_view line) {
  if (!line.starts_with('/')) return std::string(line);
  if (is_digits(line.substr(line.rfind(' ') + 1))) line = trimmed(line.substr(0, line.rfind(' ')));
  return std::string(line.substr(1));
}

bool has_own_labels(const Trial& trial) {
  return trial.finding.weight == Finding::Weight::rival || trial.finding.weight == Finding::Weight::certain;
}

}  // namespace

Trials::Trials(const Request& request, Catalog& catalog)
    : request_(request), catalog_(catalog), clues_(request, catalog.listing) {}

template <class Read>
Trial Trials::on_trial(std::string_view layout, const LayoutOptions& options, Clues& clues, Read read) {
  Trial trial{std::string(layout), {}, {.schema = {std::string(layout)}, .warnings = catalog_.warnings}};
  clues.request = {request_.source, options,
                   options.classes.empty() ? std::vector<std::string>() : request_.classes};
  swap_readings(catalog_, trial.reading);
  try {
    trial.finding = read(clues.request);
  } catch (...) {
    swap_readings(catalog_, trial.reading);
    throw;
  }
  swap_readings(catalog_, trial.reading);
  return trial;
}

void Trials::adopt(Catalog& reading) { swap_readings(catalog_, reading); }

Trial Trials::as_described(const Match& match, const LayoutOptions& options) {
  Trial trial = on_trial("match", options, clues_, [&](const Request& request) {
    return read_description(match, {}, request, clues_, catalog_);
  });
  Schema& schema = trial.reading.schema;
  if (schema.own().type == FieldType::mask) trial.layout = schema.layout = masks_layout_name;
  return trial;
}

// With --classes, the classes are the folders at whatever depth has the listed names.
Trial Trials::as_folders(const LayoutOptions& options, ClassFolders& described) {
  const auto read = [&](const Match& match, const std::vector<std::string>& idle_classes) {
    return on_trial(folders_layout_name, options, clues_, [&](Request& request) {
      for (std::string& name : request.classes) name = class_as_path(name);
      if (match.empty()) return Finding{};
      const Finding finding = read_description(match, idle_classes, request, clues_, catalog_);
      if (!catalog_.schema.classes.empty()) catalog_.description = "class folders" + in_splits(catalog_);
      return finding;
    });
  };
  const Request request{request_.source, options,
                        options.classes.empty() ? std::vector<std::string>() : request_.classes};
  described = describe_class_folders(FolderView(catalog_.listing), request, catalog_);
  try {
    return read(described.match, described.idle_classes);
  } catch (const UnlistedClass&) {
    for (const ClassLevel level : {ClassLevel::innermost, ClassLevel::all}) {
      described = {describe_level(level, catalog_.listing)};
      try {
        if (!described.match.empty()) return read(described.match, {});
      } catch (const UnlistedClass&) {
        continue;
      }
    }
    throw;
  }
}

const Trials::Folders& Trials::folders() {
  if (folders_) return *folders_;
  Folders& found = folders_.emplace();
  // The classes and the label that the user gave are those of the annotations, if any are named.
  LayoutOptions options = with_layout(request_.options, folders_layout_name);
  if (request_.options.layout != "auto" || !options.labels.empty() || !options.label_field.empty())
    options.classes.clear();
  options.labels.clear();
  options.label_field.clear();
  try {
    Trial trial = as_folders(options, found.described);
    found.finding = trial.finding;
    clues_.folders = std::move(trial.reading);
    clues_.has_classes = has_real_classes(clues_.folders);
  } catch (const Error&) {
    found.error = std::current_exception();
  }
  return found;
}

Trial Trials::as_masks(const LayoutOptions& options, const std::string& named) {
  std::vector<Pairing> found = find_pairings({.wants_masks = true, .masks = named}, catalog_);
  std::erase_if(found, [](const Pairing& pairing) { return pairing.masks == 0 || pairing.is_variant; });
  if (found.empty()) {
    throw UsageError(fmt::format("{}: has no {} that the names pair with pictures; --match describes both",
                                 request_.source.string(),
                                 named.empty() ? "masks" : "masks such as " + named));
  }
  std::vector<LayoutOptions> answers;
  for (const Pairing& pairing : found) {
    if (pairing.sign == found[0].sign) answers.push_back(with_match(options, pairing.match));
  }
  for (LayoutOptions& answer : answers) answer.labels.clear();
  if (answers.size() > 1) throw Question(request_.source.string() + ": has several kinds of mask", answers);
  return as_described(found[0].match, answers[0]);
}

std::optional<Trial> Trials::as_annotated(const AnnotatedLayout& layout, const LayoutOptions& options) {
  (void)folders();
  std::optional<Finding> found;
  Trial trial = on_trial(layout.name, options, clues_, [&](const Request& request) {
    return (found = layout.read(request, clues_, catalog_)).value_or(Finding{});
  });
  if (!found) return std::nullopt;
  return trial;
}

Trial Trials::as_any_annotated(const LayoutOptions& options, Clues& clues) {
  std::vector<Trial> trials;
  for (const AnnotatedLayout* layout : annotated_layouts()) {
    if (options.layout != "auto" && options.layout != layout->name) continue;
    std::optional<Finding> found;
    Trial trial = on_trial(layout->name, options, clues, [&](const Request& request) {
      return (found = layout->read(request, clues, catalog_)).value_or(Finding{});
    });
    if (found) trials.push_back(std::move(trial));
  }
  const std::string source = request_.source.string();
  if (trials.empty()) {
    throw UsageError(fmt::format(
        "{}: has no {} for{} to read", source,
        options.labels.empty() ? "annotations" : "picture that " + options.labels.string() + " labels,",
        options.flags()));
  }
  const Trial* rival = nullptr;
  Trial& best = best_annotated(trials, rival);
  if (rival != nullptr) {
    throw Question(
        fmt::format("{}: both {} and {} label its pictures", source, best.finding.sign, rival->finding.sign),
        {with_layout(options, best.layout), with_layout(options, rival->layout)});
  }
  if (best.finding.labelled == 0) {
    refuse_problems(request_.source, best.reading.problems,
                    fmt::format("So {} labels none of its pictures.", best.finding.sign));
  }
  return std::move(best);
}

Trial Trials::as_described_and_annotated(const LayoutOptions& options) {
  LayoutOptions plain = options;
  plain.label_field.clear();
  Trial described = as_described(options.match, plain);
  std::vector<bool> is_sample(catalog_.listing.entries.size());
  for (const Split& split : described.reading.splits) {
    for (const Sample& sample : split.samples) is_sample[sample.entry] = true;
  }
  Clues clues(request_, catalog_.listing, std::move(is_sample));
  clues.has_classes = described.reading.schema.own().type == FieldType::class_number;
  clues.folders = std::move(described.reading);
  Trial trial = as_any_annotated(options, clues);
  add_described_fields(clues.folders, catalog_.listing.entries.size(), trial.reading);
  return trial;
}

Trial Trials::as_told(const LayoutOptions& options) {
  const bool names_labels = !options.labels.empty() || !options.label_field.empty();
  const std::span<const Layout* const> named = named_layouts();
  const auto layout = std::ranges::find(named, options.layout, &Layout::name);
  const bool is_folders = options.layout == folders_layout_name;
  const bool is_masks = options.layout == masks_layout_name;
  if (!options.match.empty()) {
    if (layout != named.end() || is_folders || is_masks)
      throw UsageError(fmt::format("give either --match or --layout {}, not both", options.layout));
    if (options.labels.empty() && options.layout == "auto") return as_described(options.match, options);
    return as_described_and_annotated(options);
  }
  if ((layout != named.end() || is_folders) && names_labels)
    throw UsageError(fmt::format("--layout {} takes neither --labels nor --label-field", options.layout));
  if (ClassFolders described; is_folders) return as_folders(options, described);
  if (layout != named.end()) {
    return on_trial(options.layout, options, clues_, [&](const Request& request) {
      (*layout)->read(request, catalog_);
      return Finding{};
    });
  }
  std::string masks;
  if (const auto name =
          options.labels.empty() ? std::nullopt : labels_in_source({request_.source, options}, catalog_)) {
    const FolderView folder = FolderView(catalog_.listing).folder(*name);
    if (may_be_picture(*name) && !folder.has_files()) masks = *name;
    if (2 * folder.pictures().size() > folder.last() - folder.first()) masks = folder.prefix();
  }
  if (is_masks || !masks.empty()) return as_masks(options, masks);
  (void)folders();
  return as_any_annotated(options, clues_);
}

Trial& best_annotated(std::vector<Trial>& trials, const Trial*& rival) {
  Trial& best = *std::ranges::max_element(trials, {}, [](const Trial& trial) {
    return std::tuple(trial.finding.labelled > 0, has_own_labels(trial), trial.finding.labelled);
  });
  for (const Trial& other : trials) {
    if (&other == &best) continue;
    const Finding& found = other.finding;
    if (has_own_labels(other) && found.labelled > 0 && 2 * found.labelled >= best.finding.labelled)
      rival = &other;
    best.reading.warnings.push_back(
        fmt::format("stored but not read: {} labels {} of the {}; --layout {} reads it", found.sign,
                    io::count_text(found.labelled), io::count_text(found.pictures, "picture"), other.layout));
  }
  return best;
}

LayoutOptions with_layout(LayoutOptions options, std::string_view layout) {
  options.layout = layout;
  return options;
}

LayoutOptions with_match(LayoutOptions options, Match match) {
  options.layout = "auto";
  options.match = std::move(match);
  return options;
}

}  // namespace lumi_pack::layout
