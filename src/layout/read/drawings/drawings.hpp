#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "layout/common/placing.hpp"
#include "layout/read/drawings/class_labels.hpp"
#include "layout/read/drawings/shapes.hpp"
#include "sample/kind.hpp"

// A *drawing* is all that an annotation tool has saved about one picture, in terms that belong to no tool. A
// format needs only a parser that makes drawings. What is here turns them into classes, fields and samples.
namespace lumi_pack::layout {

struct Keypoint {
  std::string name;
  std::array<float, 3> value{};  ///< x, y, and COCO's visibility: 0 absent, 1 hidden or 2 seen.
};

struct DrawnObject {
  std::string name;  ///< Of its class.
  Figure figure;
  std::vector<Keypoint> keypoints;
  /// Whole numbers that stay with it through transforms. The names are literals.
  std::vector<std::pair<std::string_view, std::int64_t>> keys;
  std::vector<std::string> attributes;  ///< All else that is said of it, as `json_member`s.
  /// Outlines of one class in one group are the parts of one object.
  std::optional<std::int64_t> group;

  /// Keeps the points of a line or of dots, which their outline does not tell exactly.
  void keep_points(std::span<const Spot> points);
};

struct Drawing {
  std::string place;    ///< Its file, and its line if the file has others.
  std::string picture;  ///< As it is written.
  std::string split;    ///< Empty unless it says.
  sample::Frame frame;
  std::vector<DrawnObject> objects;
  std::vector<std::string> tags;               ///< Classes of the whole picture.
  std::map<std::string, std::string> notes;    ///< Other things about the picture, as JSON.
  std::map<std::string, std::uint32_t> files;  ///< The entries of files that belong to the picture.
  std::optional<Problem> problem;              ///< If set, it cannot be used.
  PictureFinder::Match match;                  ///< Its picture, which no parser sets.
};

/// Those of a whole source, and what their files say of all of them.
struct Drawings {
  std::string_view tool;  ///< For the description.
  std::string sign;       ///< As in Finding.
  std::vector<Drawing> all;
  bool upright = false;                ///< Whether the tool applies EXIF rotation.
  std::string_view list_folder;        ///< As in Labelled.
  bool of_objects = false;             ///< Whether the label is objects even if no picture has any.
  std::vector<std::string_view> keys;  ///< Objects have these in any case, so that packs can be joined.
  /// These three are in the tool's order, where it has one.
  DeclaredClasses classes;
  DeclaredClasses tags;
  std::vector<std::string> keypoint_names;
};

/// Adds the objects as the pack's own label, with their classes. There is a sample for each drawing. A
/// drawing whose objects cannot be used gets a problem. Returns how many objects there are.
std::uint64_t label_by_objects(Drawings& drawings, std::span<Sample> samples, const Request& request,
                               Catalog& catalog);

/// Everything that follows parsing. Samples come in the order of the drawings.
[[nodiscard]] Finding read_drawings(Drawings drawings, const Request& request, Clues& clues,
                                    Catalog& catalog);

/// Whether that is why there is no picture, and not that several could be meant.
[[nodiscard]] bool is_absent(const PictureFinder::Match& match);
[[nodiscard]] bool is_fit_split_name(std::string_view name);

/// Which keypoint each becomes in a mirror. Empty unless each left one has a right one.
[[nodiscard]] std::vector<int> mirrors_of(const std::vector<std::string>& names);
/// Throws DataError if so many objects with so many keypoints each are past the limits.
void require_few_keypoints(std::uint64_t objects, std::uint64_t keypoints, std::string_view file);

}  // namespace lumi_pack::layout
