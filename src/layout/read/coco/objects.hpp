#pragma once

#include <span>

#include "layout/layouts.hpp"
#include "layout/read/coco/file.hpp"

// From what COCO files say to a schema and objects.
namespace lumi_pack::layout {

/// The class number of each of a file's category ids.
using CocoClasses = std::map<std::int64_t, std::int32_t>;

/// Sets what the schema says of classes and objects. Returns the classes of each file, or once those of all.
[[nodiscard]] std::vector<CocoClasses> describe_coco(std::span<const CocoFile* const> files,
                                                     const Request& request, Catalog& catalog);

/// Returns false, and adds nothing, for an object without area. Throws DataError with the bare cause.
[[nodiscard]] bool add_coco_object(const CocoFile::Annotation& annotation, const CocoFile::Picture& picture,
                                   const CocoClasses& classes, Objects& objects);

}  // namespace lumi_pack::layout
