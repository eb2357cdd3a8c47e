#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "layout/common/picture_finder.hpp"
#include "layout/layouts.hpp"

// What a layout implements whose labels lie in files of their own. Such files also lie in class folders, so
// it reads the source on trial, and says how much of it that explains. annotated.cpp names them all.
namespace lumi_pack::layout {

/// What all of them may ask about a source.
class Clues {
 public:
  /// If `samples` is given, only the entries that it marks can be samples.
  Clues(Request request, const archive::Listing& listing, std::vector<bool> samples = {})
      : request(std::move(request)), listing_(listing), samples_(std::move(samples)) {}

  Request request;  ///< Of the reading that is on trial.

  [[nodiscard]] bool may_be_sample(std::uint32_t entry) const { return samples_.empty() || samples_[entry]; }
  /// It is made when first asked for, so ask before starting threads.
  [[nodiscard]] const PictureFinder& pictures();

  /// The source read as class folders, without a listing. It has no splits if that failed.
  Catalog folders;
  /// Whether that gave several classes whose names are not those of mere parts, such as "images" or
  /// "val2017".
  bool has_classes = false;

  /// The class of a picture in `folders`, or -1.
  [[nodiscard]] std::int32_t folder_label(std::uint32_t entry);
  /// Whether all samples of `catalog` fall into the same classes as in `folders`, under any names.
  [[nodiscard]] bool agrees_with_folders(const Catalog& catalog);

 private:
  const archive::Listing& listing_;
  std::vector<bool> samples_;
  std::optional<PictureFinder> pictures_;
  std::vector<std::int32_t> folder_labels_;
};

struct Finding {
  /// How the reading compares with class folders.
  enum class Weight {
    adds_fields,  ///< It contradicts no class, and so yields to them.
    agrees,       ///< Its own labels and splits are those of the folders, which are then read.
    rival,        ///< It has other labels, and so the user must decide.
    certain,      ///< It shows that the folders are no classes.
    doubtful,     ///< Only content speaks for it, so the user must decide even without classes.
  };

  std::string sign;            ///< A file that it read.
  std::uint64_t labelled = 0;  ///< Pictures that got a label.
  std::uint64_t pictures = 0;  ///< Those, and the others that should have one.
  Weight weight = Weight::rival;
  Tally unexplained;  ///< Pictures that it says nothing of.
};

struct AnnotatedLayout {
  std::string_view name;
  /// Fills in a catalog that has a tree and a listing. Nothing if the source has no file of its kind.
  std::optional<Finding> (*read)(const Request& request, Clues& clues, Catalog& catalog);
};

extern const AnnotatedLayout captions_layout;
extern const AnnotatedLayout coco_layout;
extern const AnnotatedLayout cvat_layout;
extern const AnnotatedLayout kitti_layout;
extern const AnnotatedLayout label_studio_layout;
extern const AnnotatedLayout labelme_layout;
extern const AnnotatedLayout table_layout;
extern const AnnotatedLayout voc_layout;
extern const AnnotatedLayout webdataset_layout;

[[nodiscard]] std::span<const AnnotatedLayout* const> annotated_layouts();

/// Chooses the layout that `request` names or the source shows, and reads it.
void choose_and_read(const Request& request, Catalog& catalog);

/// Throws UsageError unless it is "auto" or the name of a layout.
void check_layout_name(std::string_view name);

}  // namespace lumi_pack::layout
