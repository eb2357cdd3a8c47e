#pragma once

#include <set>
#include <string>

#include "layout/annotated.hpp"

namespace lumi_pack::layout {

/// Such as "seg_train" and "Testing", but also "bullet train".
[[nodiscard]] bool sounds_like_split(std::string_view folder);

/// Goes down while there is one folder with pictures, and it is neither a split nor a class.
[[nodiscard]] FolderView unwrapped(FolderView root, const Request& request);

/// The plain reading of the folders in `root`, which is ImageFolder's with splits above it.
void read_class_folders(const FolderView& root, const Request& request, Catalog& catalog);

/// Reads folders at any depth as the classes that `classes` lists by name or path. Returns false, and changes
/// nothing, unless that explains every picture in a split with labels.
[[nodiscard]] bool read_listed_folders(const FolderView& root, const std::vector<std::string>& classes,
                                       const Request& request, Catalog& catalog);

/// The plain reading, unless the folders themselves or split lists speak against it. Throws UsageError if
/// they leave a doubt.
void read_folders_with_care(const Request& request, Catalog& catalog);

/// Whether a reading has several classes whose names are not those of mere parts of a dataset.
[[nodiscard]] bool has_real_classes(const Catalog& reading);

/// Throws UsageError if the classes that were read are nonsense, or there are none beside files of labels.
/// Warns of lesser signs, unless such files have been `noted` already.
void require_explained(const Request& request, bool noted, Clues& clues, Catalog& catalog);

}  // namespace lumi_pack::layout
