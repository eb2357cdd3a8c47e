#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "io/bytes/bytes.hpp"
#include "sample/kinds/run_lengths.hpp"

namespace lumi_pack::layout {

constexpr std::uint64_t max_coco_bytes = std::uint64_t{16} << 30;

/// What a COCO file says. An id that is a text is replaced by a negative hash of it.
struct CocoFile {
  struct Picture {
    std::int64_t id = 0;
    std::string text_id;  ///< The id, if it is written as a text.
    std::string name;
    int width = 0;
    int height = 0;
  };
  struct Category {
    std::string name;
    std::vector<std::string> keypoints;
    std::size_t place = 0;  ///< Among the file's categories.
  };
  struct Annotation {
    std::int64_t id = -1;
    std::int64_t image_id = -1;
    std::optional<std::int64_t> category_id;
    std::optional<std::array<float, 4>> box;  ///< x, y, width and height.
    std::vector<float> outline;               ///< The x and y of its polygons' points, one after another.
    std::vector<std::uint32_t> parts;         ///< How many points each polygon has.
    std::vector<float> keypoints;
    float degrees = 0;  ///< By which CVAT turns the box about its centre.
    const char* fault = nullptr;
    bool is_crowd = false;
    bool is_ignored = false;
    float area = 0;  ///< 0 if it is not stated.
    sample::RunLengths mask;
  };

  std::vector<Picture> pictures;
  std::map<std::int64_t, Category> categories;
  std::deque<Annotation> annotations;
  std::vector<std::pair<std::int64_t, std::string>> captions;  ///< By image id.
  bool from_cvat = false;
  bool is_panoptic = false;
  bool has_text_category_ids = false;
};

/// `stream` gives its sink the text. Nothing if that is JSON of another kind. Throws DataError with the bare
/// cause.
[[nodiscard]] std::optional<CocoFile> parse_coco(const std::function<void(const io::Sink&)>& stream);

}  // namespace lumi_pack::layout
