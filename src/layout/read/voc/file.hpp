#pragma once

#include <optional>
#include <string>
#include <vector>

#include "io/bytes/bytes.hpp"
#include "layout/common/values.hpp"

namespace lumi_pack::layout {

/// What one picture's XML file says.
struct VocFile {
  std::string picture;  ///< As it is written, which is often stale.
  Frame frame;
  std::vector<std::string> names;  ///< Of each object's class.
  Objects objects;                 ///< Without labels.
};

/// Nothing if it is XML of another kind. Throws TextError, also for entities and for nesting past the limit.
[[nodiscard]] std::optional<VocFile> parse_voc(const std::string& name, io::ByteSpan bytes);

}  // namespace lumi_pack::layout
