// Propose, then read. Options that name a layout, patterns or labels are followed. Without them, ImageNet,
// YOLO, IDX and HDF5 show themselves by their names. Otherwise the first of these that the source has is the
// proposal: annotations, masks, class folders. It is taken if it explains every picture and nothing speaks
// against it. If there is a doubt, the user gets all proposals as commands.
#include <fmt/format.h>

#include <algorithm>

#include "io/local/paths.hpp"
#include "io/messages/text.hpp"
#include "layout/common/orphans.hpp"
#include "layout/propose/doubts.hpp"
#include "layout/propose/pairings.hpp"
#include "layout/propose/trials.hpp"
#include "layout/question.hpp"
#include "layout/read/description/pattern.hpp"
#include "layout/read/yolo/paths.hpp"
#include "layout/read/yolo/settings.hpp"

namespace lumi_pack::layout {
namespace {

constexpr std::size_t max_offered_pairings = 5;
constexpr std::size_t max_offered_subtrees = 3;

bool has_any_value(const Catalog& reading) {
  return std::ranges::any_of(reading.splits, [](const Split& split) {
    return std::ranges::any_of(split.samples, [](const Sample& sample) { return !sample.values.empty(); });
  });
}

std::string doubt_of_unexplained(const Tally& pictures, std::string_view reading) {
  return fmt::format("read as {}, it has {} that {} no sample, such as {}", reading,
                     io::count_text(pictures.count, "picture"), pictures.count == 1 ? "is" : "are",
                     pictures.first);
}

class Chooser {
 public:
  Chooser(const Request& request, Trials& trials)
      : request_(request), options_(request.options), trials_(trials), catalog_(trials.catalog()) {}

  void run() {
    if (read_named()) return;
    ask_about_arrays();
    try_annotations();
    find_evident_pairings();
    if (read_annotated() || read_idle_yolo() || read_masks() || read_folders()) return;
    propose_descriptions();
    offer(fmt::format("{}: {}", request_.source.string(), doubt_), std::move(proposals_), std::move(notes_),
          trials_);
  }

 private:
  void doubt(std::string text) {
    if (doubt_.empty()) doubt_ = std::move(text);
  }

  bool adopt_unless_doubted(Catalog& reading) {
    if (doubt_.empty()) trials_.adopt(reading);
    return doubt_.empty();
  }

  bool read_named() {
    const Layout* found = is_yolo_settings(request_.source) ? &yolo_layout : nullptr;
    for (const Layout* layout : found != nullptr ? std::span<const Layout* const>() : named_layouts()) {
      const std::optional<Evidence> evidence = layout->detect(request_, catalog_);
      if (!evidence) continue;
      if (found != nullptr || evidence->or_folders)
        doubt(fmt::format("{} suggests the layout {}, but another fits too", evidence->sign, layout->name));
      proposals_.push_back(with_layout(options_, layout->name));
      found = layout;
    }
    if (found == nullptr || !doubt_.empty()) return false;
    Trial trial = trials_.as_told(with_layout(options_, found->name));
    if (found != &yolo_layout || is_yolo_settings(request_.source) || has_any_value(trial.reading))
      return adopt_unless_doubted(trial.reading);
    // A YAML file may have been put beside annotations that nobody has converted yet.
    idle_yolo_ = std::move(trial);
    return false;
  }

  // An array may be a sample, a label or a whole dataset, which nothing shows.
  void ask_about_arrays() {
    if (std::ranges::any_of(catalog_.listing.entries, may_be_picture, &archive::Entry::name)) return;
    for (const Match& match : describe_arrays(catalog_.listing)) {
      doubt("has arrays and no pictures");
      propose(match);
    }
  }

  // Files in "annotations" that are not YOLO's are some other tool's.
  bool read_idle_yolo() {
    if (!idle_yolo_ || has_masks()) return false;
    const std::vector<Problem>& problems = idle_yolo_->reading.problems;
    if (!problems.empty() && is_under(problems[0].file, "annotations")) return false;
    return adopt_unless_doubted(idle_yolo_->reading);
  }

