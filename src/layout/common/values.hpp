#pragma once

#include <string_view>

#include "layout/catalog.hpp"
#include "sample/kinds/objects.hpp"
#include "sample/kinds/yolo_rows.hpp"

// What a reader needs to give a catalog's samples their values.
namespace lumi_pack::layout {

using sample::append_number;
using sample::box_numbers;
using sample::encode_objects;
using sample::encode_rows;
using sample::Frame;
using sample::is_numeric;
using sample::max_keypoints;
using sample::number_value;

/// The type of a field whose values are files of this name.
[[nodiscard]] FieldType type_of_file(std::string_view path);

}  // namespace lumi_pack::layout
