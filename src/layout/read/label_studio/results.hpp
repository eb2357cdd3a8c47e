#pragma once

#include "layout/common/json.hpp"
#include "layout/read/drawings/drawings.hpp"

// A *result* is what one control of Label Studio's form was given: a shape, a choice or a text. Results with
// the same id describe one region of the picture.
namespace lumi_pack::layout {

struct StudioResult {
  std::string id;
  std::string_view control;
  JsonValue outer;  ///< It has the size of the picture.
  JsonValue value;
};

/// Adds the regions as objects, the choices as tags, and all else as notes. A tag is named "CONTROL: CHOICE".
/// Throws DataError with the bare cause.
void add_studio_results(const std::vector<StudioResult>& results, Drawing& drawing);

/// Whether a file that begins so is Label Studio's JSON, or its JSON-MIN with regions.
[[nodiscard]] bool begins_as_label_studio(std::string_view head);

}  // namespace lumi_pack::layout