  void try_annotations() {
    if (std::ranges::none_of(catalog_.listing.entries, may_be_picture, &archive::Entry::name)) return;
    for (const AnnotatedLayout* layout : annotated_layouts()) {
      try {
        if (std::optional<Trial> trial = trials_.as_annotated(*layout, options_))
          annotated_.push_back(std::move(*trial));
      } catch (const Question& question) {
        const std::string place = request_.source.string() + ": ";
        doubt(question.doubt().substr(question.doubt().starts_with(place) ? place.size() : 0));
        for (const LayoutOptions& answer : question.answers())
          proposals_.push_back(answer.layout == "auto" ? with_layout(answer, layout->name) : answer);
      } catch (const Error& error) {
        if (!failure_) failure_ = std::current_exception();
        notes_.emplace_back(error.what());
      }
    }
  }

  void find_evident_pairings() {
    for (const Trial& trial : annotated_) {
      if (trial.finding.labelled > 0)
        std::ranges::copy(trial.reading.label_files, std::back_inserter(wishes_.read_files));
    }
    std::ranges::sort(wishes_.read_files);
    wishes_.only_evident = true;
    pairings_ = find_pairings(wishes_, catalog_);
    std::erase_if(pairings_, [](const Pairing& pairing) { return !pairing.is_evident; });
  }

  [[nodiscard]] bool has_masks() const {
    return std::ranges::any_of(pairings_, [](const Pairing& pairing) { return pairing.masks > 0; });
  }

  bool read_annotated() {
    using enum Finding::Weight;
    const bool has_classes = trials_.clues().has_classes;
    const auto has_labels = [](const Trial& trial) {
      return trial.finding.labelled > 0 && trial.finding.weight != adds_fields;
    };
    if (failure_ && !has_classes && !has_masks() && std::ranges::none_of(annotated_, has_labels))
      std::rethrow_exception(failure_);
    if (annotated_.empty()) return false;
    const Trial* other = nullptr;
    Trial& best = best_annotated(annotated_, other);
    const Finding& found = best.finding;
    if (found.labelled == 0) {
      if (has_classes || has_masks() || idle_yolo_) return false;
      refuse_problems(
          request_.source, best.reading.problems,
          fmt::format("So {} labels none of its pictures. --layout folders packs them without labels.",
                      found.sign));
      return false;
    }
    proposals_.push_back(with_layout(options_, best.layout));
    for (const Trial& trial : annotated_) proposals_.push_back(with_layout(options_, trial.layout));
    if (found.weight == agrees && other == nullptr && 2 * found.labelled >= found.pictures) {
      agreeing_files_ = best.reading.label_files;
      return false;
    }

    if (other != nullptr)
      doubt(fmt::format("both {} and {} label its pictures", found.sign, other->finding.sign));
    if (found.weight == doubtful || (has_classes && found.weight != certain))
      doubt(fmt::format("its labels may be in {}, or may be its folders", found.sign));
    doubt_other_pictures(best);
    if (best.reading.splits.size() == 1 && best.reading.splits[0].name == "train") {
      const Unread unread = find_unread(best.reading, trials_.clues(), catalog_);
      if (unread.names_splits && options_.splits.empty()) doubt_unread(unread);
    }
    return adopt_unless_doubted(best.reading);
  }

  // Annotations of objects come with masks for some pictures, and their tools skip a few that show nothing.
  void doubt_other_pictures(const Trial& trial) {
    const Finding& found = trial.finding;
    const bool has_objects = trial.reading.schema.own().type == FieldType::objects;
    std::uint64_t explained = 0;
    for (const Pairing& pairing : pairings_) {
      if (pairing.masks == 0 || found.unexplained.count == 0) continue;
      if (2 * pairing.masks >= found.labelled)
        doubt(fmt::format("its labels may be in {}, or may be masks, as with {}", found.sign, pairing.sign));
      explained = std::max(explained, pairing.masks + pairing.passed_over);
    }
    const std::uint64_t rest = found.unexplained.count - std::min(explained, found.unexplained.count);
    if (has_objects ? !are_few(rest, found.labelled) : found.unexplained.count > 0)
      doubt(doubt_of_unexplained(found.unexplained, trial.layout));
  }

