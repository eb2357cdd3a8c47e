#pragma once

#include <vector>

#include "layout/common/text_file.hpp"
#include "layout/layouts.hpp"

namespace lumi_pack::layout {

/// What one label file says.
struct Labels {
  std::vector<float> rows;  ///< As `encode_rows` takes them.
  std::uint64_t objects = 0;
  int highest_class = -1;
  bool polygons = false;
  Tally like_poses;  ///< Polygons that could as well be a box and keypoints with their visibility.
  Tally outside;     ///< Rows with a coordinate a little outside the picture, which are kept.
  Tally flat;        ///< Objects without area, which are dropped.
  Tally repeats;     ///< Rows that equal an earlier one, which are dropped.
};

/// Takes the keypoints from `schema`, and the classes too if it has any.
/// Throws TextError for the first row that cannot be read.
[[nodiscard]] Labels read_labels(const TextFile& file, const Schema& schema);

}  // namespace lumi_pack::layout
