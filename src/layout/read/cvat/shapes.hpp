#pragma once

#include "layout/common/xml.hpp"
#include "layout/read/drawings/drawings.hpp"

namespace lumi_pack::layout {

/// The object of an element such as <box>. `owner` has its label and group: the element itself, or its track.
/// Throws TextError, or DataError with the bare cause.
[[nodiscard]] DrawnObject cvat_object(const pugi::xml_node& shape, const pugi::xml_node& owner,
                                      XmlFile& file);

/// An element's <attribute>s, as `json_member`s.
[[nodiscard]] std::vector<std::string> cvat_attributes(const pugi::xml_node& node, XmlFile& file);

/// Whether an attribute such as "outside" is set.
[[nodiscard]] bool cvat_flag(const pugi::xml_node& node, const char* key);

}  // namespace lumi_pack::layout
