#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "layout/layouts.hpp"
#include "layout/read/yolo/settings.hpp"

// Finds the files that describe a YOLO dataset, wherever they lie in a listing.
namespace lumi_pack::layout {

/// The entries whose path is `wanted`.
[[nodiscard]] std::vector<std::uint32_t> shallowest_first(const archive::Listing& listing,
                                                          bool (*wanted)(std::string_view));

struct FoundSettings {
  std::vector<YoloSettings> datasets;  ///< At the least depth that has any.
  std::vector<std::string> errors;     ///< Of the files that cannot be read, down to that depth.
};

[[nodiscard]] FoundSettings find_settings(const Catalog& catalog);

/// The source itself if it is such a file, else the one in the listing, else empty ones.
/// Throws UsageError if there are several.
[[nodiscard]] YoloSettings choose_settings(const Request& request, Catalog& catalog);

/// Whether a file is named as "classes.txt" or "obj.names" is.
[[nodiscard]] bool is_names_file(std::string_view path);

/// Whether it is a text file that is not known by its name to be something else.
[[nodiscard]] bool may_be_label(std::string_view path);

/// The classes in the files of names, if there are any. Throws UsageError if they disagree.
[[nodiscard]] std::vector<std::string> find_names(const Catalog& catalog);

[[nodiscard]] std::optional<Evidence> detect_yolo(const Request& request, const Catalog& catalog);

}  // namespace lumi_pack::layout
