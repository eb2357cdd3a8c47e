#pragma once

#include "layout/common/placing.hpp"
#include "layout/read/yolo/settings.hpp"

namespace lumi_pack::layout {

/// The classes that `--classes`, the settings or a file of names gives. Empty if nothing does.
[[nodiscard]] std::vector<std::string> yolo_classes(const YoloSettings& settings, const Request& request,
                                                    const Catalog& catalog);

/// "class_0" and so on, as Ultralytics names them.
[[nodiscard]] std::vector<std::string> numbered_yolo_classes(int count);

/// The pictures, in Ultralytics' order and without rows yet. They have their splits if the settings name
/// those.
[[nodiscard]] Labelled yolo_pictures(const YoloSettings& settings, const Request& request, Catalog& catalog);

}  // namespace lumi_pack::layout
