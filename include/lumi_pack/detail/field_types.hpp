#pragma once

#include <string>
#include <string_view>

#include "lumi_pack/fields.hpp"

// What the Python package needs to know of fields. Not part of the API.
namespace lumi_pack::layout {

[[nodiscard]] bool is_numeric(FieldType type);

/// As the manifest and Python name it.
[[nodiscard]] std::string_view type_name(FieldType type);
/// Such as "int64" or "float32[5]".
[[nodiscard]] std::string type_text(const Field& field);

}  // namespace lumi_pack::layout