  void doubt_unread(const Unread& unread) {
    // No command may read it, so it is named beside any other doubt.
    if (!doubt_.empty() && !unread.doubt.empty() && doubt_.find(unread.doubt) == std::string::npos)
      doubt_ += ", and " + unread.doubt;
    doubt(unread.doubt);
    if (stated_splits_.empty()) stated_splits_ = unread.splits;
    if (stray_list_.empty()) stray_list_ = unread.list;
    if (!unread.table.empty() && unread.splits.empty() && unread.table != unread.list)
      proposals_.emplace_back(options_).labels = unread.table;
  }

  bool read_masks() {
    if (pairings_.empty()) return false;
    const Pairing& first = pairings_[0];
    if (first.is_plain_masks && doubt_.empty()) {
      Trial trial = trials_.as_described(first.match, with_match(options_, first.match));
      const Finding& found = trial.finding;
      if (found.unexplained.count > first.passed_over)
        doubt(doubt_of_unexplained(found.unexplained, "masks"));
      if (!are_few(found.pictures - found.labelled, found.labelled))
        doubt(fmt::format("only some of its pictures have a mask, as with {}", first.sign));
      doubt_unread(find_unread(trial.reading, trials_.clues(), catalog_));
      if (adopt_unless_doubted(trial.reading)) return true;
    }
    doubt(fmt::format("files such as {} seem to belong together", first.sign));
    return false;
  }

  bool read_folders() {
    const Trials::Folders& folders = trials_.folders();
    if (folders.error && doubt_.empty()) std::rethrow_exception(folders.error);
    Catalog& reading = trials_.clues().folders;
    if (folders.finding.unexplained.count > 0)
      doubt(doubt_of_unexplained(folders.finding.unexplained, "class folders"));
    if (request_.classes.empty()) {
      doubt(folders.described.doubt);
      doubt(doubt_of_spelling(reading));
      doubt(doubt_of_parts(reading));
      doubt(doubt_of_scenes(reading, catalog_));
      doubt_split_apart(split_without_shared_classes(reading), folders.described.match);
    }
    doubt(doubt_of_twins(catalog_.listing));
    std::ranges::copy(agreeing_files_, std::back_inserter(reading.label_files));
    if (!reading.splits.empty()) doubt_unread(find_unread(reading, trials_.clues(), catalog_));
    if (!trials_.clues().has_classes) {
      named_ = describe_names(catalog_.listing);
      if (!named_.empty()) doubt("the names of its files seem to hold labels");
      if (reading.schema.classes.empty()) doubt_unlabelled(reading);
    }
    for (const std::string& note : notes_) reading.warnings.push_back("passed over " + note);
    return adopt_unless_doubted(reading);
  }

  void doubt_split_apart(const std::string& split, Match match) {
    if (split.empty()) return;
    doubt(fmt::format("the folders in {} may be no classes, as no training picture has them", split));
    match.insert(match.begin(), fmt::format("**/{}/**/*", choice_pattern("split", {split})));
    propose(match);
  }

  void doubt_unlabelled(Catalog& reading) {
    const auto has_wnid = [](const archive::Entry& entry) {
      const std::string_view name = file_name(entry.name);
      return is_picture(name) && is_wnid(name.substr(0, name.find('_')));
    };
    if (std::ranges::any_of(catalog_.listing.entries, has_wnid)) {
      doubt("the names of its files begin with ImageNet's classes");
      proposals_.push_back(with_layout(options_, imagenet_layout.name));
    }
    const std::filesystem::path source = io::resolved(request_.source);
    for (const std::filesystem::path& images : {source, source.parent_path()}) {
      if (images.filename() != "images" || !io::is_folder(images.parent_path() / "labels")) continue;
      reading.warnings.push_back(fmt::format(
          "{0}/labels lies outside the source; to read it, give {0} instead", images.parent_path().string()));
    }
  }

