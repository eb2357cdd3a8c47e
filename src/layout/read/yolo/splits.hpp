#pragma once

#include "layout/layouts.hpp"
#include "layout/read/yolo/settings.hpp"

namespace lumi_pack::layout {

/// The classes that `--classes`, the settings or a file of names gives. Empty if nothing does.
[[nodiscard]] std::vector<std::string> yolo_classes(const YoloSettings& settings, const Request& request,
                                                    const Catalog& catalog);

/// "class_0" and so on, as Ultralytics names them.
[[nodiscard]] std::vector<std::string> numbered_yolo_classes(int count);

/// Adds the splits that the settings name, or else those that lists and folders show, in Ultralytics' order.
/// Their samples have no rows yet.
void add_yolo_splits(const YoloSettings& settings, const Request& request, Catalog& catalog);

/// The split that a folder in `path` is named for, as "train2017" and "obj_Train_data" are. Empty if none is.
[[nodiscard]] std::string split_in_path(std::string_view path);

}  // namespace lumi_pack::layout