  void propose(const Match& match) {
    if (!match.empty()) proposals_.push_back(with_match(options_, match));
  }

  void propose_pairings(bool evident) {
    std::size_t count = 0;
    for (const Pairing& pairing : pairings_) {
      if (pairing.is_evident != evident || ++count > (evident ? max_offered_pairings : 1)) continue;
      propose(with_bands_stacked(pairing.match));
      propose(pairing.match);
    }
  }

  // The likelier ones come first.
  void propose_descriptions() {
    const archive::Listing& listing = catalog_.listing;
    const Trials::Folders& folders = trials_.folders();
    wishes_.only_evident = false;
    pairings_ = find_pairings(wishes_, catalog_);
    propose_pairings(true);
    std::ranges::for_each(named_, [&](const Match& match) { propose(match); });
    if (!doubt_of_spelling(trials_.clues().folders).empty()) {
      Match folded = folders.described.match;
      for (std::string& pattern : folded) {
        if (const std::size_t at = pattern.rfind("{label}"); at != std::string::npos)
          pattern.insert(at + 6, ":fold");
      }
      propose(folded);
    }
    proposals_.push_back(with_layout(options_, folders_layout_name));
    if (!folders.described.doubt.empty()) {
      propose(describe_level(ClassLevel::innermost, listing));
      propose(describe_level(ClassLevel::outermost, listing));
      propose(describe_level(ClassLevel::all, listing));
      if (trials_.clues().folders.schema.classes.empty()) propose({"**/{label}/*"});
      propose_subtrees();
    }
    propose(describe_level(ClassLevel::none, listing));
    propose_pairings(false);

    if (!stray_list_.empty()) {
      LayoutOptions& options = proposals_.emplace_back(with_layout(options_, folders_layout_name));
      options.splits.push_back("test=" + stray_list_);
    }
    if (stated_splits_.empty()) return;
    std::vector<LayoutOptions> with_splits = proposals_;
    for (LayoutOptions& options : with_splits) options.splits = stated_splits_;
    with_splits.resize(std::min(with_splits.size(), max_offered_pairings));
    proposals_.insert(proposals_.begin(), with_splits.begin(), with_splits.end());
  }

  // One of several folders may be the dataset, and the others its copies or variants.
  void propose_subtrees() {
    FolderView root(catalog_.listing);
    std::vector<FolderView> inner;
    while ((inner = root.picture_folders()).size() == 1) root = inner[0];
    std::erase_if(inner, [](const FolderView& folder) { return folder.picture_folders().empty(); });
    std::erase_if(inner, [](const FolderView& folder) { return is_split_name(folder.name()); });
    if (inner.size() > max_offered_subtrees) return;
    for (const FolderView& folder : inner) propose(describe_class_folders(folder, request_, catalog_).match);
  }

  const Request& request_;
  const LayoutOptions& options_;
  Trials& trials_;
  const Catalog& catalog_;

  std::string doubt_;  // The first.
  std::vector<LayoutOptions> proposals_;
  std::vector<std::string> notes_;
  std::exception_ptr failure_;  // Of the first annotations that cannot be read.
  std::optional<Trial> idle_yolo_;
  std::vector<Trial> annotated_;
  std::vector<std::uint32_t> agreeing_files_;
  PairingWishes wishes_;
  std::vector<Pairing> pairings_;
  std::vector<Match> named_;
  std::vector<std::string> stated_splits_;
  std::string stray_list_;
};

}  // namespace

void choose_and_read(const Request& request, Catalog& catalog) {
  const LayoutOptions& options = request.options;
  const bool is_told = options.layout != "auto" || !options.match.empty() || !options.labels.empty() ||
                       !options.label_field.empty();
  Trials trials(request, catalog);
  try {
    if (!is_told) return Chooser(request, trials).run();
    Trial trial = trials.as_told(options);
    trials.adopt(trial.reading);
  } catch (const Question& question) {
    offer(question.doubt(), question.answers(), {}, trials);
  }
}

}  // namespace lumi_pack::layout
